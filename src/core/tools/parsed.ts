import stringify from 'safe-stable-stringify';

export interface JsonView {
  json: unknown;
  /** Equal JSON means equal values. Not so with a function, or an object that has private fields. */
  complete: boolean;
  /** The JSON is the value itself, and could stand in for it. */
  exact: boolean;
}

// By its tag and not by `instanceof`, since a test runner gives each file its own globals.
const kindOf = (value: unknown) => Object.prototype.toString.call(value).slice(8, -1);

const isPlain = (value: object) =>
  Array.isArray(value) || Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null;

/** A class with a getter or a private field can hold more than its own fields show. */
function hidesState(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object;
  if (isPlain(value)) return false;
  const hasGetter = Object.values(Object.getOwnPropertyDescriptors(prototype)).some((each) => 'get' in each);
  return hasGetter || /\.#\w/.test(String(prototype.constructor)) || hidesState(prototype);
}

const sorted = (items: unknown[]) =>
  items
    .map((item) => [stringify(item) ?? '', item] as const)
    .sort(([a], [b]) => Number(a > b) - Number(a < b))
    .map(([, item]) => item);

/** Parsed arguments as JSON, for a person to read and for a fingerprint. */
export function asJson(parsed: unknown): JsonView {
  let [complete, exact] = [true, true];
  const above = new Set<unknown>();

  function unreadable(value: unknown): string {
    complete = exact = false;
    return `[${kindOf(value)}]`;
  }

  function convert(value: unknown): unknown {
    if (typeof value === 'function' || typeof value === 'symbol' || above.has(value))
      return unreadable(value);
    if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) {
      exact = false;
      return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    }
    if (typeof value !== 'object' || value === null) return value;
    exact &&= isPlain(value);
    above.add(value);
    const json = convertObject(value);
    above.delete(value);
    return json;
  }

  function convertObject(value: object): unknown {
    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON === 'function') {
      exact = false;
      return convert(toJSON.call(value));
    }
    const kind = kindOf(value);
    if (kind === 'RegExp' || kind === 'Error') return (value as RegExp | Error).toString();
    if (kind === 'ArrayBuffer') return [...new Uint8Array(value as ArrayBuffer)];
    // Reading an iterator would leave nothing for the tool.
    if (typeof (value as { next?: unknown }).next === 'function') return unreadable(value);
    if (Symbol.iterator in value) {
      const items = Array.from(value as Iterable<unknown>, convert);
      return kind === 'Set' || kind === 'Map' ? sorted(items) : items;
    }
    const fields = Object.entries(value);
    if ((fields.length === 0 && !isPlain(value)) || hidesState(value)) return unreadable(value);
    return Object.fromEntries(fields.map(([key, field]) => [key, convert(field)]));
  }

  const json = convert(parsed);
  return { json, complete, exact };
}

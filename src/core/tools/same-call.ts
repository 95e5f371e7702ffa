// What makes two `once` calls the same call.
import { isRecord } from '../json';
import { callFingerprint, type ToolCall } from './calls';

/** The names of fields that only say why a call is made, or remark on it. A model words these anew each time. */
const EXPLAINS = new RegExp(
  [
    /^(\w+ )?(reasons?|reasoning|rationale|justification|explanation|motivation|why|thoughts?)( (for \w+|code|text|details?))?$/,
    /^((internal|agent|customer|staff|admin|audit|additional|extra|optional) )?(notes?|comments?|remarks?|memo)( (to|for) \w+)?$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

export const wordsOf = (name: string) =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);

export const singular = (word: string) => word.replace(/s$/, '');

/** To a tool such as `add_note`, the note is what the call is for. */
function explains(field: string, tool: string): boolean {
  const [words, subject] = [wordsOf(field), wordsOf(tool).map(singular)];
  return (
    EXPLAINS.test(words.join(' ')) &&
    !words.some((word) => EXPLAINS.test(word) && subject.includes(singular(word)))
  );
}

function withoutExplanations(value: unknown, tool: string): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutExplanations(item, tool));
  if (!isRecord(value)) return value;
  const isText = (field: unknown) => [field].flat().every((each) => typeof (each ?? '') === 'string');
  const fields = Object.entries(value)
    .filter(([name, field]) => !(isText(field) && explains(name, tool)))
    .map(([name, field]) => [name, withoutExplanations(field, tool)] as const);
  return Object.fromEntries(fields.filter(([, field]) => !isRecord(field) || Object.keys(field).length > 0));
}

/** The fields in `key` or, without one, all but those that only explain the call. Undefined where none is left. */
export function identifyingFields({ name, input }: Omit<ToolCall, 'id'>, key?: string[]): object | undefined {
  if (!isRecord(input)) return undefined;
  const fields = key
    ? Object.fromEntries(key.flatMap((field) => (input[field] === undefined ? [] : [[field, input[field]]])))
    : (withoutExplanations(input, name) as object);
  return Object.keys(fields).length > 0 ? fields : undefined;
}

/** The fingerprint of those fields. */
export function identityOf(call: Omit<ToolCall, 'id'>, key?: string[]): string | undefined {
  const input = identifyingFields(call, key);
  return input && callFingerprint({ name: call.name, input });
}

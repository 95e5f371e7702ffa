// Finds what a `$ref` points to within one document, by pointer, anchor or id. Nothing is ever fetched.
import { isRecord } from '../../core/json';
import { HOLDS_MAP, isSchema, type Schema } from './keywords';

const DATA = new Set(['const', 'default', 'enum', 'example', 'examples']);
const NO_BASE = 'schema://document/';

const absolute = (ref: string, base: string) => (URL.canParse(ref, base) ? new URL(ref, base).href : ref);

export function resolverFor(root: Schema): (ref: string, from: object) => Schema | undefined {
  const bases = new Map<object, string>();
  const named = new Map<string, unknown>([[NO_BASE, root]]);

  function index(node: unknown, outer: string): void {
    if (Array.isArray(node)) return node.forEach((item) => index(item, outer));
    if (!isRecord(node)) return;
    const id = node.$id ?? node.id;
    const [base = outer, anchor] = typeof id === 'string' ? absolute(id, outer).split('#') : [];
    if (!named.has(base)) named.set(base, node);
    for (const name of [anchor, node.$anchor, node.$dynamicAnchor]) {
      if (name && typeof name === 'string') named.set(`${base}#${name}`, node);
    }
    bases.set(node, base);
    for (const [keyword, value] of Object.entries(node)) {
      const isMap = HOLDS_MAP.has(keyword) || keyword === 'definitions' || keyword === 'dependencies';
      if (!DATA.has(keyword)) index(isMap && isRecord(value) ? Object.values(value) : value, base);
    }
  }
  index(root, NO_BASE);

  return (ref, from) => {
    const here = bases.get(from) ?? NO_BASE;
    const [base = '', fragment = ''] = (ref.startsWith('#') ? here + ref : absolute(ref, here)).split('#');
    const found =
      fragment === '' || fragment.startsWith('/')
        ? // Generators often leave an id on a part whose pointers are still from the root.
          (follow(named.get(base), fragment) ?? (base === here ? follow(root, fragment) : undefined))
        : named.get(`${base}#${fragment}`);
    return isSchema(found) ? found : undefined;
  };
}

function follow(start: unknown, pointer: string): unknown {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => decoded(step).replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce(
      (node, key) =>
        typeof node === 'object' && node && Object.hasOwn(node, key)
          ? (node as Record<string, unknown>)[key]
          : undefined,
      start,
    );
}

function decoded(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}

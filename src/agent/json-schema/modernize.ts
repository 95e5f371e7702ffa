// Turns a schema of any draft into legal draft 2020-12. A part that cannot be understood allows anything.
import { isRecord } from '../../core/json';
import * as keywords from './keywords';
import { ANNOTATIONS, DEFS, LEGAL_VALUE, only, without, type Keywords, type Schema } from './keywords';
import { orNull, renewKeywords } from './old-keywords';
import { legalPattern } from './patterns';
import { resolverFor } from './references';

/** In the result, every `$ref` is to one of the root's `$defs`, and every one of those is used. */
export function modernize(given: object): Keywords {
  const source = JSON.parse(JSON.stringify(given)) as Keywords;
  const resolve = resolverFor(source);
  const refStandsAlone = /draft-0[3-7]/.test(String(source.$schema));
  const defs = new Map<Schema, { name: string; schema?: Schema; lossy?: boolean }>();
  /** How many constraints have been left out so far. */
  let losses = 0;

  function define(ref: string, from: object): string | undefined {
    const target = resolve(ref, from);
    if (target === undefined) return void losses++;
    let def = defs.get(target);
    if (!def) {
      const taken = new Set([...defs.values()].map(({ name }) => name));
      let name = /[^/#]*$/.exec(ref)![0].replace(/[^\w.-]/g, '_') || 'Root';
      while (taken.has(name)) name += `_${defs.size}`;
      defs.set(target, (def = { name }));
      const before = losses;
      def.schema = convert(target);
      def.lossy = losses > before;
    } else if (def.lossy) losses++;
    return DEFS + def.name;
  }

  function convert(written: unknown): Schema {
    if (typeof written === 'boolean') return written;
    if (!isRecord(written)) {
      losses++;
      return {};
    }
    const before = losses;
    let own = without(renewKeywords(written), 'nullable');
    if (own.$ref && refStandsAlone)
      own = only(own, (keyword) => keyword === '$ref' || ANNOTATIONS.has(keyword));
    own = withLegalValues(own, () => losses++);
    const { $ref, ...rest } = own;
    const ref = $ref === undefined ? undefined : define($ref, written);

    const lossy = new Set<string>();
    let schema = keywords.mapChildren(rest, (child, keyword) => {
      const earlier = losses;
      const converted = convert(child);
      if (losses > earlier) lossy.add(keyword);
      return converted;
    });
    if (ref) schema = { $ref: ref, ...schema };
    if (losses > before) schema = widened(schema, lossy);
    return written.nullable === true ? orNull(schema) : schema;
  }

  const root = keywords.keywordsOf(convert(source));
  if (defs.size === 0) return root;
  return {
    ...root,
    $defs: Object.fromEntries([...defs.values()].map(({ name, schema }) => [name, schema!])),
  };
}

function withLegalValues(written: Keywords, lose: () => void): Keywords {
  const schema = only(written, (keyword) => {
    const legal = LEGAL_VALUE.get(keyword)?.(written[keyword]) ?? true;
    if (!legal && !ANNOTATIONS.has(keyword)) lose();
    return legal;
  });
  if (schema.enum?.length === 0) {
    delete schema.enum;
    lose();
  }
  if (typeof schema.pattern === 'string') {
    const pattern = legalPattern(schema.pattern);
    if (pattern === undefined) {
      lose();
      const described = keywords.describing(without(schema, 'pattern'), { pattern: schema.pattern });
      return withLegalValues(described, lose);
    }
    schema.pattern = pattern;
  }
  if (!schema.patternProperties) return schema;
  const entries = Object.entries(schema.patternProperties).map(([key, value]) => [
    legalPattern(key),
    value as unknown,
  ]);
  if (entries.every(([pattern]) => pattern !== undefined))
    return { ...schema, patternProperties: Object.fromEntries(entries) as unknown };
  lose();
  return without(schema, 'patternProperties', 'additionalProperties');
}

/** Under these keywords, a part that allows more makes the whole allow less. */
function widened(schema: Keywords, lossy: Set<string>): Keywords {
  const dropped = ['unevaluatedProperties', 'unevaluatedItems'];
  if (lossy.has('not')) dropped.push('not');
  if (lossy.has('if')) dropped.push('if', 'then', 'else');
  if (lossy.has('contains')) dropped.push('maxContains');
  if (!lossy.has('oneOf')) return without(schema, ...dropped);
  return { anyOf: schema.oneOf, ...without(schema, 'oneOf', ...dropped) };
}

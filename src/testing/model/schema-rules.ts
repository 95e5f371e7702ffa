// What the real API rejects in a schema: anything that is not draft 2020-12, and in strict mode much that is.
import { HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, isSchema, LEGAL_VALUE } from '../../agent/json-schema/keywords';
import { ANNOTATIONS, type Keywords, type Schema } from '../../agent/json-schema/keywords';
import { resolverFor } from '../../agent/json-schema/references';
import { STRICT_FORMATS } from '../../agent/json-schema/strict';
import { isRecord } from '../../core/json';

const INVALID = 'JSON schema is invalid. It must match JSON Schema draft 2020-12';
const STRICT_KEYWORDS = new Set([
  ...ANNOTATIONS,
  ...'$schema $ref $defs definitions type enum const anyOf allOf'.split(' '),
  ...'properties required additionalProperties items minItems format pattern'.split(' '),
]);

export function* schemaProblems(root: Keywords, strict = false): Generator<string> {
  const resolve = resolverFor(root);
  const done = new Set<Schema>();

  function* visit(schema: unknown, path: string, above: Schema[]): Generator<string, void, void> {
    if (!isSchema(schema)) return yield `${INVALID} (${path} is no schema)`;
    if (above.includes(schema) && strict) yield `${path}: recursive schemas are not supported`;
    if (typeof schema === 'boolean' || done.has(schema)) return;
    done.add(schema);
    const illegal = Object.keys(schema).find(
      (keyword) => LEGAL_VALUE.get(keyword)?.(schema[keyword]) === false,
    );
    if (illegal) return yield `${INVALID} (${path}/${illegal})`;
    if (strict) for (const problem of strictProblems(schema)) yield `${path}: ${problem}`;

    const inside = [...above, schema];
    if (schema.$ref !== undefined) {
      const target = resolve(schema.$ref, schema);
      if (target !== undefined) yield* visit(target, schema.$ref, inside);
      else if (strict) yield `${path}: the reference ${schema.$ref} is not in the schema`;
    }
    for (const [keyword, value] of Object.entries(schema)) {
      if (HOLDS_ONE.has(keyword)) yield* visit(value, `${path}/${keyword}`, inside);
      if (
        HOLDS_LIST.has(keyword) ||
        HOLDS_MAP.has(keyword) ||
        (keyword === 'definitions' && isRecord(value))
      ) {
        for (const [key, child] of Object.entries(value as object))
          yield* visit(child, `${path}/${keyword}/${key}`, inside);
      }
    }
  }
  yield* visit(root, '#', []);
}

function* strictProblems(schema: Keywords): Generator<string> {
  const { type, anyOf, allOf = [], format, minItems } = schema;
  for (const keyword of Object.keys(schema))
    if (!STRICT_KEYWORDS.has(keyword)) yield `${keyword} is not supported`;
  if (!['type', '$ref', 'anyOf', 'allOf', 'enum', 'const'].some((keyword) => keyword in schema))
    yield 'a type is required';
  if ([type].flat().includes('object') && schema.additionalProperties !== false)
    yield 'additionalProperties must be false';
  if (anyOf && (type || schema.properties)) yield 'anyOf cannot stand beside type or properties';
  if (allOf.length > 1 && allOf.some((part) => isRecord(part) && (part.$ref || part.anyOf || part.allOf)))
    yield 'allOf cannot hold $ref, anyOf or allOf';
  if ([...(schema.enum ?? []), schema.const].some((value) => typeof value === 'object' && value !== null))
    yield 'enum and const take only strings, numbers, booleans and null';
  if (typeof format === 'string' && !STRICT_FORMATS.has(format))
    yield `the format ${format} is not supported`;
  if (typeof minItems === 'number' && minItems > 1) yield 'minItems must be 0 or 1';
}

// The vocabulary of JSON Schema draft 2020-12, and the few ways in which the other files combine schemas.
import { isRecord } from '../../core/json';

export type Schema = boolean | Keywords;

export interface Keywords {
  [keyword: string]: unknown;
  $ref?: string;
  $defs?: Record<string, Schema>;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema;
  propertyNames?: Schema;
  prefixItems?: Schema[];
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

const words = (text: string) => new Set(text.split(' '));

export const HOLDS_ONE = words(
  'items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties not if then else contentSchema',
);
export const HOLDS_LIST = words('allOf anyOf oneOf prefixItems');
export const HOLDS_MAP = words('properties patternProperties dependentSchemas $defs');
export const ANNOTATIONS = words('title description default examples deprecated readOnly writeOnly $comment');
export const TYPES = words('object array string number integer boolean null');

const isCount = (value: unknown) => Number.isInteger(value) && (value as number) >= 0;
const isText = (value: unknown) => typeof value === 'string';
const isNames = (value: unknown) =>
  Array.isArray(value) && value.every(isText) && new Set(value).size === value.length;
const each = (keywords: string, test: (value: unknown) => boolean) =>
  [...words(keywords)].map((keyword) => [keyword, test] as const);

export const isSchema = (value: unknown): value is Schema => typeof value === 'boolean' || isRecord(value);

/** What the draft's meta-schema asks of each keyword's value. Other keywords may hold anything. */
export const LEGAL_VALUE = new Map<string, (value: unknown) => boolean>([
  ...[...HOLDS_ONE].map((keyword) => [keyword, isSchema] as const),
  ...[...HOLDS_LIST].map(
    (keyword) => [keyword, (list: unknown) => Array.isArray(list) && list.length > 0] as const,
  ),
  ...[...HOLDS_MAP].map((keyword) => [keyword, isRecord] as const),
  ...each('minimum maximum exclusiveMinimum exclusiveMaximum', Number.isFinite),
  ...each('multipleOf', (value) => typeof value === 'number' && value > 0),
  ...each(
    'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
    isCount,
  ),
  ...each('title description $comment $ref format pattern contentEncoding contentMediaType', isText),
  ...each('uniqueItems deprecated readOnly writeOnly', (value) => typeof value === 'boolean'),
  ...each('enum examples', Array.isArray),
  ...each('const default', () => true),
  ...each('required', isNames),
  ...each('dependentRequired', (value) => isRecord(value) && Object.values(value).every(isNames)),
  ...each('type', (value) =>
    Array.isArray(value)
      ? value.length > 0 && isNames(value) && value.every((type) => TYPES.has(type as string))
      : TYPES.has(value as string),
  ),
]);

export const mapValues = <From, To>(record: Record<string, From>, change: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

export const only = (schema: Keywords, keep: (keyword: string) => boolean): Keywords =>
  Object.fromEntries(Object.entries(schema).filter(([keyword]) => keep(keyword)));

export const without = (schema: Keywords, ...keywords: string[]): Keywords =>
  only(schema, (keyword) => !keywords.includes(keyword));

/** A copy with each schema directly inside it changed. */
export function mapChildren(schema: Keywords, change: (child: Schema, keyword: string) => Schema): Keywords {
  return mapValues(schema, (value, keyword) => {
    const changed = (child: Schema) => change(child, keyword);
    if (HOLDS_ONE.has(keyword)) return changed(value as Schema);
    if (HOLDS_LIST.has(keyword)) return (value as Schema[]).map(changed);
    return HOLDS_MAP.has(keyword) ? mapValues(value as Record<string, Schema>, changed) : value;
  });
}

export const keywordsOf = (schema: Schema): Keywords => (schema === true ? {} : schema || { not: {} });

export const constrains = (keyword: string): boolean => LEGAL_VALUE.has(keyword) && !ANNOTATIONS.has(keyword);

export const allowsAll = (schema: Schema): boolean => !Object.keys(keywordsOf(schema)).some(constrains);

export const allowsNothing = (schema: Schema): boolean => {
  const { not } = keywordsOf(schema);
  return isSchema(not) && allowsAll(not);
};

export function combine(keyword: 'allOf' | 'anyOf', schemas: Schema[]): Schema {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  return distinct.length > 1 ? { [keyword]: distinct } : (distinct[0] ?? keyword === 'allOf');
}

/** After `modernize`, every reference is to one of the root's `$defs`. */
export const DEFS = '#/$defs/';
export const targetOf = (ref: string, root: Keywords): Schema => root.$defs![ref.slice(DEFS.length)]!;

/** Tells the model of constraints that the API would not take as keywords, in the Anthropic SDK's format. */
export function describing(schema: Keywords, constraints: Keywords): Keywords {
  const notes = Object.entries(constraints).map(([keyword, value]) => `${keyword}: ${JSON.stringify(value)}`);
  if (notes.length === 0) return schema;
  return {
    ...schema,
    description: [schema.description, `{${notes.join(', ')}}`].filter(Boolean).join('\n\n'),
  };
}

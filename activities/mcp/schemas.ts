// Makes an MCP tool's name and schema legal for the Messages API.
import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import { hash } from '../../src/core/hash';

const LONGEST = 64;

/** Depends on nothing but `name`, so that it is the same in every run, whatever else a server offers. */
export function legalName(name: string, illegal = /[^\w-]/g): string {
  const clean = name.replace(illegal, '_');
  return clean === name && name !== '' && name.length <= LONGEST
    ? name
    : `${clean.slice(0, LONGEST - 7)}_${hash(name, 6)}`;
}

const objectSchema = z.looseObject({
  type: z
    .union([z.literal('object'), z.array(z.string()).refine((types) => types.includes('object'))])
    .optional(),
  properties: z.record(z.string(), z.union([z.looseObject({}), z.boolean()])).nullish(),
  required: z.array(z.string()).nullish().catch([]),
  $ref: z.string().optional(),
  anyOf: z.array(z.unknown()).optional(),
  oneOf: z.array(z.unknown()).optional(),
  allOf: z.array(z.unknown()).optional(),
});

interface Shape {
  properties: Record<string, unknown>;
  required: string[];
}

/** Throws if the schema cannot be repaired. `renamed` maps each new property name back to the server's. */
export function legalSchema(given: unknown): {
  schema: Anthropic.Tool.InputSchema;
  renamed: Record<string, string>;
} {
  const parsed = objectSchema.safeParse(given ?? {});
  if (!parsed.success) throw new Error('its input schema does not describe an object');
  const { $schema, $ref, anyOf, oneOf, allOf, ...rest } = parsed.data;
  const { properties, required } = shapeOf(parsed.data, parsed.data, 0);
  const legal = (key: string) => legalName(key, /[^\w.-]/g);
  const keys = Object.keys(properties);
  const merged = $ref ?? anyOf ?? oneOf ?? allOf;
  return {
    schema: {
      ...rest,
      ...(merged && { additionalProperties: undefined }),
      type: 'object',
      properties: Object.fromEntries(keys.map((key) => [legal(key), properties[key]])),
      required: required.filter((key) => keys.includes(key)).map(legal),
    },
    renamed: Object.fromEntries(keys.filter((key) => legal(key) !== key).map((key) => [legal(key), key])),
  };
}

/** The API takes no union at the top, so the alternatives become one object that admits each of them. */
function shapeOf(given: unknown, root: object, depth: number): Shape {
  const parsed = objectSchema.safeParse(given);
  if (!parsed.success || depth > 8) throw new Error('its input schema has a part that is not an object');
  const { properties, required, $ref, anyOf, oneOf, allOf = [] } = parsed.data;
  const inner = (schema: unknown) => shapeOf(schema, root, depth + 1);
  const target = $ref
    ?.split('/')
    .slice(1)
    .reduce<unknown>((node, key) => (node as Record<string, unknown> | undefined)?.[key], root);
  const always = [
    { properties: properties ?? {}, required: required ?? [] },
    ...allOf.map(inner),
    ...($ref ? [inner(target)] : []),
  ];
  const choices = (anyOf ?? oneOf ?? []).map(inner);

  const versions = new Map<string, Set<string>>();
  for (const [key, schema] of [...always, ...choices].flatMap((shape) => Object.entries(shape.properties))) {
    versions.set(key, (versions.get(key) ?? new Set<string>()).add(JSON.stringify(schema)));
  }
  const join = (texts: Set<string>): unknown =>
    JSON.parse(texts.size === 1 ? [...texts].join() : `{"anyOf":[${[...texts].join()}]}`);
  const inEveryChoice =
    choices[0]?.required.filter((key) => choices.every((choice) => choice.required.includes(key))) ?? [];
  return {
    properties: Object.fromEntries([...versions].map(([key, texts]) => [key, join(texts)])),
    required: [...new Set([...always.flatMap((shape) => shape.required), ...inEveryChoice])],
  };
}

// Rewrites the keywords of earlier drafts and of OpenAPI, in one schema and not in those inside it.
import { isRecord, withoutUndefined } from '../../core/json';
import { ANNOTATIONS, only, without, type Keywords } from './keywords';

type Written = Record<string, unknown>;

/** References are resolved against the source, so these have done their work. */
const ADDRESSES = ['$schema', '$id', 'id', '$anchor', '$dynamicAnchor', '$recursiveAnchor', '$vocabulary'];

export function renewKeywords(written: Written): Keywords {
  const { $dynamicRef, $recursiveRef, example, ...rest } = written;
  const schema = without(rest, ...ADDRESSES, '$defs', 'definitions', 'discriminator');
  schema.$ref ??= ($dynamicRef ?? $recursiveRef) as string | undefined;
  if (example !== undefined) schema.examples ??= [example];
  if (Array.isArray(schema.type)) schema.type = [...new Set(schema.type)];
  return withoutUndefined([bounds, tuple, dependencies, required].reduce((next, step) => step(next), schema));
}

/** Draft 4 has a flag beside the bound. */
function bounds(schema: Written): Written {
  const renewed = { ...schema };
  for (const [bound, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    if (schema[exclusive] === true)
      Object.assign(renewed, { [exclusive]: schema[bound], [bound]: undefined });
    if (schema[exclusive] === false) renewed[exclusive] = undefined;
  }
  return renewed;
}

function tuple({ additionalItems, ...schema }: Written): Written {
  if (!Array.isArray(schema.items)) return schema;
  return {
    ...schema,
    prefixItems: schema.items.length > 0 ? schema.items : undefined,
    items: additionalItems,
  };
}

function dependencies({ dependencies: given, ...schema }: Written): Written {
  if (!isRecord(given)) return schema;
  for (const [name, needs] of Object.entries(given)) {
    const keyword = Array.isArray(needs) ? 'dependentRequired' : 'dependentSchemas';
    schema[keyword] = { ...(schema[keyword] as object), [name]: needs };
  }
  return schema;
}

/** Draft 3, and many a person, puts `required: true` on the property. */
function required(schema: Written): Written {
  const flagged = Object.entries(isRecord(schema.properties) ? schema.properties : {})
    .filter(([, property]) => isRecord(property) && property.required === true)
    .map(([name]) => name);
  const listed: unknown[] | undefined = Array.isArray(schema.required) ? schema.required : undefined;
  return {
    ...schema,
    required: listed || flagged.length > 0 ? [...new Set([...(listed ?? []), ...flagged])] : undefined,
  };
}

/** OpenAPI's `nullable: true`. */
export function orNull(schema: Keywords): Keywords {
  if (['$ref', 'allOf', 'anyOf', 'oneOf', 'not', 'if', 'const'].some((keyword) => keyword in schema)) {
    return {
      ...only(schema, (keyword) => ANNOTATIONS.has(keyword)),
      anyOf: [without(schema, ...ANNOTATIONS), { type: 'null' }],
    };
  }
  return {
    ...schema,
    ...(schema.type && { type: [...new Set([schema.type, 'null'].flat())] }),
    ...(schema.enum && { enum: [...new Set([...schema.enum, null])] }),
  };
}

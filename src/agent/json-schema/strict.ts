// The subset of JSON Schema that the API can enforce. Other constraints move into descriptions, and are checked here.
import * as keywords from './keywords';
import { allowsAll, allowsNothing, combine, describing, keywordsOf, only, without } from './keywords';
import type { Keywords, Schema } from './keywords';

export const STRICT_FORMATS = new Set(
  'date-time time date duration email hostname uri ipv4 ipv6 uuid'.split(' '),
);

const OF_OBJECTS = ['properties', 'required', 'additionalProperties', 'unevaluatedProperties'];
const OF_ARRAYS = ['items', 'prefixItems', 'minItems'];
const SHAPING = ['type', '$ref', 'allOf', 'anyOf', 'oneOf', 'enum', 'const', 'properties', 'items', 'format'];
/** Unions inside intersections multiply. */
const MOST_PARTS = 20_000;

interface Place {
  path: string;
  /** The references that led here. */
  refs: string[];
}

const isPrimitive = (value: unknown) => value === null || typeof value !== 'object';
const isLabel = (keyword: string) => keyword === 'description' || keyword === 'title';

function refuse({ path }: Place, problem: string): never {
  throw new Error(`${path ? `the field "${path}"` : 'it'} ${problem}`);
}

/** Takes a modern schema with one object at its top. Throws, naming the field, for what strict mode cannot hold. */
export function strictSubset(root: Keywords): Keywords {
  const defs = new Map<string, Keywords>();
  let parts = 0;

  function enter(ref: string, place: Place): Place {
    if (place.refs.includes(ref)) refuse(place, 'is recursive. Use a flat list with ids, or a fixed depth');
    return { ...place, refs: [...place.refs, ref] };
  }

  function convert(given: Schema, place: Place): Keywords {
    if (++parts > MOST_PARTS) refuse(place, 'has too many alternatives. Simplify its unions');
    const schema = keywordsOf(given);
    const { $ref, allOf, ...rest } = schema;
    if ($ref) {
      const [target, inside] = [keywords.targetOf($ref, root), enter($ref, place)];
      if (allOf || !allowsAll(rest)) return convert(both(without(schema, '$ref'), target), inside);
      const name = $ref.slice(keywords.DEFS.length);
      if (!defs.has(name)) defs.set(name, convert(target, inside));
      return { $ref, ...only(rest, (keyword) => keyword === 'description') };
    }
    // A union is taken apart before a second one can join it.
    const [next, ...later] = allOf ?? [];
    if (next !== undefined && !rest.anyOf && !rest.oneOf)
      return convert(both(later.length > 0 ? { ...rest, allOf: later } : rest, next), place);

    const union = schema.anyOf ? 'anyOf' : 'oneOf';
    const choices = schema[union]?.filter((choice) => !allowsNothing(choice));
    // Alternatives that only add conditions, such as lists of `required`, are described.
    const shapes = (choice: Schema) => SHAPING.some((keyword) => keyword in keywordsOf(choice));
    if (choices && (allOf || !schema.type || (schema.anyOf && schema.oneOf) || choices.some(shapes))) {
      const shared = only(without(schema, union), keywords.constrains);
      const possible = choices.map((choice) => both(shared, choice)).filter(({ type }) => type?.length !== 0);
      if (possible.length === 0) refuse(place, 'allows no value. Remove it');
      const anyOf = possible.map((choice) => convert(choice, place));
      return labelled(
        { anyOf },
        only(schema, (keyword) => !keywords.constrains(keyword)),
      );
    }
    return typed(schema, place);
  }

  function typed(schema: Keywords, place: Place): Keywords {
    const literals = only(schema, (keyword) => keyword === 'enum' || keyword === 'const');
    if (Object.keys(literals).length > 0) {
      if (![...(schema.enum ?? []), schema.const].every(isPrimitive))
        refuse(place, 'has an object or a list as a fixed value. Give it a type instead');
      return labelled(literals, without(schema, 'enum', 'const', 'type'));
    }
    const { type = schema.properties && 'object', ...rest } = schema;
    if (type === undefined) refuse(place, 'has no definite type. Give it one');
    const types = [type].flat();
    if (types.length === 0) refuse(place, 'allows no value. Remove it');
    if (types.length > 1 && (types.includes('object') || types.includes('array'))) {
      const alone = (one: string) =>
        without(
          rest,
          ...keywords.ANNOTATIONS,
          ...(one === 'object' ? [] : OF_OBJECTS),
          ...(one === 'array' ? [] : OF_ARRAYS),
        );
      const anyOf = types.map((one) => typed({ ...(one !== 'null' && alone(one)), type: one }, place));
      return labelled(
        { anyOf },
        only(rest, (keyword) => keywords.ANNOTATIONS.has(keyword)),
      );
    }
    if (types[0] === 'object') return object(rest, place);
    if (types[0] === 'array') return array(rest, place);
    return types.includes('string') && STRICT_FORMATS.has(rest.format as string)
      ? labelled({ type, format: rest.format }, without(rest, 'format'))
      : labelled({ type }, rest);
  }

  function object(schema: Keywords, place: Place): Keywords {
    const { required, propertyNames = true } = schema;
    const others = schema.additionalProperties ?? (schema.unevaluatedProperties as Schema | undefined);
    const names = keywordsOf(propertyNames);
    const keyed = names.$ref ? keywordsOf(keywords.targetOf(names.$ref, root)) : names;
    // A map whose keys are all known is an object like any other.
    const known = (keyed.enum ?? ('const' in keyed ? [keyed.const] : undefined))?.map(String);
    const listed = Object.entries(schema.properties ?? {});
    const closed = others !== undefined && allowsNothing(others);
    // A bare object is a map, except at the top, where it is how a tool takes no arguments.
    const isMap =
      others === undefined
        ? !schema.properties && place.path !== ''
        : !closed && (listed.length === 0 || !allowsAll(others));
    if (schema.patternProperties || (isMap && !known))
      refuse(
        place,
        'is a map with free keys, so the model could only write {}. Use a list of { key, value } objects',
      );

    const unlisted = [...(closed ? [] : (known ?? [])), ...(required ?? [])].map(
      (name) => [name, others ?? true] as const,
    );
    const properties = [...new Map([...listed, ...unlisted, ...listed])]
      .filter(([, property]) => !allowsNothing(property))
      .map(([name, property]) => [
        name,
        convert(property, { ...place, path: place.path ? `${place.path}.${name}` : name }),
      ]);
    return labelled(
      {
        type: 'object',
        properties: Object.fromEntries(properties) as Keywords['properties'],
        additionalProperties: false,
        ...(required && { required }),
      },
      without(schema, ...OF_OBJECTS, ...(known ? ['propertyNames'] : [])),
    );
  }

  /** A tuple becomes a list of any of its members. */
  function array(schema: Keywords, place: Place): Keywords {
    const { prefixItems = [], items = true, minItems } = schema;
    const full = typeof schema.maxItems === 'number' && schema.maxItems <= prefixItems.length;
    const members = [...prefixItems, ...(full ? [] : [items])].filter((member) => !allowsNothing(member));
    const bounded = minItems === 0 || minItems === 1;
    const stated = members.length > 0 && (schema.items !== undefined || prefixItems.length > 0);
    return labelled(
      {
        type: 'array',
        ...(stated && { items: convert(combine('anyOf', members), { ...place, path: `${place.path}[]` }) }),
        ...(bounded && { minItems }),
      },
      without(schema, 'items', ...(bounded ? ['minItems'] : [])),
    );
  }

  const top = convert(without(root, '$defs'), { path: '', refs: [] });
  return defs.size > 0 ? { ...top, $defs: Object.fromEntries(defs) } : top;
}

const labelled = (enforced: Keywords, rest: Keywords): Keywords =>
  describing(
    { ...enforced, ...only(rest, isLabel) },
    only(rest, (keyword) => !isLabel(keyword)),
  );

/** One schema for what fits both. Where their keywords clash, one is kept, which only allows more. */
function both(first: Keywords, other: Schema): Keywords {
  const second = keywordsOf(other);
  const isList = (schema: Keywords) => 'items' in schema || 'prefixItems' in schema;
  const merged = { ...(isList(first) ? without(second, 'items', 'prefixItems') : second), ...first };
  if (first.type && second.type) {
    const [ours, theirs] = [[first.type].flat(), [second.type].flat()];
    const fits = (type: string, types: string[]) =>
      types.includes(type) || (type === 'integer' && types.includes('number'));
    const shared = [...new Set([...ours, ...theirs])].filter(
      (type) => fits(type, ours) && fits(type, theirs),
    );
    merged.type = shared.length === 1 ? shared[0] : shared;
  }
  if (first.required && second.required)
    merged.required = [...new Set([...first.required, ...second.required])];
  if (first.properties && second.properties) {
    const [ours, theirs] = [first.properties, second.properties];
    merged.properties = keywords.mapValues({ ...ours, ...theirs }, (property, name) =>
      Object.hasOwn(ours, name) ? combine('allOf', [ours[name]!, property]) : property,
    );
  }
  // These hold properties of their own, so the second's wait for their turn.
  const waiting = only(second, (keyword) => ['$ref', 'anyOf', 'oneOf'].includes(keyword) && keyword in first);
  const allOf = [...(first.allOf ?? []), ...(second.allOf ?? []), ...(allowsAll(waiting) ? [] : [waiting])];
  return allOf.length > 0 ? { ...merged, allOf } : merged;
}

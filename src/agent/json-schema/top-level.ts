// The API wants one plain object at the top of a schema: no union or reference, and only simple property names.
import { hash } from '../../core/ids';
import * as keywords from './keywords';
import { combine, keywordsOf, targetOf, without, type Keywords, type Schema } from './keywords';

const LONGEST_NAME = 64;
const LONGEST_NOTE = 1000;
const COMBINERS = ['$ref', 'allOf', 'anyOf', 'oneOf'];

/** Depends on nothing but `name`, so that it is the same in every run, whatever else is offered. */
export function legalName(name: string, illegal = /[^\w-]/g): string {
  const clean = name.replace(illegal, '_');
  return clean === name && name !== '' && name.length <= LONGEST_NAME
    ? name
    : `${clean.slice(0, LONGEST_NAME - 7)}_${hash(name, 6)}`;
}

interface Shape {
  properties: Map<string, Schema>;
  required: string[];
  /** What a property that is not listed may hold. */
  others: Schema;
}

/**
 * One object that admits every object that `root` does, or undefined if it admits none. With `closed`, as in strict
 * mode, an alternative that does not speak of other properties has none.
 */
export function oneObject(root: Keywords, closed: boolean): Keywords | undefined {
  const top = inlined(root, root, []);
  const shape = shapeOf(top, []);
  if (!shape) return undefined;
  if (!COMBINERS.some((keyword) => keyword in top)) return { ...top, type: 'object' };

  const merged: Keywords = {
    ...without(top, ...COMBINERS, 'unevaluatedProperties'),
    type: 'object',
    properties: Object.fromEntries(shape.properties),
    required: shape.required,
    ...(shape.others !== true && { additionalProperties: shape.others }),
  };
  const unions = keywords.only(top, (keyword) => keyword === 'anyOf' || keyword === 'oneOf');
  return JSON.stringify(unions).length > LONGEST_NOTE ? merged : keywords.describing(merged, unions);

  function shapeOf(given: Schema, refs: string[]): Shape | undefined {
    const schema: Keywords = keywordsOf(given);
    const { $ref, type = 'object', allOf = [], anyOf, oneOf } = schema;
    if (keywords.allowsNothing(schema) || ![type].flat().includes('object')) return undefined;
    const inner = (part: Schema): Shape | undefined => shapeOf(part, refs);
    // Only a bare `type: 'object'` says that it is a map.
    const isBare = given !== top && schema.type !== undefined && keywords.allowsAll(without(schema, 'type'));
    const unstated: Schema = closed ? isBare && {} : true;
    const parts: (Shape | undefined)[] = [
      {
        properties: new Map(Object.entries(schema.properties ?? {})),
        required: schema.required ?? [],
        others: schema.patternProperties ? {} : (schema.additionalProperties ?? unstated),
      },
      ...allOf.map(inner),
      ...($ref && !refs.includes($ref) ? [shapeOf(targetOf($ref, root), [...refs, $ref])] : []),
      ...[anyOf, oneOf].flatMap((choices) =>
        choices ? [either(choices.flatMap((part) => inner(part) ?? []))] : [],
      ),
    ];
    return parts.every((part) => part !== undefined) ? all(parts, closed) : undefined;
  }
}

/** A root that only points to its definition, as a named schema's does, becomes that definition. */
function inlined(schema: Keywords, root: Keywords, seen: string[]): Keywords {
  const { $ref, ...rest } = schema;
  if (!$ref || seen.includes($ref) || !keywords.allowsAll(without(rest, 'type', '$defs'))) return schema;
  return inlined({ ...keywordsOf(targetOf($ref, root)), ...rest }, root, [...seen, $ref]);
}

const namesIn = (shapes: Shape[]) => [...new Set(shapes.flatMap(({ properties }) => [...properties.keys()]))];

function all(parts: Shape[], closed: boolean): Shape {
  const versions = (name: string) =>
    parts.map(({ properties }) => properties.get(name)).filter((schema) => schema !== undefined);
  const stated = parts.map(({ others }) => others).filter((others) => others !== true);
  // Where closing is only assumed, it must not hide that another part is a map.
  const open = closed ? stated.find((others) => others !== false) : undefined;
  return {
    properties: new Map(namesIn(parts).map((name) => [name, combine('allOf', versions(name))])),
    required: [...new Set(parts.flatMap(({ required }) => required))],
    others: open ?? (stated.includes(false) ? false : combine('allOf', stated)),
  };
}

function either(choices: Shape[]): Shape | undefined {
  const anyOf = (pick: (choice: Shape) => Schema) =>
    combine(
      'anyOf',
      choices.map(pick).filter((schema) => schema !== false),
    );
  const property = (name: string) =>
    anyOf(({ properties, others }) => properties.get(name) ?? (others === true ? {} : others));
  return (
    choices[0] && {
      properties: new Map(namesIn(choices).map((name) => [name, property(name)])),
      required: choices[0].required.filter((name) =>
        choices.every(({ required }) => required.includes(name)),
      ),
      others: choices.some(({ others }) => others === true) || anyOf(({ others }) => others),
    }
  );
}

/** These would go on speaking of the old names. */
const BY_NAME =
  'propertyNames patternProperties dependentRequired dependentSchemas not if then else const enum unevaluatedProperties';

/** `renamed` maps each new property name back to the one that the tool knows. */
export function withLegalKeys(schema: Keywords): { schema: Keywords; renamed: Record<string, string> } {
  const legal = (name: string) => legalName(name, /[^\w.-]/g);
  const properties = Object.entries(schema.properties ?? {});
  const illegal = properties.map(([name]) => name).filter((name) => legal(name) !== name);
  const renamed = Object.fromEntries(illegal.map((name) => [legal(name), name]));
  if (illegal.length === 0) return { schema, renamed };
  return {
    renamed,
    schema: {
      ...without(
        schema,
        ...BY_NAME.split(' '),
        ...(schema.patternProperties ? ['additionalProperties'] : []),
      ),
      properties: Object.fromEntries(properties.map(([name, property]) => [legal(name), property])),
      required: (schema.required ?? []).map((name) => (illegal.includes(name) ? legal(name) : name)),
    },
  };
}

/** A model's arguments under the names that the tool knows. */
export function withOwnKeys(input: unknown, renamed: Record<string, string>): unknown {
  const names = new Map(Object.entries(renamed));
  if (names.size === 0 || typeof input !== 'object' || input === null) return input;
  return Object.fromEntries(Object.entries(input).map(([key, value]) => [names.get(key) ?? key, value]));
}

/** Leaves out the definitions that nothing refers to any more. */
export function withUsedDefs(root: Keywords): Keywords {
  const { $defs = {}, ...rest } = root;
  const used = new Set<string>();
  const visit = (schema: Schema): Schema => {
    if (typeof schema === 'boolean') return schema;
    if (schema.$ref && !used.has(schema.$ref)) {
      used.add(schema.$ref);
      visit(targetOf(schema.$ref, root));
    }
    return keywords.mapChildren(schema, visit);
  };
  visit(rest);
  const kept = Object.entries($defs).filter(([name]) => used.has(keywords.DEFS + name));
  return kept.length > 0 ? { ...rest, $defs: Object.fromEntries(kept) } : rest;
}

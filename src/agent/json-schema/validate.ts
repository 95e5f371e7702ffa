import { Validator, type OutputUnit } from '@cfworker/json-schema';
import { keywordsOf, LEGAL_VALUE, mapChildren, only, type Schema } from './keywords';
import { modernize } from './modernize';

/** Throws what the model needs to know to mend its arguments. */
export type Validate = (input: unknown) => void;

const MOST_PROBLEMS = 20;

/** The formats on whose meaning validators agree. */
export const CHECKED_FORMATS = ['date', 'date-time', 'email', 'ipv4', 'ipv6', 'uuid'];

/** For a schema of any draft. As in draft 2020-12, a `format` is only a hint, unless it is among `formats`. */
export function validatorOf(schema: object, formats: string[] = []): Validate {
  const checked = (part: Schema): Schema => {
    if (typeof part === 'boolean') return part;
    const known = only(part, (keyword) =>
      keyword === 'format' ? formats.includes(part.format as string) : LEGAL_VALUE.has(keyword),
    );
    // Generators list a field that has a default as required, since it is always there after parsing.
    known.required &&= known.required.filter(
      (name) => !Object.hasOwn(keywordsOf(part.properties?.[name] ?? true), 'default'),
    );
    return mapChildren(known, checked);
  };
  const validator = new Validator(checked(modernize(schema)) as object, '2020-12', false);
  return (input) => {
    let errors: OutputUnit[];
    try {
      ({ errors } = validator.validate(input));
    } catch {
      // A schema that refers to itself without end says nothing of these arguments.
      return;
    }
    if (errors.length > 0) throw new Error(explain(errors));
  };
}

/** These only say that something inside them failed, which has an entry of its own. */
const WRAPPERS = new Set([
  '$ref',
  'allOf',
  'properties',
  'patternProperties',
  'additionalProperties',
  'items',
  'prefixItems',
]);

function explain(errors: OutputUnit[]): string {
  const causes = errors.filter(({ keyword }) => !WRAPPERS.has(keyword));
  // The validator also counts a listed property as additional when its value is wrong.
  const repeats = ({ keyword, instanceLocation: at }: OutputUnit) =>
    keyword === 'false' &&
    causes.some((other) => other.keyword !== 'false' && `${other.instanceLocation}/`.startsWith(`${at}/`));
  const lines = causes
    .slice(0, 10 * MOST_PROBLEMS)
    .filter((cause) => !repeats(cause))
    .map(({ keyword, error, instanceLocation }) => {
      const path = decodeURI(instanceLocation).slice(2).replaceAll('/', '.');
      return `✖ ${keyword === 'false' ? 'Not allowed here.' : error}${path && `\n  → at ${path}`}`;
    });
  return [...new Set(lines)].slice(0, MOST_PROBLEMS).join('\n');
}

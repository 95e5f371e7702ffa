import { InvalidArgumentError } from 'commander';
import { isRecord } from '../src/core/json';
import { parseJson } from './json-file';

const HOW = `Give a JSON object inside single quotes, such as '{"name": "value"}'.`;

/** The usual slips, most telling first. A shell removes double quotes, and splits bare braces at their commas. */
const SLIPS: [RegExp, string][] = [
  [/^[^"]*[“”‘’]|[{,:]\s*[“”‘’]/, 'It has curly quotes, and JSON needs straight ones.'],
  [/^'/, `Your shell passed the single quotes on. In cmd.exe, write "{\\"name\\": \\"value\\"}".`],
  [/[{,:]\s*'/, 'JSON needs double quotes around names and text, not single ones.'],
  [/^\{?\s*[\w$-]+\s*:/, 'Its names have no double quotes, which your shell may have removed.'],
];

/** A JSON object as it was typed on a command line. */
export function jsonObject(given: string): Record<string, unknown> {
  const text = given.trim();
  let value;
  try {
    value = parseJson(text);
  } catch (error) {
    const slip = SLIPS.find(([pattern]) => pattern.test(text))?.[1];
    throw new InvalidArgumentError(`${slip ?? `It is not JSON: ${(error as Error).message}.`} ${HOW}`);
  }
  if (!isRecord(value)) throw new InvalidArgumentError(`It is not an object. ${HOW}`);
  if (hasRoundedNumber(value))
    throw new InvalidArgumentError('It has a number that is too long to keep exactly: put that in quotes.');
  return value;
}

/** A long id that was rounded would be somebody else's. */
const hasRoundedNumber = (value: unknown): boolean =>
  typeof value === 'number'
    ? Math.abs(value) > Number.MAX_SAFE_INTEGER
    : typeof value === 'object' && value !== null && Object.values(value).some(hasRoundedNumber);

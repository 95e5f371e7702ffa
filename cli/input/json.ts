import { readFileSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { messageOf, UsageError } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';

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

/** Allows comments and trailing commas, as editors do. An error never quotes the text, which can hold secrets. */
export function parseJson(text: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  if (!errors[0]) return value;
  const lines = text.slice(0, errors[0].offset).split(/\r\n?|\n/);
  const problem = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, ' $&');
  throw new Error(`${problem.toLowerCase()} at line ${lines.length}, column ${lines.at(-1)!.length + 1}`);
}

export function readJson(file: string): unknown {
  try {
    return parseJson(readText(file));
  } catch (error) {
    throw new UsageError(`Cannot read ${file} as UTF-8 JSON: ${messageOf(error)}.`);
  }
}

export const readText = (file: string): string =>
  new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));

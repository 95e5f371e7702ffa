import { readFileSync } from 'node:fs';
import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { messageOf, UsageError } from '../src/core/errors';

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

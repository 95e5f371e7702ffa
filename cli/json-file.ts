import { readFileSync } from 'node:fs';
import { messageOf, UsageError } from '../src/core/errors';

export function readJson(file: string): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)));
  } catch (error) {
    // The parser quotes the text around a mistake, which in an MCP file can be a secret.
    const problem = messageOf(error).replace(
      /, (\.\.\.)?".*is not valid JSON$/s,
      '; comments and trailing commas are not JSON',
    );
    throw new UsageError(`Cannot read ${file} as UTF-8 JSON: ${problem}.`);
  }
}

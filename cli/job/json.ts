// The rows of a file of JSON Lines, or of one JSON list.
import type { Row } from '../../src/client/job/rows';
import { messageOf } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';

const KEYS = ['id', 'task', 'vars'];

export const keyOf = (name: string): string | undefined =>
  KEYS.find((key) => key === name.trim().toLowerCase());

export function parsed(json: string): { value: unknown } | { problem: string } {
  try {
    return { value: JSON.parse(json) as unknown };
  } catch (error) {
    return { problem: `it is not JSON (${messageOf(error)}).` };
  }
}

export function* jsonRows(text: string): Generator<Row> {
  const whole = parsed(text);
  if ('value' in whole) {
    for (const [at, value] of [whole.value].flat().entries()) yield { where: `item ${at + 1}`, value };
    return;
  }
  for (const [at, line] of text.split(/\r\n?|\n/).entries())
    // Files that were joined keep their byte order marks, which `trim` takes off.
    if (line.trim() !== '') yield { where: `line ${at + 1}`, ...parsed(line.trim()) };
}

export function* withPlainKeys(rows: Iterable<Row>, ignored: Set<string>): Generator<Row> {
  for (const row of rows) {
    if ('value' in row && isRecord(row.value)) {
      for (const key of Object.keys(row.value)) if (!keyOf(key)) ignored.add(key);
      row.value = Object.fromEntries(
        Object.entries(row.value).map(([key, value]) => [keyOf(key) ?? key, value]),
      );
    }
    yield row;
  }
}

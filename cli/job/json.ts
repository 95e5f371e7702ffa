// The rows of a file of JSON Lines, or of one JSON list.
import { roundedNumbersIn, TOO_MANY_DIGITS } from '../../src/agent/numerals';
import { messageOf, UsageError } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';
import { oneLine } from '../../src/core/text';
import { parseJson } from '../input/json';

export type Content = { value: unknown } | { problem: string };
/** `number` is that of its row, line or place in a list, from 1. */
export type NumberedRow = Content & { number: number };

const KEYS = ['id', 'task', 'vars'];

export const keyOf = (name: string): string | undefined =>
  KEYS.find((key) => key === name.trim().toLowerCase());

export function parsed(json: string): Content {
  try {
    return { value: JSON.parse(json) as unknown };
  } catch (error) {
    return { problem: `it is not JSON (${messageOf(error)}).` };
  }
}

export const roundingProblem = (number: string): Content => ({
  problem: `${oneLine(number, 60)} has ${TOO_MANY_DIGITS}: round it, or put it in quotes.`,
});

/** `unit` is what the rows' numbers count. */
export function jsonRows(text: string, name: string): { unit: 'item' | 'line'; rows: Iterable<NumberedRow> } {
  // A value that is laid out over many lines opens with a bracket alone, and no line of it is an item.
  const whole = /^\s*[[{]\s*[\r\n]/.test(text) ? laidOut(text, name) : parsed(text);
  if (!('value' in whole)) return { unit: 'line', rows: lineRows(text) };
  const list = Array.isArray(whole.value) ? (whole.value as unknown[]) : undefined;
  if (!list) return { unit: 'item', rows: [{ number: 1, ...itemIn(text, whole) }] };
  const rounded = new Map(
    roundedNumbersIn(text).flatMap(({ text, path: [at, key] }) => (keyOf(String(key)) ? [[at, text]] : [])),
  );
  const rows = list.map((value, at) => ({
    number: at + 1,
    ...(rounded.has(at) ? roundingProblem(rounded.get(at)!) : { value }),
  }));
  return { unit: 'item', rows };
}

function laidOut(text: string, name: string): Content {
  try {
    return { value: parseJson(text) };
  } catch (error) {
    throw new UsageError(`Cannot read ${name} as JSON: ${messageOf(error)}.`);
  }
}

function* lineRows(text: string): Generator<NumberedRow> {
  for (const [at, line] of text.split(/\r\n?|\n/).entries())
    // Files that were joined keep their byte order marks, which `trim` takes off.
    if (line.trim() !== '') yield { number: at + 1, ...itemIn(line.trim()) };
}

function itemIn(json: string, content = parsed(json)): Content {
  const rounded = 'value' in content && roundedNumbersIn(json).find(({ path }) => keyOf(String(path[0])));
  return rounded ? roundingProblem(rounded.text) : content;
}

export function* withPlainKeys(rows: Iterable<NumberedRow>, ignored: Set<string>): Generator<NumberedRow> {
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

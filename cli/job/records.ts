// Cuts the text of a table into cells, and refuses quotes that would swallow rows.
import { parse, type CsvError } from 'csv-parse/sync';
import { messageOf, UsageError } from '../../src/core/errors';
import { MOST_ITEMS } from '../../src/core/job/items';
import { oneLine } from '../../src/core/text';

export const LINE_END = /\r\n?|\n/;
/** Spreadsheets save rows that only look empty, so there is room for those above the most items. */
export const MOST_RECORDS = 12 * MOST_ITEMS;
const FIX = 'Put the whole cell in quotes and double each quote inside it, or use JSON Lines';

export function recordsOf(text: string, name: string, delimiter: string): string[][] {
  try {
    return parse(text, {
      delimiter,
      ltrim: delimiter !== '\t',
      relax_column_count: true,
      relax_quotes: true,
      record_delimiter: ['\r\n', '\n', '\r'],
      to: MOST_RECORDS + 1,
    });
  } catch (error) {
    const { code, records } = error as CsvError;
    const why =
      code === 'CSV_QUOTE_NOT_CLOSED'
        ? `a quote in row ${Number(records) + 1} is never closed. ${FIX}`
        : messageOf(error);
    throw new UsageError(`Cannot read ${name} as CSV: ${why}.`);
  }
}

/** A quote that is only text, as in `"Blue jug`, takes in all up to the next, as in `tray of 14"`. */
export function refuseStrayQuotes(
  text: string,
  name: string,
  { records, header, delimiter }: { records: string[][]; header: number; delimiter: string },
): void {
  if (!text.includes('"')) return;
  const lines = text.split(LINE_END);
  const width = records[header]!.length;
  let [line, isSpaced] = [0, false];

  /** In prose a space follows a comma or a semicolon, and code is indented with tabs. */
  function looksLikeRow(raw: string): boolean {
    const cells = raw.split(delimiter);
    if (delimiter === '\t')
      return cells.length === width || (cells.length > 1 && cells.length < width && cells[0] !== '');
    return cells.length === width && (isSpaced || !cells.slice(1).some((cell) => cell.startsWith(' ')));
  }

  function isStray(cell: string, cells: string[], raw: string[]): boolean {
    const parts = cell.split(LINE_END);
    if (parts.length === 1)
      return delimiter === '\t' && cell.includes('\t') && cells.length < width && looksLikeRow(raw[0]!);
    if (!raw.join('\n').includes(`"${parts.join('\n').replaceAll('"', '""')}"`)) return true;
    // Whoever doubled a quote knew the rules.
    if (cell.includes('"')) return false;
    const filled = raw.filter((each) => each.trim() !== '');
    if (!filled.every(looksLikeRow)) return false;
    // With one column, any lines look like rows, and only a sign for inches gives the quote away.
    return width === 1 ? / \d\d?([./]\d+)?$/.test(cell) : cell.includes(delimiter);
  }

  for (const [at, cells] of records.entries()) {
    const count = cells.join(' ').split(LINE_END).length;
    const raw = lines.slice(line, (line += count));
    if (at === header) isSpaced = raw[0]!.includes(`${delimiter} `);
    const stray = cells.find((cell) => isStray(cell, cells, raw));
    if (stray === undefined) continue;
    const taken = count > 1 ? `${count} lines, which may each be a row` : 'what may be several cells';
    throw new UsageError(
      `Cannot read ${name}: in row ${at + 1}, the quote before ${oneLine(stray.replace(/^"/, '').split(/[\t\r\n]/)[0]!, 40)} takes in ${taken}. ${FIX}.`,
    );
  }
}

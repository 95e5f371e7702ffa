// The rows of a CSV file, as spreadsheets save it.
import { parse, type CsvError, type Options } from 'csv-parse/sync';
import type { Row } from '../../src/client/job/rows';
import { messageOf, UsageError } from '../../src/core/errors';
import { MOST_ITEMS } from '../../src/core/job/items';
import { isRecord } from '../../src/core/json';
import { oneLine } from '../../src/core/text';
import { keyOf, parsed } from './json';

const DELIMITERS = [',', ';', '\t', '|'];
/** The header is looked for in this many lines. */
const TOP_LINES = 20;

function recordsOf(text: string, name: string, options: Options): string[][] {
  try {
    return parse(text, {
      relax_column_count: true,
      relax_quotes: true,
      record_delimiter: ['\r\n', '\n', '\r'],
      ...options,
    });
  } catch (error) {
    const { code, records } = error as CsvError;
    const why =
      code === 'CSV_QUOTE_NOT_CLOSED'
        ? `a quote in row ${Number(records) + 1} is never closed`
        : messageOf(error);
    throw new UsageError(`Cannot read ${name} as CSV: ${why}.`);
  }
}

const filledIn = (cells: string[]) => cells.filter((cell) => cell.trim() !== '').length;

/** Where the row that names the columns is. Only titles and notes may stand above it, and those fill fewer cells. */
function headerIn(records: string[][]): number {
  const at = records.findIndex((cells) => cells.some((cell) => keyOf(cell) === 'task'));
  const isTitle = (cells: string[]) => filledIn(cells) < Math.max(2, filledIn(records[at]!));
  return at >= 0 && records.slice(0, at).every(isTitle) ? at : -1;
}

/** Rows are named as a spreadsheet numbers them. */
export function* tableRows(text: string, name: string): Generator<Row> {
  const top = text.slice(0, 100_000).split(/\r\n?|\n/, TOP_LINES);
  const cellsBy = (delimiter: string) => top.map((line) => line.replaceAll('"', '').split(delimiter));
  const delimiter = DELIMITERS.find((each) => headerIn(cellsBy(each)) >= 0);
  // Spreadsheets save rows that only look empty, so there is room for those above the most items.
  const options = { delimiter, ltrim: delimiter !== '\t', to: 12 * MOST_ITEMS };
  const records = delimiter ? recordsOf(text, name, options) : [];
  const first = headerIn(records);
  if (first < 0) {
    if (text.trim() === '') return;
    const head = oneLine(text.trimStart().split(/[\r\n]/, 1)[0]!, 200);
    throw new UsageError(
      `Cannot use ${name}: its first row must name the columns, and one of them must be "task". It is: ${head}`,
    );
  }
  const columns = records[first]!.map((column) => keyOf(column) ?? column.trim());
  const twice = columns.find((column, at) => column !== '' && columns.indexOf(column) < at);
  if (twice) throw new UsageError(`Cannot use ${name}: it has two columns named "${twice}".`);
  for (let at = first + 1; at < records.length; at++)
    if (filledIn(records[at]!) > 0)
      yield { where: `row ${at + 1}`, ...rowOf(columns, records[at]!, delimiter!) };
}

function rowOf(
  columns: string[],
  cells: string[],
  delimiter: string,
): { value: unknown } | { problem: string } {
  if (filledIn(cells.slice(columns.findLastIndex(Boolean) + 1)) > 0)
    return {
      problem: `it has more cells than there are columns: put quotes around text that holds ${JSON.stringify(delimiter)}.`,
    };
  // Saving a file with Windows line ends changes those within its cells too.
  const named = columns.map(
    (column, at) => [column, (cells[at] ?? '').replace(/\r\n?/g, '\n').trim()] as const,
  );
  const { id, task, vars = '', ...others } = Object.fromEntries(named.filter(([column]) => column !== ''));
  const inCell = parsed(vars || '{}');
  if (!('value' in inCell && isRecord(inCell.value))) return { problem: 'its "vars" must be a JSON object.' };
  return { value: { id, task, vars: { ...others, ...inCell.value } } };
}

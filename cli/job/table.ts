// The rows of a CSV file, as spreadsheets save it.
import type { Origin } from '../../src/agent/cell-vars';
import { roundedNumbersIn } from '../../src/agent/numerals';
import { tooManyItems } from '../../src/client/job/rows';
import { UsageError } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';
import { oneLine } from '../../src/core/text';
import { columnStyles, type Cells } from './columns';
import { isUnits, totalsJudge } from './furniture';
import { keyOf, parsed, roundingProblem, type Content, type NumberedRow } from './json';
import { LINE_END, MOST_RECORDS, recordsOf, refuseStrayQuotes } from './records';

const DELIMITERS = [',', ';', '\t', '|'];
/** The header is looked for in this many lines. */
const TOP_LINES = 20;

export interface Table {
  rows: NumberedRow[];
  columns?: Origin['columns'];
  /** Each row that is no task, with what it is instead. */
  skipped: string[];
}

/** A row below the header. `number` is the one that a spreadsheet shows. */
interface Line {
  number: number;
  record: string[];
  cells: Cells;
  problem?: string;
  skippedAs?: string;
}

const filled = (cells: string[]) => cells.filter((cell) => cell.trim() !== '');
const shown = (cells: string[]) => oneLine(filled(cells).join(', '), 80);

/** Where the row that names the columns is. Only titles and notes may stand above it, and those fill fewer cells. */
function headerIn(records: string[][]): number {
  const at = records.findIndex((cells) => cells.some((cell) => keyOf(cell) === 'task'));
  const isTitle = (cells: string[]) => filled(cells).length < Math.max(2, filled(records[at]!).length);
  return at >= 0 && records.slice(0, at).every(isTitle) ? at : -1;
}

/** Undefined if the text has no header. */
export function delimiterOf(text: string): string | undefined {
  const top = text.slice(0, 100_000).split(LINE_END, TOP_LINES);
  const cellsBy = (delimiter: string) => top.map((line) => line.replaceAll('"', '').split(delimiter));
  return DELIMITERS.find((each) => headerIn(cellsBy(each)) >= 0);
}

export function readTable(given: string, name: string): Table {
  // Files that were joined keep their byte order marks.
  const text = given.replace(/^\ufeff/gm, '');
  const delimiter = delimiterOf(text);
  const records = delimiter ? recordsOf(text, name, delimiter) : [];
  const header = headerIn(records);
  if (!delimiter || header < 0) {
    if (text.trim() === '') return { rows: [], skipped: [] };
    const head = oneLine(text.trimStart().split(/[\r\n]/, 1)[0]!, 200);
    throw new UsageError(
      `Cannot use ${name}: its first row must name the columns, and one of them must be "task". It is: ${head}`,
    );
  }
  if (records.length > MOST_RECORDS) throw tooManyItems();
  const columns = records[header]!.map((column) => keyOf(column) ?? column.trim());
  const twice = columns.find((column, at) => column !== '' && columns.indexOf(column) < at);
  if (twice) throw new UsageError(`Cannot use ${name}: it has two columns named "${twice}".`);
  refuseStrayQuotes(text, name, { records, header, delimiter });

  const lines = linesBelow(records, header, columns, delimiter);
  markFurniture(lines);
  const kept = lines.filter(({ skippedAs }) => !skippedAs);
  return {
    rows: kept.map((line) => ({ number: line.number, ...contentOf(line) })),
    columns: columnStyles(
      kept.map(({ cells }) => cells),
      delimiter,
    ),
    skipped: lines.flatMap(({ number, skippedAs }) => (skippedAs ? `row ${number} (${skippedAs})` : [])),
  };
}

/** Files that were joined have their titles and their header again, and the columns may then be in another order. */
function linesBelow(records: string[][], header: number, first: string[], delimiter: string): Line[] {
  const plain = (name: string) => name.trim().toLowerCase();
  const known = new Map(filled(first).map((column) => [plain(column), column]));
  const titles = records.slice(0, header).map(shown).filter(Boolean);
  const lines: Line[] = [];
  let columns = first;

  function isHeader(record: string[]): boolean {
    if (keyOf(record[columns.indexOf('task')] ?? '') === 'task') return true;
    const [only = '', ...others] = filled(record);
    const names = (others.length > 0 ? record : only.replaceAll('"', '').split(/[,;\t|]/)).map(plain);
    return names.includes('task') && names.some((name) => name !== 'task' && known.has(name));
  }

  for (const [at, record] of records.entries()) {
    if (at <= header || filled(record).length === 0) continue;
    const line: Line = { number: at + 1, record, cells: cellsOf(columns, record) };
    if (isHeader(record)) {
      const names = record.map((name) => known.get(plain(name)) ?? '');
      if (new Set(filled(names)).size === known.size && filled(record).length === known.size) {
        line.skippedAs = 'the header again';
        columns = names;
      } else line.problem = `it is a header with other columns (${shown(record)}): make a job of each table.`;
      for (const above of titles.length > 0 ? lines.slice(-titles.length) : []) {
        if (titles.includes(shown(above.record))) above.skippedAs = 'the title again';
        else if (known.size > 1 && filled(above.record).length === 1)
          above.problem = `"${shown(above.record)}" may be the title of the next table: delete it.`;
      }
    } else if (filled(record.slice(columns.findLastIndex(Boolean) + 1)).length > 0)
      line.problem = `it has more cells than there are columns: put quotes around text that holds ${JSON.stringify(delimiter)}.`;
    lines.push(line);
  }
  return lines;
}

function cellsOf(columns: string[], record: string[]): Cells {
  // Saving a file with Windows line ends changes those within its cells too.
  const named = columns.map(
    (column, at) => [column, (record[at] ?? '').replace(/\r\n?/g, '\n').trim()] as const,
  );
  return Object.fromEntries(named.filter(([column]) => column !== ''));
}

function markFurniture(lines: Line[]): void {
  let judge = totalsJudge();
  let isFirst = true;
  for (const [at, line] of lines.entries()) {
    if (line.skippedAs) [judge, isFirst] = [totalsJudge(), true];
    if (line.skippedAs ?? line.problem) continue;
    if (isFirst && isUnits(lines.slice(at, at + TOP_LINES).map(({ cells }) => cells)))
      line.skippedAs = 'units';
    else {
      const verdict = judge(line.cells, at === lines.length - 1 || Boolean(lines[at + 1]!.skippedAs));
      if (verdict === 'total') line.skippedAs = 'a total';
      else if (verdict)
        line.problem = `"${shown(line.record)}" may be a total or a task: delete the row, or give it an id of its own.`;
    }
    isFirst = false;
  }
}

function contentOf({ cells, record, problem }: Line): Content {
  if (problem) return { problem };
  const { id, task, vars = '', ...others } = cells;
  if (!task) return { problem: `it has no task, only "${shown(record)}": write one, or delete the row.` };
  const inCell = parsed(vars || '{}');
  if (!('value' in inCell && isRecord(inCell.value))) return { problem: 'its "vars" must be a JSON object.' };
  const [rounded] = roundedNumbersIn(vars);
  if (rounded) return roundingProblem(rounded.text);
  return { value: { id, task, vars: { ...others, ...inCell.value } } };
}

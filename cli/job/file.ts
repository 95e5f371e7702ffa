// The file of a job: JSON Lines, a JSON list, or a table as spreadsheets save it.
import { isUtf8 } from 'node:buffer';
import { createReadStream, statSync } from 'node:fs';
import { parse, type CsvError, type Options } from 'csv-parse/sync';
import { itemsOf, type Row } from '../../src/client/job/rows';
import { MB } from '../../src/core/attachment';
import { messageOf, UsageError } from '../../src/core/errors';
import { MOST_ITEMS, type Item } from '../../src/core/job/items';
import { isRecord } from '../../src/core/json';
import { oneLine } from '../../src/core/text';
import { MOST_JOB_BYTES } from '../../src/history/job-items';

export interface ItemFile {
  items: Item[];
  /** It is a table, so its vars are all text. */
  cells?: true;
  /** Keys of its JSON that mean nothing. */
  ignored: string[];
}

const KEYS = ['id', 'task', 'vars'];
const DELIMITERS = [',', ';', '\t', '|'];

const keyOf = (name: string) => KEYS.find((key) => key === name.trim().toLowerCase());

/** `-` is stdin. */
export async function readItemFile(path: string): Promise<ItemFile> {
  const name = path === '-' ? 'stdin' : path;
  const text = textOf(await bytesOf(path, name), name);
  if (!/^\s*[[{]/.test(text) && !/\.(jsonl?|ndjson)$/i.test(path))
    return { items: itemsOf(tableRows(text, name), name), cells: true, ignored: [] };
  const ignored = new Set<string>();
  return { items: itemsOf(withPlainKeys(jsonRows(text), ignored), name), ignored: [...ignored] };
}

async function bytesOf(path: string, name: string): Promise<Buffer> {
  const tooLarge = new UsageError(
    `${name} is over the limit of ${MOST_JOB_BYTES / MB} MB: split it into several jobs.`,
  );
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    if (path !== '-' && statSync(path).size > MOST_JOB_BYTES) throw tooLarge;
    for await (const chunk of (path === '-'
      ? process.stdin
      : createReadStream(path)) as AsyncIterable<Buffer>) {
      if ((bytes += chunk.length) > MOST_JOB_BYTES) throw tooLarge;
      chunks.push(chunk);
    }
  } catch (error) {
    if (error === tooLarge) throw error;
    const why = { ENOENT: 'there is no such file', EISDIR: 'it is a folder' }[
      String((error as { code?: string }).code)
    ];
    throw new UsageError(`Cannot read ${name}: ${why ?? messageOf(error)}.`);
  }
  return Buffer.concat(chunks);
}

/** Excel and PowerShell write UTF-16, or the Windows code page, unless they are told otherwise. */
function textOf(bytes: Buffer, name: string): string {
  const marked = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  if (!marked && bytes.includes(0))
    throw new UsageError(`Cannot read ${name}: it is not text. Save it as CSV or as JSON Lines, in UTF-8.`);
  const encoding = marked ?? (isUtf8(bytes) ? 'utf-8' : 'windows-1252');
  return new TextDecoder(encoding).decode(bytes, { stream: true });
}

function parsed(json: string): { value: unknown } | { problem: string } {
  try {
    return { value: JSON.parse(json) as unknown };
  } catch (error) {
    return { problem: `it is not JSON (${messageOf(error)}).` };
  }
}

function* jsonRows(text: string): Generator<Row> {
  const whole = parsed(text);
  if ('value' in whole) {
    for (const [at, value] of [whole.value].flat().entries()) yield { where: `item ${at + 1}`, value };
    return;
  }
  for (const [at, line] of text.split(/\r\n?|\n/).entries())
    // Files that were joined keep their byte order marks, which `trim` takes off.
    if (line.trim() !== '') yield { where: `line ${at + 1}`, ...parsed(line.trim()) };
}

function* withPlainKeys(rows: Iterable<Row>, ignored: Set<string>): Generator<Row> {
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

const isBlank = (cells: string[]) => cells.every((cell) => cell.trim() === '');

/** Rows are named as a spreadsheet numbers them. */
function* tableRows(whole: string, name: string): Generator<Row> {
  const text = whole.replace(/^"?sep=."?[^\S\r\n]*(\r\n?|\n)/i, '');
  const head = /^[\s,;]*?([^\r\n]*[^\s,;][^\r\n]*)/.exec(text)?.[1];
  if (head === undefined) return;
  const namesBy = (delimiter: string) => head.split(delimiter).map((cell) => keyOf(cell.replaceAll('"', '')));
  const delimiter = DELIMITERS.find((each) => namesBy(each).includes('task'));
  if (!delimiter) {
    throw new UsageError(
      `Cannot use ${name}: its first row must name the columns, and one of them must be "task". It is: ${oneLine(head, 200)}`,
    );
  }
  // Spreadsheets save rows that only look empty, so there is room for those above the most items.
  const records = recordsOf(text, name, { delimiter, ltrim: delimiter !== '\t', to: 12 * MOST_ITEMS });
  const first = records.findIndex((cells) => !isBlank(cells));
  const columns = records[first]!.map((column) => keyOf(column) ?? column.trim());
  const twice = columns.find((column, at) => column !== '' && columns.indexOf(column) < at);
  if (twice) throw new UsageError(`Cannot use ${name}: it has two columns named "${twice}".`);
  for (let at = first + 1; at < records.length; at++)
    if (!isBlank(records[at]!)) yield { where: `row ${at + 1}`, ...rowOf(columns, records[at]!, delimiter) };
}

function rowOf(
  columns: string[],
  cells: string[],
  delimiter: string,
): { value: unknown } | { problem: string } {
  if (!isBlank(cells.slice(columns.findLastIndex(Boolean) + 1)))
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

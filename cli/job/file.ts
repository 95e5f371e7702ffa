// The file of a job: JSON Lines, a JSON list, or a table as spreadsheets save it.
import { createReadStream, statSync } from 'node:fs';
import type { Origin } from '../../src/agent/cell-vars';
import { itemsOf, type GivenItem, type Row } from '../../src/client/job/rows';
import { messageOf, UsageError } from '../../src/core/errors';
import { MB } from '../../src/core/files/attachments';
import type { Places } from '../../src/core/job/items';
import { isRecord } from '../../src/core/json';
import { MOST_JOB_BYTES } from '../../src/history/job/items';
import { jsonRows, parsed, withPlainKeys, type NumberedRow } from './json';
import { delimiterOf, readTable } from './table';

export interface ItemFile {
  items: GivenItem[];
  origin: Origin;
  /** Keys of its JSON that mean nothing. */
  ignored: string[];
  /** Rows of its table that are no tasks. */
  skipped: string[];
}

/** They are part of the job's state. An item after the last is named by its id alone. */
const MOST_STRETCHES = 50;

/** `-` is stdin. */
export async function readItemFile(path: string): Promise<ItemFile> {
  const name = path === '-' ? 'stdin' : path;
  const text = unfenced(textOf(await bytesOf(path, name), name));
  if (!isJson(path, text)) {
    const { rows, columns, skipped } = readTable(text, name);
    const { items, places } = await placedItems(rows, 'row', name);
    return { items, origin: { cells: true, columns, places }, ignored: [], skipped };
  }
  const ignored = new Set<string>();
  const { unit, rows } = jsonRows(text, name);
  const { items, places } = await placedItems(withPlainKeys(rows, ignored), unit, name);
  return { items, origin: unit === 'line' ? { places } : {}, ignored: [...ignored], skipped: [] };
}

/** Text that is copied from a chat comes in a code fence, whose last line would be taken for a task. */
function unfenced(text: string): string {
  const opening = /^```\w*(?=[\r\n])/.exec(text)?.[0];
  return opening && text.trimEnd().endsWith('```') ? text.trimEnd().slice(opening.length, -3) : text;
}

/** A table may begin with a bracket too, in a title such as `[Draft] Orders`. */
function isJson(path: string, text: string): boolean {
  if (/\.(jsonl?|ndjson)$/i.test(path)) return true;
  if (!/^\s*[[{]/.test(text)) return false;
  if (delimiterOf(text) === undefined || 'value' in parsed(text)) return true;
  const first = parsed(text.trimStart().split(/[\r\n]/, 1)[0]!);
  return 'value' in first && isRecord(first.value);
}

async function placedItems(rows: Iterable<NumberedRow>, unit: string, name: string) {
  const stretches: Places['stretches'] = [];
  function* named(): Generator<Row> {
    let at = 0;
    for (const { number, ...content } of rows) {
      const last = stretches.at(-1);
      if (last && number === last.number + last.count) last.count += 1;
      else stretches.push({ from: at, number, count: 1 });
      at += 1;
      yield { where: `${unit} ${number}`, ...content };
    }
  }
  const items = await itemsOf(named(), name);
  return { items, places: { unit, stretches: stretches.slice(0, MOST_STRETCHES) } };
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

function textOf(bytes: Buffer, name: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(
      `Cannot read ${name}: it is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".`,
    );
  }
}

import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import split from 'split2';
import { messageOf } from '../core/errors';
import { isRecord } from '../core/json';

/** One transcript of a file, or what is wrong at that place. `where` is `FILE` or `FILE:LINE`. */
export type Entry = { where: string } & ({ record: Record<string, unknown> } | { problem: string });

/** For one line, or for a file that is one JSON value. A request to the API may be 32 MB. */
const MAX_CHARACTERS = 50_000_000;
const TOO_LARGE = 'it is over the limit of 50 MB for one JSON value; write one run a line';

/** Streams JSON Lines. A file whose first line is not a whole value, and that is not named so, is one value. */
export async function* readRecords(file: string): AsyncGenerator<Entry> {
  let inLines = /\.(jsonl|ndjson)(\.gz)?$/i.test(file);
  let whole = '';
  let number = 0;
  for await (const line of linesOf(file)) {
    number += 1;
    // `trim` takes a byte order mark too.
    const text = line.trim();
    if (text === '') continue;
    if (number === 1 && text.includes('\0'))
      throw new Error('it is not UTF-8 text; save it as UTF-8, and name a gzipped file .gz');
    // A value that is laid out over many lines opens with a bracket alone, whatever the file is called.
    if (number === 1 && (text === '[' || text === '{')) inLines = false;
    const entries = whole === '' ? parse(text, `${file}:${number}`) : undefined;
    inLines ||= entries !== undefined && !('error' in entries);
    if (inLines && entries)
      yield* 'error' in entries ? [{ where: `${file}:${number}`, problem: entries.error }] : entries;
    else whole += `${text}\n`;
    if (whole.length > MAX_CHARACTERS) throw new Error(TOO_LARGE);
  }
  if (whole === '') return;
  const entries = parse(whole, file);
  if ('error' in entries) throw new Error(entries.error);
  yield* entries;
}

async function* linesOf(file: string): AsyncGenerator<string> {
  if (/\.(zst|bz2|xz|zip)$/i.test(file)) throw new Error('only gzip is read, so unpack it first');
  const source: Readable = file === '-' ? process.stdin : createReadStream(file);
  const lines = split({ maxLength: MAX_CHARACTERS, readableHighWaterMark: 1 });
  // The last stream carries any error to its reader.
  pipeline([source, ...(/\.gz$/i.test(file) ? [createGunzip()] : []), lines], () => undefined);
  try {
    yield* lines as AsyncIterable<string>;
  } catch (error) {
    throw new Error(messageOf(error).replace('maximum buffer reached', 'a line is over the limit of 50 MB'), {
      cause: error,
    });
  }
}

function parse(text: string, where: string): Entry[] | { error: string } {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const cutShort = /^[[{]/.test(text) && !/[\]}]\s*$/.test(text.slice(-2));
    return {
      error: `it is not valid JSON (${cutShort ? 'it is cut short, and may still be being written' : messageOf(error)})`,
    };
  }
  const entry = (record: unknown, where: string): Entry =>
    isRecord(record) ? { where, record } : { where, problem: 'it is not an object' };
  if (!Array.isArray(value)) return [entry(value, where)];
  // A list holds the messages of one run, or else runs, or the lines of a session.
  const has = (field: string) => value.some((item) => isRecord(item) && field in item);
  return has('messages') || (!has('role') && ['type', 'resourceSpans', 'attributes'].some(has))
    ? value.map((record, at) => entry(record, `${where}[${at}]`))
    : [{ where, record: { messages: value } }];
}

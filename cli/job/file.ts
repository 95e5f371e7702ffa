// The file of a job: JSON Lines, a JSON list, or a table as spreadsheets save it.
import { createReadStream, statSync } from 'node:fs';
import { itemsOf, type GivenItem } from '../../src/client/job/rows';
import { MB } from '../../src/core/attachment';
import { messageOf, UsageError } from '../../src/core/errors';
import { MOST_JOB_BYTES } from '../../src/history/job-items';
import { jsonRows, withPlainKeys } from './json';
import { tableRows } from './table';

export interface ItemFile {
  items: GivenItem[];
  /** It is a table, so its vars are all text. */
  cells?: true;
  /** Keys of its JSON that mean nothing. */
  ignored: string[];
}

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

function textOf(bytes: Buffer, name: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(
      `Cannot read ${name}: it is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".`,
    );
  }
}

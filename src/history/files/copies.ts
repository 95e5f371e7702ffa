// The whole text of cut results, in the same chunks as attachments. A copy belongs to one run.
import { MAX_FILE_BYTES } from '../../core/files/attachments';
import { steadyText } from '../../core/guard/observation';
import { latestRulebook } from '../../core/rulebook';
import { copyId, idsIn, partsOfId } from '../../core/tools/paging';
import type { Store } from '../store';
import { chunksFor, readChunks, sha256, writeChunks } from './files';

export interface StoredText {
  /** The first 5 MB. */
  text: string;
  /** Of the whole. */
  length: number;
}

/** The id depends on the text alone, so a result that comes twice is stored once, and reads the same. */
export function packCopy(whole: string): StoredText & { id: string; data: Uint8Array } {
  const { read } = new TextEncoder().encodeInto(
    whole,
    new Uint8Array(Math.min(MAX_FILE_BYTES, whole.length * 3)),
  );
  const body = Buffer.from(whole.slice(0, read));
  // A slice would keep all of a far longer text in memory.
  const text = body.toString();
  const data = Buffer.concat([Buffer.from(`${whole.length}\n`), body]);
  const steady = sha256(Buffer.from(steadyText(latestRulebook().guard, text)));
  return { id: copyId(chunksFor(data.length), steady, sha256(data)), data, text, length: whole.length };
}

async function readBytes(store: Store, run: string, id: string): Promise<Buffer | undefined> {
  const parts = partsOfId(id);
  if (!parts) return undefined;
  const data = await readChunks(store, run, id, parts.chunks);
  return sha256(data).startsWith(parts.hash) ? data : undefined;
}

/** Undefined if this run has no such copy, or any of it is gone. */
export async function readCopy(store: Store, run: string, id: string): Promise<StoredText | undefined> {
  const data = await readBytes(store, run, id);
  if (!data) return undefined;
  const end = data.indexOf('\n');
  return { length: Number(data.toString('utf8', 0, end)), text: data.toString('utf8', end + 1) };
}

/** Gives a fork its own copy of each result that is named in what it inherits. */
export async function forkCopies(store: Store, inherited: unknown, from: string, to: string): Promise<void> {
  for (const id of idsIn(JSON.stringify(inherited))) {
    const data = await readBytes(store, from, id);
    if (data) await writeChunks(store, to, id, data);
  }
}

// The bytes of a run's attachments, which are kept in chunks.
import { createHash } from 'node:crypto';
import {
  attachmentsIn,
  MAX_FILE_BYTES,
  referenceOf,
  withAttachments,
  type Attachment,
  type Reference,
} from '../../core/files/attachments';
import { steadyText } from '../../core/guard/observation';
import { latestRulebook } from '../../core/rulebook';
import { copyId, idsIn, partsOfId } from '../../core/tools/paging';
import type { Message } from '../../core/transcript/messages';
import { findNewest } from '../journal/executions';
import type { Store } from '../store';
import { baseOf, eraseIfUnclaimed } from '../workspace/bases';
import { CHUNK_BYTES, chunkIds, chunksFor, readChunks, writeChunks } from './chunks';

export interface File {
  reference: Reference;
  data: Uint8Array;
}

export const sha256 = (data: Uint8Array): string => createHash('sha256').update(data).digest('hex');

export async function writeFiles(store: Store, run: string, files: File[]): Promise<void> {
  for (const { reference, data } of files) await writeChunks(store, run, reference.sha256, data);
}

/** As base64. Undefined if any of it is gone. */
export async function readFile(store: Store, run: string, reference: Reference): Promise<string | undefined> {
  // A reference in a workflow's own input is unchecked, so its size is bounded here.
  const count = chunksFor(Math.min(reference.bytes, MAX_FILE_BYTES));
  const data = await readChunks(store, run, reference.sha256, count);
  return sha256(data) === reference.sha256 ? data.toString('base64') : undefined;
}

/** By its hash alone. Undefined if this run has no such file, or any of it is gone. */
export async function findFile(store: Store, run: string, hash: string): Promise<Buffer | undefined> {
  const chunks = [];
  for (const id of chunkIds(run, hash, chunksFor(MAX_FILE_BYTES))) {
    const chunk = await store.getChunk(id);
    if (chunk) chunks.push(chunk);
    if (chunk?.length !== CHUNK_BYTES) break;
  }
  const data = Buffer.concat(chunks);
  return chunks.length > 0 && sha256(data) === hash ? data : undefined;
}

/**
 * Hands retention the files of runs that it has deleted, or that never began. Going by that, and not by a run's end,
 * covers a terminated run too, and leaves nothing for a resume to race with.
 */
export async function releaseFiles(store: Store): Promise<void> {
  const kept = new Map<string, boolean>();
  const bases = new Set<string>();
  for await (const { run, release } of store.oldChunks(store.clock.now())) {
    const base = baseOf(run);
    if (base) {
      bases.add(base);
      continue;
    }
    if (!kept.has(run)) kept.set(run, (await findNewest(store, run)) !== undefined);
    if (!kept.get(run)) await release();
  }
  for (const base of bases) await eraseIfUnclaimed(store, base);
}

const referencesIn = (messages: Message[]): Reference[] => {
  const all = attachmentsIn(messages).flatMap((attachment) => referenceOf(attachment) ?? []);
  return [...new Map(all.map((reference) => [reference.sha256, reference])).values()];
};

/** A file belongs to one run, so a fork needs its own. One that is gone is left for the fork to find missing. */
export async function copyFiles(store: Store, messages: Message[], from: string, to: string): Promise<void> {
  for (const reference of referencesIn(messages)) {
    const data = await readFile(store, from, reference);
    if (data !== undefined) await writeFiles(store, to, [{ reference, data: Buffer.from(data, 'base64') }]);
  }
}

/** A run's messages with the bytes of their attachments. */
export async function withFiles(store: Store, run: string, messages: Message[]): Promise<Message[]> {
  const files = new Map<string, string | undefined>();
  for (const reference of referencesIn(messages))
    files.set(reference.sha256, await readFile(store, run, reference));
  return withData(messages, files);
}

/** Messages as the API takes them, given each file's base64 by its hash. A note stands for one that is missing. */
export function withData(messages: Message[], files: Map<string, string | undefined>): Message[] {
  return withAttachments(messages, (attachment) => {
    const reference = referenceOf(attachment);
    if (!reference) return attachment;
    const data = files.get(reference.sha256);
    if (data === undefined) return { type: 'text', text: '[An attachment that Temporal no longer has.]' };
    return { ...attachment, source: { type: 'base64', media_type: reference.mediaType, data } } as Attachment;
  });
}

// The whole text of cut results, in the same chunks as attachments. A copy belongs to one run.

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

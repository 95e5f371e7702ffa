// Bytes that belong to a run. Each chunk is the input of a workflow that no worker ever takes: starting it is atomic
// and happens once, and Temporal's retention leaves it alone for as long as it is open.
import { MB } from '../../core/files/attachments';
import { hash } from '../../core/ids';
import type { Store } from '../store';

/** A payload holds 2 MiB, and a codec may add a third. */
export const CHUNK_BYTES = 1.25 * MB;

export const chunksFor = (bytes: number): number => Math.ceil(bytes / CHUNK_BYTES);

/** No run's id holds a `#`. */
export const chunkIds = (run: string, name: string, length: number): string[] =>
  Array.from({ length }, (_, at) => `loopfuse-file#${hash(`${run} ${name}`, 40)}#${at + 1}`);

/** A chunk that exists is left as it is, so `name` must follow from the bytes unless they fit in one. */
export async function writeChunks(store: Store, run: string, name: string, data: Uint8Array): Promise<void> {
  await Promise.all(
    chunkIds(run, name, chunksFor(data.length)).map((id, at) =>
      store.putChunk(id, run, data.subarray(at * CHUNK_BYTES, (at + 1) * CHUNK_BYTES)),
    ),
  );
}

/** Those that are gone are left out. */
export async function readChunks(store: Store, run: string, name: string, count: number): Promise<Buffer> {
  const chunks = await Promise.all(chunkIds(run, name, count).map((id) => store.getChunk(id)));
  return Buffer.concat(chunks.filter((chunk) => chunk !== undefined));
}

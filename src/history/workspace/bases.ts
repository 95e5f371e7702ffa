// The files that workspaces begin with, stored once for all of them. No run owns a base. Each that uses one owns a
// claim on it, which `delete` and retention remove like any other chunk, and a base with no claim is erased.
import { randomUUID } from 'node:crypto';
import { open } from 'node:fs/promises';
import { sleep } from '../../clock';
import { UsageError } from '../../core/errors';
import { hash } from '../../core/ids';
import type { Execution } from '../../core/run/input';
import type { Base } from '../../core/workspace/snapshot';
import { CHUNK_BYTES, chunksFor } from '../files/chunks';
import { eachAtOnce } from '../job/jobs';
import type { Store } from '../store';

/** No run's id holds a `#`. */
const [PART, CLAIM] = ['loopfuse-base#', 'loopfuse-claim#'];
const KINDS = ['pack', 'idx'] as const;
/** Time for Temporal's index to show a claim. */
const INDEX_LAG_MS = 5000;

const keyOf = (tree: string) => hash(tree, 40);
const labelId = (key: string) => `${PART}${key}#label`;

const partsOf = ({ tree, copy, bytes }: Base, kind: (typeof KINDS)[number]) =>
  Array.from({ length: chunksFor(bytes[kind]) }, (_, at) => ({
    id: `${PART}${keyOf(tree)}#${copy}.${kind}.${at + 1}`,
    position: at * CHUNK_BYTES,
  }));

/** The key of the base that a chunk was put for, if it was not put for a run. */
export const baseOf = (owner: string): string | undefined =>
  owner.startsWith(PART) ? owner.slice(PART.length) : undefined;

/** The key of the base that this chunk is a claim on. */
export const claimedBy = (chunkId: string): string | undefined =>
  chunkId.startsWith(CLAIM) ? chunkId.split('#')[1] : undefined;

export const claimBase = (store: Store, run: string, tree: string): Promise<void> =>
  store.putChunk(`${CLAIM}${keyOf(tree)}#${hash(run, 32)}`, run, Buffer.from(tree));

/** Claim it first. One that was stored through another payload codec is not found. */
export async function findBase(store: Store, tree: string): Promise<Base | undefined> {
  return store
    .getChunk(labelId(keyOf(tree)))
    .then((label) => label && (JSON.parse(Buffer.from(label).toString()) as Base))
    .catch(() => undefined);
}

/** Stores `PATH.pack` and `PATH.idx`. The label is written last, so a copy that was interrupted is never found. */
export async function writeBase(store: Store, tree: string, path: string): Promise<Base> {
  const base = { tree, copy: hash(randomUUID()), bytes: { pack: 0, idx: 0 } };
  const owner = `${PART}${keyOf(tree)}`;
  for (const kind of KINDS) {
    const file = await open(`${path}.${kind}`);
    base.bytes[kind] = (await file.stat()).size;
    await eachAtOnce(partsOf(base, kind), async ({ id, position }) => {
      const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(CHUNK_BYTES), position });
      await store.putChunk(id, owner, buffer.subarray(0, bytesRead));
    }).finally(() => file.close());
  }
  await store.putChunk(labelId(keyOf(tree)), owner, Buffer.from(JSON.stringify(base)));
  return base;
}

/** Writes it into a folder, as git keeps a pack. */
export async function readBase(store: Store, base: Base, folder: string): Promise<void> {
  for (const kind of KINDS) {
    const file = await open(`${folder}/pack-base.${kind}`, 'w');
    await eachAtOnce(partsOf(base, kind), async ({ id, position }) => {
      const data = await store.getChunk(id);
      if (!data) throw new UsageError('Temporal no longer has the files that the workspace began with.');
      await file.write(data, 0, data.length, position);
    }).finally(() => file.close());
  }
}

/**
 * A run may be claiming it at this moment. So the label goes first: whoever found it had made a claim by then, which
 * the second look shows, and whoever comes later stores another copy.
 */
export async function eraseIfUnclaimed(store: Store, key: string): Promise<void> {
  const isClaimed = async () => (await named(store, `${CLAIM}${key}#`, 1)).length > 0;
  if (await isClaimed()) return;
  const parts = await named(store, `${PART}${key}#`);
  const label = parts.find(({ workflowId }) => workflowId === labelId(key));
  if (label) await store.erase(label);
  await sleep(store.clock, INDEX_LAG_MS);
  if (label && (await store.describe(label.workflowId, label.runId))) await sleep(store.clock, INDEX_LAG_MS);
  if (await isClaimed()) return;
  await eachAtOnce(
    parts.filter((part) => part !== label),
    (part) => store.erase(part),
  );
}

async function named(store: Store, prefix: string, most = Infinity): Promise<Execution[]> {
  const found = [];
  for await (const chunk of store.chunksNamed(prefix)) if (found.push(chunk) >= most) break;
  return found;
}

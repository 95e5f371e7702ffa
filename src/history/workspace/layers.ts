// What each call added to a workspace: a git pack of the contents that were new, in chunks that its run owns. A layer
// is named by its hash, so a worker that was given up can store one but never replace one.
import { createHash, randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { UsageError } from '../../core/errors';
import type { Snapshot } from '../../core/workspace/snapshot';
import { chunksFor, readChunks, writeChunks } from '../files/chunks';
import { sha256 } from '../files/files';
import type { Store } from '../store';
import { claimBase } from './bases';
import type { RawPath } from './repository';

/** Chunks keep this shape for good. */
interface Header {
  /** The names of the layers just before it, oldest first. */
  before: string[];
  /** All that the workspace has. A git tree cannot hold one. */
  emptyFolders: RawPath[];
}

export interface Layer extends Header {
  name: string;
  pack: Buffer;
  data: Buffer;
}

/** A long chain is read this many at a time. */
const MOST_NAMED = 16;

const nameOf = (data: Buffer) => `${sha256(data).slice(0, 32)}.${chunksFor(data.length)}`;

export function packLayer(pack: Buffer, { before, emptyFolders }: Header): Layer {
  const header = { before: before.slice(-MOST_NAMED), emptyFolders };
  const zipped = gzipSync(JSON.stringify(header));
  const data = Buffer.concat([Buffer.from(`${zipped.length}\n`), zipped, pack]);
  return { ...header, name: nameOf(data), pack, data };
}

export const writeLayer = (store: Store, run: string, { name, data }: Layer): Promise<void> =>
  writeChunks(store, run, `layer ${name}`, data);

async function readLayer(store: Store, run: string, name: string): Promise<Layer> {
  const data = await readChunks(store, run, `layer ${name}`, Number(name.split('.')[1]));
  if (nameOf(data) !== name) throw new UsageError(`Temporal no longer has a part of the files of "${run}".`);
  const start = data.indexOf('\n') + 1;
  const end = start + Number(data.toString('latin1', 0, start));
  const header = JSON.parse(gunzipSync(data.subarray(start, end)).toString()) as Header;
  return { ...header, name, pack: data.subarray(end), data };
}

/** Oldest first. With `after`, only those that follow that layer, if it is among them. */
export async function readLayers(store: Store, { run, layer }: Snapshot, after?: string): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (let names = layer ? [layer] : []; names.length > 0; names = layers[0]!.before) {
    const wanted = names.slice(names.indexOf(after!) + 1);
    layers.unshift(...(await Promise.all(wanted.map((name) => readLayer(store, run, name)))));
    if (wanted.length < names.length) break;
  }
  return layers;
}

const [PACK_HEAD, PACK_TAIL] = [12, 20];

/** One pack of all their objects, so that a thousand layers take one run of git. */
export function joinPacks(layers: Layer[]): Buffer {
  const head = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
  const objects = layers.reduce((sum, { pack }) => sum + pack.readUInt32BE(8), 0);
  head.writeUInt32BE(objects, 8);
  const parts = [head, ...layers.map(({ pack }) => pack.subarray(PACK_HEAD, -PACK_TAIL))];
  return Buffer.concat([
    ...parts,
    parts.reduce((sum, part) => sum.update(part), createHash('sha1')).digest(),
  ]);
}

/** A fork outlasts its source, so it owns a copy of the layers. */
export async function forkFiles(store: Store, files: Snapshot, run: string): Promise<Snapshot> {
  if (files.base) await claimBase(store, run, files.base.tree);
  for (const layer of await readLayers(store, files)) await writeLayer(store, run, layer);
  return { ...files, run, id: randomUUID().slice(0, 8) };
}

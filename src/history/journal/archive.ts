// Retention deletes each execution that a conversation has left behind, so their entries are also kept in chunks that
// belong to the conversation, as its files do. A journal reads those once Temporal no longer has the execution.
import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { runOf } from '../../core/ids';
import type { Execution } from '../../core/run/input';
import { chunksFor, readChunks, writeChunks } from '../files/chunks';
import type { Store } from '../store';
import type { Entries, Entry, FollowOptions, Lazy } from './entries';

/** Of JSON, before it is compressed. A reader who wants only the end of a journal unpacks one part. */
const PART_CHARACTERS = 1024 * 1024;

/**
 * A copy is made just before a rollover, or after an execution has closed. The second kind has the last word, since a
 * cancel or a termination can come in place of the rollover.
 */
const COPIES = ['closed', 'rollover'] as const;
export type Copy = (typeof COPIES)[number];

interface Part {
  name: string;
  chunks: number;
}

/** An entry with its payloads in place of the functions that decode them. Archives keep this shape for good. */
type Stored = Pick<Entry, 'kind' | 'at' | 'time'> & {
  input?: unknown;
  output?: unknown;
  fields?: Record<string, unknown>;
  failure?: { message: string; report: unknown };
};

async function stored(entry: Entry, activityIds: Map<number, string>): Promise<Stored> {
  switch (entry.kind) {
    case 'result':
      return { ...entry, output: await entry.output(activityIds.get(entry.key)!) };
    case 'memo': {
      const fields = Object.entries(entry.fields).map(
        async ([name, read]) => [name, await read?.()] as const,
      );
      return { ...entry, fields: Object.fromEntries(await Promise.all(fields)) };
    }
    case 'end':
      return {
        ...entry,
        failure: entry.failure && { ...entry.failure, report: await entry.failure.report() },
      };
    default:
      if (entry.kind === 'activity') activityIds.set(entry.key, entry.activityId);
      return { ...entry, input: await entry.input() };
  }
}

function revived({ input, output, fields = {}, failure, ...rest }: Stored): Entry {
  const lazy =
    (value: unknown): Lazy =>
    () =>
      Promise.resolve(value);
  return {
    ...rest,
    input: lazy(input),
    output: lazy(output),
    fields: Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, lazy(value)])),
    failure: failure && { ...failure, report: lazy(failure.report) },
  } as Entry;
}

const indexName = ({ runId }: Execution, copy: Copy) => `journal ${runId} ${copy}`;

export async function readIndex(store: Store, execution: Execution, copy: Copy): Promise<Part[] | undefined> {
  const data = await readChunks(store, runOf(execution.workflowId), indexName(execution, copy), 1);
  return data.length > 0 ? (JSON.parse(data.toString()) as Part[]) : undefined;
}

/** The index is written last, so a copy that was interrupted is none, and can be made again. */
export async function writeArchive(store: Store, execution: Execution, copy: Copy): Promise<void> {
  const run = runOf(execution.workflowId);
  const parts: Part[] = [];
  const activityIds = new Map<number, string>();
  let text = '';
  async function writePart() {
    const data = gzipSync(text);
    const name = `journal ${createHash('sha256').update(data).digest('hex')}`;
    await writeChunks(store, run, name, data);
    parts.push({ name, chunks: chunksFor(data.length) });
    text = '';
  }
  for await (const entry of store.entries(execution).forwards()) {
    if (text.length >= PART_CHARACTERS) await writePart();
    text += `${JSON.stringify(await stored(entry, activityIds))}\n`;
  }
  await writePart();
  await writeChunks(store, run, indexName(execution, copy), Buffer.from(JSON.stringify(parts)));
}

/** An execution's entries: from Temporal for as long as it has them, even if that ends in the middle of a read. */
export class LastingEntries implements Entries {
  /** The latest that was read. A reader often looks at the start of a journal, and then reads all of it. */
  private unpacked?: { name: string; entries: Entry[] };
  private parts?: Part[];

  constructor(
    private readonly store: Store,
    private readonly execution: Execution,
  ) {}

  forwards(options?: FollowOptions): AsyncIterable<Entry> {
    return this.read((entries) => entries.forwards(options), 1);
  }

  backwards(): AsyncIterable<Entry> {
    return this.read((entries) => entries.backwards(), -1);
  }

  private async *read(live: (entries: Entries) => AsyncIterable<Entry>, step: 1 | -1): AsyncGenerator<Entry> {
    const { store, execution } = this;
    let reached = -Infinity;
    try {
      for await (const entry of this.parts ? [] : live(store.entries(execution))) {
        reached = entry.at * step;
        yield entry;
      }
      if (reached > -Infinity || !this.parts) return;
    } catch (error) {
      if (!store.isGone(error)) throw error;
      this.parts = (await Promise.all(COPIES.map((copy) => readIndex(store, execution, copy)))).find(Boolean);
      if (!this.parts) throw error;
    }
    const inOrder = <T>(items: T[]) => (step === 1 ? items : items.toReversed());
    for (const part of inOrder(this.parts))
      yield* inOrder(await this.unpack(part)).filter(({ at }) => at * step > reached);
  }

  private async unpack({ name, chunks }: Part): Promise<Entry[]> {
    if (this.unpacked?.name === name) return this.unpacked.entries;
    const run = runOf(this.execution.workflowId);
    const data = await readChunks(this.store, run, name, chunks);
    if (data.length === 0) throw new Error(`Temporal no longer has a part of the archive of "${run}".`);
    const lines = gunzipSync(data).toString().trimEnd().split('\n');
    this.unpacked = { name, entries: lines.map((line) => revived(JSON.parse(line) as Stored)) };
    return this.unpacked.entries;
  }
}

// A worker's scratch folders. All of them are caches, which may be gone at any time.
import { execFile } from 'node:child_process';
import { lstat, mkdtemp, readdir, realpath, rm, utimes } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pLimit from 'p-limit';

const PREFIX = 'loopfuse-workspace-';
/** A run may have moved to another worker, or been deleted, which this one is never told. */
const IDLE_MS = 30 * 60_000;
const TOUCH_MS = 60_000;
/** A folder that nobody has touched for this long was left by a worker that died. */
const ABANDONED_MS = 10 * TOUCH_MS;

/** A command may take away its own right to read or to delete. Links inside are not followed. */
export async function reclaim(path: string): Promise<void> {
  await promisify(execFile)('chmod', ['-R', 'u+rwX', path]).catch(() => undefined);
}

async function remove(path: string): Promise<void> {
  const attempt = () => rm(path, { recursive: true, force: true });
  await attempt()
    .catch(() => reclaim(path).then(attempt))
    .catch(() => undefined);
}

/** A folder, and what its user remembers of it. */
export interface Shelf<Kept> {
  kept?: Kept;
  /** Forgets `kept`, and gives a new, empty folder in place of the last. */
  renew(): Promise<string>;
}

interface Entry<Kept> extends Shelf<Kept> {
  dir?: string;
  queue: ReturnType<typeof pLimit>;
  usedAt: number;
}

export class Disk<Kept> {
  private readonly entries = new Map<string, Entry<Kept>>();
  private readonly removals = new Set<Promise<void>>();
  private timer?: NodeJS.Timeout;

  /** One user at a time for each key. */
  use<T>(key: string, work: (shelf: Shelf<Kept>) => Promise<T>): Promise<T> {
    if (!this.timer) {
      this.timer = setInterval(() => void this.tend(), TOUCH_MS).unref();
      this.later(removeAbandoned());
    }
    const entry: Entry<Kept> = this.entries.get(key) ?? {
      queue: pLimit(1),
      usedAt: Date.now(),
      renew: async () => {
        this.empty(entry);
        return (entry.dir = await realpath(await mkdtemp(join(tmpdir(), PREFIX))));
      },
    };
    this.entries.set(key, entry);
    return entry.queue(() => work(entry).finally(() => (entry.usedAt = Date.now())));
  }

  /** Removes a folder once its users are done. */
  drop(key: string): void {
    const entry = this.entries.get(key);
    this.entries.delete(key);
    if (entry) this.later(entry.queue(() => this.empty(entry)));
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    this.timer = undefined;
    for (const key of [...this.entries.keys()]) this.drop(key);
    while (this.removals.size > 0) await Promise.all(this.removals);
  }

  private empty(entry: Entry<Kept>): void {
    if (entry.dir) this.later(remove(entry.dir));
    entry.dir = entry.kept = undefined;
  }

  private later(work: Promise<void>): void {
    const removal = work.catch(() => undefined).finally(() => this.removals.delete(removal));
    this.removals.add(removal);
  }

  private async tend(): Promise<void> {
    const now = new Date();
    for (const [key, { dir, queue, usedAt }] of this.entries) {
      if (queue.activeCount === 0 && now.getTime() - usedAt > IDLE_MS) this.drop(key);
      else if (dir) await utimes(dir, now, now).catch(() => undefined);
    }
    this.later(removeAbandoned());
  }
}

async function removeAbandoned(): Promise<void> {
  for (const name of (await readdir(tmpdir())).filter((each) => each.startsWith(PREFIX))) {
    const path = join(tmpdir(), name);
    const found = await lstat(path).catch(() => undefined);
    const isOurs = found?.isDirectory() && found.uid === process.getuid?.();
    if (isOurs && Date.now() - found!.mtimeMs > ABANDONED_MS) await remove(path);
  }
}

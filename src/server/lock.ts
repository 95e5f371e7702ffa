import { lstatSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { lock } from 'proper-lockfile';
import { messageOf, UsageError } from '../core/errors';

/** Another process may be installing the server. */
const PATIENCE_MS = 600_000;

/** Runs `work` while no other process does. The lock of a process that died is taken over after 10 s. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const release = await acquire(path);
  try {
    return await work();
  } finally {
    await release();
  }
}

/** The library's own retries would wait out a full disk too, in silence. */
async function acquire(path: string): Promise<() => Promise<void>> {
  // A lock is a folder, so a file in its place is held by nobody and could never be taken over.
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile()) rmSync(path, { force: true });
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(200)) {
    try {
      return await lock(path, { lockfilePath: path, realpath: false });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ELOCKED' && Date.now() < end) continue;
      throw new UsageError(`Cannot take the lock ${path} (${messageOf(error)}): mend that, and try again.`);
    }
  }
}

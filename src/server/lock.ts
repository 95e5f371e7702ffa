import { lock } from 'proper-lockfile';

/** Runs `work` while no other process does. The lock of a process that died is taken over after 10 s. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const retries = { retries: 3000, factor: 1, minTimeout: 200 };
  const release = await lock(path, { lockfilePath: path, realpath: false, retries });
  try {
    return await work();
  } finally {
    await release();
  }
}

// The kernel's limits on processes do not bind root, and those on memory and disk need privileges that a worker lacks.
// So a running command is measured, and may pass a limit for a moment before it is stopped.
import { readdirSync, readFileSync, type Stats } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { readdirp } from 'readdirp';
import type { Exceeded, Limits } from './settings';

const EVERY_MS = 100;

interface Watched {
  root: string;
  limits: Limits;
  /** The sandbox's first process, once it is known. */
  pid: () => number | undefined;
  stop: (limit: Exceeded) => void;
  ended: AbortSignal;
}

export function watch({ root, limits, pid, stop, ended }: Watched): void {
  const repeat = async (check: () => Exceeded | undefined | Promise<Exceeded | undefined>) => {
    while (await sleep(EVERY_MS, true, { signal: ended }).catch(() => false)) {
      // What is being measured may vanish at any time.
      const exceeded = await Promise.resolve()
        .then(check)
        .catch(() => undefined);
      if (exceeded && !ended.aborted) return stop(exceeded);
    }
  };
  void repeat(() => checkProcesses(pid(), limits));
  void repeat(diskCheck(root, limits.diskBytes, ended));
}

function checkProcesses(first: number | undefined, limits: Limits): Exceeded | undefined {
  // Until bubblewrap has become the shell, its /proc is still the machine's.
  if (!first || readFileSync(`/proc/${first}/comm`, 'utf8') === 'bwrap\n') return undefined;
  const proc = `/proc/${first}/root/proc`;
  const pids = readdirSync(proc).filter((name) => /^\d+$/.test(name));
  if (pids.length > limits.processes) return 'processes';
  const bytes = pids.reduce((sum, pid) => sum + memoryOf(`${proc}/${pid}/status`), 0);
  return bytes > limits.memoryBytes ? 'memory' : undefined;
}

function memoryOf(status: string): number {
  try {
    const sizes = readFileSync(status, 'utf8').matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm);
    return [...sizes].reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
  } catch {
    return 0;
  }
}

/** Free space is cheap to ask for, but others use the disk too. So it only says when to count the command's own files. */
function diskCheck(root: string, mostBytes: number, ended: AbortSignal) {
  const freeBytes = () => statfs(root).then(({ bavail, bsize }) => bavail * bsize);
  // A file's clock is coarser than this one.
  const began = Date.now() - 20;
  const atStart = freeBytes().catch(() => Infinity);
  let highest = 0;
  return async (): Promise<Exceeded | undefined> => {
    const limit = Math.min(mostBytes, (await atStart) / 2);
    const free = await freeBytes();
    highest = Math.max(highest || (await atStart), free);
    if (highest - free < limit / 4) return undefined;
    highest = free;
    let written = 0;
    for await (const entry of readdirp(root, { alwaysStat: true, lstat: true, type: 'all' })) {
      const { ctimeMs, blocks } = (entry as { stats: Stats }).stats;
      if (ctimeMs >= began) written += blocks * 512;
      if (written > limit) return 'disk';
      if (ended.aborted) break;
    }
    return undefined;
  };
}

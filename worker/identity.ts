// A name for a worker from which another on the same machine can prove that it has died.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

const FORM = /^(\d+)@.*#([\da-f]{16})\.(\d+)$/;

/** Temporal's own `PID@HOST`, then the process table and the start time. Undefined without Linux's `/proc`. */
export function ownIdentity(): string | undefined {
  const [table, self] = [processTable(), statusOf(process.pid)];
  return table && self && `${process.pid}@${hostname()}#${table}.${self.startedAt}`;
}

/** False whenever there is doubt. A stopped process is alive, since it may go on. */
export function isProvablyDead(identity: string | null | undefined): boolean {
  const [, pid, table, startedAt] = FORM.exec(identity ?? '') ?? [];
  if (!table || table !== processTable()) return false;
  const status = statusOf(Number(pid));
  if (!status) return isUnused(Number(pid));
  return status.isZombie || status.startedAt !== startedAt;
}

/** Equal for two processes only if a pid and a start time mean the same to both. */
function processTable(): string | undefined {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    // A sandbox can show the /proc of another pid namespace.
    if (!boot || readlinkSync('/proc/self') !== String(process.pid)) return undefined;
    const clock = existsSync('/proc/self/ns/time') ? readlinkSync('/proc/self/ns/time') : '';
    const parts = [hostname(), boot, readlinkSync('/proc/self/ns/pid'), clock];
    return createHash('sha256').update(parts.join('\n')).digest('hex').slice(0, 16);
  } catch {
    return undefined;
  }
}

function statusOf(pid: number): { isZombie: boolean; startedAt: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The command's name comes before these, and may hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [state, startedAt] = [fields[0], fields[19]];
    return startedAt ? { isZombie: state === 'Z', startedAt } : undefined;
  } catch {
    return undefined;
  }
}

/** `/proc` can hide another user's process, which a signal of 0 still finds. */
function isUnused(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

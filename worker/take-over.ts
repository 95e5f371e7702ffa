// Frees the runs of a worker that is known to be dead, which would otherwise wait for Temporal's timeouts.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import type { WorkflowService } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { quoted } from '../src/client/temporal/visibility';
import { POOL_QUEUE } from '../src/core/budget/pool';
import { SEARCH_ATTRIBUTES } from '../src/core/run/display';
import { DEAD_WORKER_FAILURE } from '../src/core/run/protocol';

type Execution = temporal.api.common.v1.IWorkflowExecution;

/** Temporal's `PendingActivityState`. */
const SCHEDULED = 1;
const RUNS_AT_ONCE = 20;

const STATUS = SEARCH_ATTRIBUTES.status.name;
/** A conversation stays open between messages, with no call to free, and there may be very many. */
const NOT_IDLE = `(${STATUS} != 'answered' OR ${STATUS} IS NULL)`;

/** Where no dead worker is listed, this costs one request for each queue. */
export async function takeOver(service: WorkflowService, namespace: string, queues: string[]): Promise<void> {
  const bereft: string[] = [];
  for (const name of queues) {
    const { pollers } = await service.describeTaskQueue({ namespace, taskQueue: { name } });
    if (pollers.some(({ identity }) => isProvablyDead(identity))) bereft.push(name);
  }
  if (bereft.length === 0) return;

  // The dead worker may have served the pools of its runs too.
  const open = `ExecutionStatus = 'Running' AND TaskQueue IN (${[...bereft, POOL_QUEUE].map(quoted).join(', ')})`;
  // A namespace that lacks the attribute refuses the query.
  const query = await service
    .countWorkflowExecutions({ namespace, query: `WorkflowId = '' AND ${NOT_IDLE}` })
    .then(
      () => `${open} AND ${NOT_IDLE}`,
      () => open,
    );
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await service.listWorkflowExecutions({ namespace, query, pageSize: 200, nextPageToken });
    while (page.executions.length > 0) {
      const some = page.executions.splice(0, RUNS_AT_ONCE);
      // One may have ended meanwhile, or have been freed by another worker.
      await Promise.allSettled(some.map(({ execution }) => free(service, namespace, execution!)));
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

async function free(service: WorkflowService, namespace: string, execution: Execution): Promise<void> {
  const { pendingActivities } = await service.describeWorkflowExecution({ namespace, execution });
  const started = pendingActivities.filter(({ state }) => Number(state) !== SCHEDULED);
  const orphans = started.filter(({ lastWorkerIdentity }) => isProvablyDead(lastWorkerIdentity));
  // A live worker has this run, and would have to replay it.
  if (started.length > 0 && orphans.length === 0) return;

  // This comes first, or the news of the failure would be queued for the dead worker.
  await service.resetStickyTaskQueue({ namespace, execution });
  // An id names an activity and not an attempt. So one that Temporal retries could by now be on a live worker.
  const failures = orphans
    .filter(({ maximumAttempts }) => maximumAttempts === 1)
    .map(({ activityId, heartbeatDetails }) =>
      service.respondActivityTaskFailedById({
        namespace,
        ...execution,
        activityId,
        failure: {
          message: 'its process has died',
          // The details stay encoded as they are, whatever the codec.
          applicationFailureInfo: { type: DEAD_WORKER_FAILURE, details: heartbeatDetails },
        },
      }),
    );
  await Promise.all(failures);
}

// A name for a worker from which another on the same machine can prove that it has died.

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

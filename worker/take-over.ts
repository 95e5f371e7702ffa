// Frees the runs of a worker that is known to be dead, which would otherwise wait for Temporal's timeouts.
import type { WorkflowService } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { quoted } from '../src/client/temporal/visibility';
import { POOL_QUEUE } from '../src/core/budget/pool';
import { SEARCH_ATTRIBUTES } from '../src/core/run/display';
import { DEAD_WORKER_FAILURE } from '../src/core/run/protocol';
import { isProvablyDead } from './identity';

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

import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import { privateQueue } from '../../core/ids';

const SCHEDULED = 1;
/** A live worker renews its poll every minute, and Temporal lists a dead one for five. */
const POLL_MS = 70_000;
const PICK_UP_MS = 15_000;

/** Says so when a run has a task ready and no worker takes it. */
export async function missingWorker(
  client: Client,
  run: WorkflowExecutionDescription,
  agent: string,
): Promise<string | undefined> {
  const { pendingWorkflowTask: task, pendingActivities } = run.raw;
  const readySince = [
    ...(task && Number(task.state) === SCHEDULED ? [task.originalScheduledTime ?? task.scheduledTime] : []),
    ...(pendingActivities ?? [])
      .filter(({ state }) => Number(state) === SCHEDULED)
      .map((activity) => activity.scheduledTime),
  ].map((time) => optionalTsToMs(time) ?? Date.now());
  if (readySince.length === 0) return undefined;

  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name: run.taskQueue },
  });
  const polled = pollers.some(
    ({ lastAccessTime }) => Date.now() - (optionalTsToMs(lastAccessTime) ?? 0) < POLL_MS,
  );
  if (polled && Date.now() - Math.min(...readySince) < PICK_UP_MS) return undefined;

  // A subagent shares the queue of the run at the top.
  const [, top] = run.taskQueue.split(privateQueue(''));
  const cancelling = run.raw.workflowExtendedInfo?.cancelRequested
    ? 'The run will be cancelled once a worker picks it up. '
    : '';
  const command = run.memo?.conversation ? 'chat' : 'run';
  if (top)
    return `${cancelling}No worker is serving this run. Repeat its loopfuse ${command} command with --id ${top}`;
  const problem = polled
    ? `The workers for agent "${agent}" are stopped or busy.`
    : `No worker is serving agent "${agent}".`;
  return `${cancelling}${problem} Start one with createWorker(), or with: loopfuse worker --agent FILE`;
}

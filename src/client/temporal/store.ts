import {
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
  type Client,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import { realClock, sleep } from '../../clock';
import { POOL_QUEUE, POOL_SIGNALS, POOL_WORKFLOW_TYPE } from '../../core/budget/pool';
import { causesOf } from '../../core/errors';
import { JOB_WORKFLOW_TYPE, privateQueue, WORKFLOW_TYPE } from '../../core/ids';
import { jobStartOptions } from '../../core/job/report';
import { startOptions } from '../../core/run/display';
import { FORMAT_PATCH } from '../../core/run/format';
import { isForked, labelsOf } from '../../core/run/input';
import { activityName } from '../../core/run/protocol';
import { TemporalEntries } from '../../history/journal/temporal';
import type { Described, ExecutionStatus, Store } from '../../history/store';
import { makeSearchable } from '../../server/search-attributes';
import { chunksNamed, chunksNear, getChunk, oldChunks, putChunk } from './chunks';
import { search, startIndexed } from './visibility';

const PATCHES = { name: 'TemporalChangeVersion', type: 'KEYWORD_LIST' } as const;
const GRPC_NOT_FOUND = 5;
const GRPC_UNAVAILABLE = 14;

const isGone = (error: unknown) =>
  error instanceof WorkflowNotFoundError ||
  (isGrpcServiceError(error) && Number(error.code) === GRPC_NOT_FOUND);

/** For `catch`: turns "not found" into undefined. */
function absent(error: unknown): undefined {
  if (isGone(error)) return undefined;
  throw error;
}

/** For `catch`: turns "already started" into false. */
function taken(error: unknown): false {
  if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
  throw error;
}

export function temporalStore(client: Client): Store {
  return {
    namespace: client.options.namespace,
    clock: realClock,
    isGone,
    describe: (workflowId, executionId) => describe(client, workflowId, executionId).catch(absent),
    entries: (execution) => new TemporalEntries(client, execution),
    search: (filter) => search(client, filter),
    retentionMs: () => retentionMs(client),
    hasBacklog: (taskQueue) => hasBacklog(client, taskQueue),
    makeSearchable: () => makeSearchable(client),
    closed: (workflowId, signal) => closed(client, workflowId, signal),
    putChunk: (id, run, data) => putChunk(client, id, run, data),
    getChunk: (id) => getChunk(client, id).catch(absent),
    oldChunks: (now) => oldChunks(client, now),
    chunksNear: (run) => chunksNear(client, run),
    chunksNamed: (prefix) => chunksNamed(client, prefix),

    start: (workflowId, taskQueue, input, task) =>
      startIndexed(
        client,
        WORKFLOW_TYPE,
        { workflowId, taskQueue, args: [input], ...startOptions(input, task) },
        { labels: labelsOf(input), forkOf: isForked(input) ? input.fork.of.id : undefined },
      ).then(() => true, taken),
    startJob: (workflowId, taskQueue, input) =>
      startIndexed(
        client,
        JOB_WORKFLOW_TYPE,
        { workflowId, taskQueue, args: [input], ...jobStartOptions(input.state.plan) },
        input.state.plan,
      ).then(() => true, taken),
    signal: async (workflowId, name, input) =>
      (await client.workflow
        .getHandle(workflowId)
        .signal(name, input)
        .then(() => true, absent)) ?? false,
    async cancel(workflowId) {
      await client.workflow.getHandle(workflowId).cancel().catch(absent);
    },
    async terminate(workflowId, why) {
      await client.workflow.getHandle(workflowId).terminate(why).catch(absent);
    },
    async erase({ workflowId, runId }) {
      const request = { namespace: client.options.namespace, workflowExecution: { workflowId, runId } };
      await client.workflowService.deleteWorkflowExecution(request).catch(absent);
    },
    async setPool(workflowId, settings) {
      await client.workflow.signalWithStart(POOL_WORKFLOW_TYPE, {
        workflowId,
        taskQueue: POOL_QUEUE,
        signal: POOL_SIGNALS.set,
        signalArgs: [settings],
      });
    },
  };
}

async function describe(client: Client, workflowId: string, executionId?: string): Promise<Described> {
  const description = await client.workflow.getHandle(workflowId, executionId).describe();
  const { runId, type, status, taskQueue, startTime, closeTime, memo = {}, raw } = description;
  return {
    workflowId,
    runId,
    type,
    taskQueue,
    startTime,
    closeTime,
    memo,
    length: description.historyLength,
    cancelRequested: raw.workflowExtendedInfo?.cancelRequested === true,
    isThisFormat: description.typedSearchAttributes.get(PATCHES)?.includes(FORMAT_PATCH) ?? false,
    hasNews: Boolean(raw.pendingWorkflowTask),
    status: status.name as ExecutionStatus,
    missingWorker: (agent) => missingWorker(client, description, agent),
    beats: () =>
      (raw.pendingActivities ?? []).map(({ activityId, activityType: type, heartbeatDetails }) => ({
        activityId: String(activityId),
        name: activityName(String(type?.name)),
        details: () => new TemporalEntries(client, description).decode(heartbeatDetails, String(activityId)),
      })),
  };
}

/** Outlasts a restart of the server, as the run does. */
async function closed(client: Client, workflowId: string, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      await client.withAbortSignal(signal, () => client.workflow.getHandle(workflowId).result());
      return;
    } catch (error) {
      if (error instanceof WorkflowFailedError || signal.aborted) return;
      if (!causesOf(error).some(({ code }) => code === GRPC_UNAVAILABLE)) throw error;
      await sleep(realClock, 1000, signal);
    }
  }
}

export async function retentionMs(client: Client): Promise<number> {
  const { config } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  return optionalTsToMs(config?.workflowExecutionRetentionTtl) ?? 0;
}

async function hasBacklog(client: Client, name: string): Promise<boolean> {
  const { namespace } = client.options;
  const request = { namespace, taskQueue: { name }, reportStats: true };
  const { stats } = await client.workflowService.describeTaskQueue(request);
  // An older server gives no figures.
  return !stats || Number(stats.approximateBacklogCount) > 0;
}

const SCHEDULED = 1;
/** A live worker renews its poll every minute, and Temporal lists a dead one for five. */
const POLL_MS = 70_000;
const PICK_UP_MS = 15_000;

/** Whether a live worker serves a task queue. */
export async function isPolled(client: Client, name: string): Promise<boolean> {
  const { namespace } = client.options;
  const { pollers } = await client.workflowService.describeTaskQueue({ namespace, taskQueue: { name } });
  return pollers.some(({ lastAccessTime }) => Date.now() - (optionalTsToMs(lastAccessTime) ?? 0) < POLL_MS);
}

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

  const polled = await isPolled(client, run.taskQueue);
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

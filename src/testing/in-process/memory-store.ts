import { once } from 'node:events';
import type { Clock } from '../../clock';
import { POOL_QUEUE, POOL_SIGNALS, POOL_WORKFLOW_TYPE } from '../../core/budget/pool';
import { JOB_WORKFLOW_TYPE, runOf, WORKFLOW_TYPE } from '../../core/ids';
import { jobStartOptions } from '../../core/job/report';
import { startOptions } from '../../core/run/display';
import { isForked } from '../../core/run/input';
import { typesFor, type Described, type IndexFilter, type Store } from '../../history/store';
import { asReceived, type Launch, type MemoryExecution } from './execution';

class Gone extends Error {}

const RETENTION_MS = 30 * 86_400_000;

/** Where executions are started and reached. */
export interface Server {
  readonly clock: Clock;
  /** Oldest first. */
  readonly executions: MemoryExecution[];
  readonly chunks: Map<string, { run: string; data: Uint8Array; at: number }>;
  latest(workflowId: string): MemoryExecution | undefined;
  launch(launch: Launch): MemoryExecution;
  terminate(workflowId: string): Promise<void>;
  serves(taskQueue: string): boolean;
  /** Resolves when a message has had time to arrive, at a moment when no workflow is in the middle of a step. */
  travel(): Promise<unknown>;
}

export function memoryStore(server: Server): Store {
  const find = (workflowId: string, executionId?: string) =>
    executionId
      ? server.executions.findLast(({ runId }) => runId === executionId)
      : server.latest(workflowId);

  async function signal(workflowId: string, name: string, input: unknown): Promise<boolean> {
    await server.travel();
    const execution = server.latest(workflowId);
    if (execution?.isOpen) execution.receive(name, input);
    return execution?.isOpen ?? false;
  }

  async function start(launch: Launch): Promise<boolean> {
    await server.travel();
    if (server.latest(launch.workflowId)) return false;
    server.launch(launch);
    return true;
  }

  return {
    namespace: 'default',
    clock: server.clock,
    signal,
    isGone: (error) => error instanceof Gone,
    makeSearchable: () =>
      Promise.resolve({
        searchable: true,
        statusSearchable: true,
        labelsSearchable: true,
        timeSearchable: true,
      }),
    retentionMs: () => Promise.resolve(RETENTION_MS),
    hasBacklog: (taskQueue) => Promise.resolve(!server.serves(taskQueue)),

    describe(workflowId, executionId) {
      const execution = find(workflowId, executionId);
      return Promise.resolve(execution && described(server, execution));
    },
    entries({ workflowId, runId }) {
      const read = () => {
        const execution = find(workflowId, runId);
        if (execution) return execution;
        throw new Gone(`The execution ${runId} of ${workflowId} has been deleted.`);
      };
      // eslint-disable-next-line no-restricted-syntax -- it hands the entries on, and reads none
      return { forwards: (options) => read().forwards(options), backwards: () => read().backwards() };
    },
    // eslint-disable-next-line @typescript-eslint/require-await
    async *search(filter) {
      const found = server.executions.filter((execution) => fits(execution, filter)).reverse();
      const closedAt = ({ closeTime }: MemoryExecution) => closeTime?.getTime() ?? Number.MAX_SAFE_INTEGER;
      found.sort((a, b) => closedAt(b) - closedAt(a));
      for (const { launch, runId, status, startTime, closeTime, memo } of found)
        yield {
          workflowId: launch.workflowId,
          runId,
          taskQueue: launch.taskQueue,
          startTime,
          closeTime,
          status,
          memo: () => Promise.resolve(memo),
        };
    },
    async closed(workflowId, abort) {
      for (let execution; (execution = server.latest(workflowId))?.isOpen && !abort.aborted;)
        await once(execution.news, 'close', { signal: abort }).catch(() => undefined);
    },

    start(workflowId, taskQueue, input, task) {
      const { memo } = startOptions(input, task);
      return start({ workflowId, type: WORKFLOW_TYPE, taskQueue, input, memo });
    },
    startJob(workflowId, taskQueue, input) {
      const { memo } = jobStartOptions(input.state.plan);
      return start({ workflowId, type: JOB_WORKFLOW_TYPE, taskQueue, input, memo });
    },
    async cancel(workflowId) {
      await server.travel();
      server.latest(workflowId)?.cancel();
    },
    putChunk(id, run, data) {
      if (!server.chunks.has(id)) server.chunks.set(id, { run, data, at: server.clock.now() });
      return Promise.resolve();
    },
    getChunk: (id) => Promise.resolve(server.chunks.get(id)?.data),
    // eslint-disable-next-line @typescript-eslint/require-await
    async *oldChunks(now) {
      for (const [id, { run, at }] of server.chunks)
        if (now - at > RETENTION_MS) yield { run, release: () => Promise.resolve(server.chunks.delete(id)) };
    },
    // eslint-disable-next-line @typescript-eslint/require-await
    async *chunksNear() {
      for (const [id, { run, at }] of server.chunks) yield { workflowId: id, runId: `${id} ${at}`, run };
    },
    // eslint-disable-next-line @typescript-eslint/require-await
    async *chunksNamed(prefix) {
      for (const [id, { at }] of server.chunks)
        if (id.startsWith(prefix)) yield { workflowId: id, runId: `${id} ${at}` };
    },
    terminate: (workflowId) => server.terminate(workflowId),
    async erase({ workflowId, runId }) {
      await server.travel();
      server.chunks.delete(workflowId);
      const execution = find(workflowId, runId);
      if (execution?.isOpen) execution.close('TERMINATED');
      if (execution) server.executions.splice(server.executions.indexOf(execution), 1);
    },
    async setPool(workflowId, settings) {
      if (!server.latest(workflowId)?.isOpen)
        server.launch({ workflowId, type: POOL_WORKFLOW_TYPE, taskQueue: POOL_QUEUE, input: undefined });
      await signal(workflowId, POOL_SIGNALS.set, settings);
    },
  };
}

function described(
  server: Server,
  { launch, runId, status, startTime, closeTime, memo, length, beats, cancelled }: MemoryExecution,
): Described {
  const { workflowId, type, taskQueue } = launch;
  return {
    workflowId,
    runId,
    type,
    status,
    taskQueue,
    startTime,
    closeTime,
    memo,
    length,
    cancelRequested: cancelled,
    isThisFormat: true,
    beats: () =>
      [...beats].map(([activityId, { name, details }]) => ({
        activityId,
        name,
        details: () => Promise.resolve(asReceived(details?.())),
      })),
    missingWorker: (agent) =>
      Promise.resolve(server.serves(taskQueue) ? undefined : `No worker is serving agent "${agent}".`),
  };
}

function fits(
  { launch, status }: MemoryExecution,
  { only, statuses, run, idPrefix = '', notIdPrefixes = [], queuePrefix = '', forkOf }: IndexFilter,
) {
  return (
    typesFor(only).includes(launch.type) &&
    !notIdPrefixes.some((prefix) => launch.workflowId.startsWith(prefix)) &&
    (statuses?.includes(status) ?? true) &&
    (run === undefined || runOf(launch.workflowId) === run) &&
    (forkOf === undefined || (isForked(launch.input) && launch.input.fork.of.id === forkOf)) &&
    launch.workflowId.startsWith(idPrefix) &&
    launch.taskQueue.startsWith(queuePrefix)
  );
}

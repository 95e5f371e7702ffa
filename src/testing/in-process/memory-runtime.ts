// The loop's runtime, in this process. A workflow here is never replayed: it stays in memory while workers come
// and go, which comes to the same for code that is deterministic.
import { FREE_RETRIES, type Runtime, type Shielding } from '../../../workflows/runtime/runtime';
import { sleep } from '../../clock';
import { messageOf } from '../../core/errors';
import { WORKFLOW_TYPE } from '../../core/ids';
import { startOptions } from '../../core/run/display';
import { heartbeatTimeoutFor, type ActivityName, type LiveText } from '../../core/run/protocol';
import { CANCELLED } from '../../core/run/report';
import type { Store } from '../../history/store';
import { asReceived, type MemoryExecution } from './execution';
import type { Server } from './memory-store';
import type { MemoryWorker, TaskOutcome } from './memory-worker';

class Cancelled extends Error {}

export interface Cluster extends Server {
  readonly store: Store;
  random(): number;
  /** Resolves with a worker that serves the queue, once there is one. */
  workerFor(taskQueue: string): Promise<MemoryWorker>;
}

/** Where Temporal suggests a rollover. */
const NEARLY_FULL_EVENTS = 4096;
const TIMER_EVENTS = 5;
const CHILD_EVENTS = 9;
/** Its marker, and the search attribute that lists it. */
const PATCH_EVENTS = 2;

const never = new Promise<never>(() => {});

export function memoryRuntime(cluster: Cluster, execution: MemoryExecution): Runtime {
  const { clock } = cluster;
  const { workflowId, taskQueue: ownQueue, previousId, parent, memo } = execution.launch;
  const patches = new Set<string>();
  let activities = 0;
  let heartbeatTimeoutMs = heartbeatTimeoutFor();

  /** Hands a value to the workflow. One that has been terminated hears nothing more. */
  const deliver = <T>(value: T) => (execution.isOpen ? Promise.resolve(value) : never);

  /** Records an activity, and gives a function that makes one attempt at it. */
  function schedule(name: ActivityName, given: unknown, taskQueue = ownQueue) {
    const key = ++activities;
    const here = { workflowId, runId: execution.runId, activityId: String(key) };
    const input = execution.store(given);
    execution.append({ kind: 'activity', key, name, activityId: here.activityId, input });

    return async (cancellable: boolean): Promise<TaskOutcome> => {
      const unwanted = new AbortController();
      const stop = new AbortController();
      const listeners = [
        execution.on('signal', () => execution.memo?.stopping && stop.abort()),
        execution.on('close', () => unwanted.abort('The worker was shut down.')),
        execution.on('cancel', () => cancellable && unwanted.abort('The run was cancelled.')),
      ];
      await cluster.travel();
      const [worker, decoded] = [await cluster.workerFor(taskQueue), await input()];
      execution.beats.set(here.activityId, { name });
      const onHeartbeat = (details: () => unknown) => {
        execution.beats.set(here.activityId, { name, details });
      };
      const outcome = unwanted.signal.aborted
        ? { error: new Cancelled('Activity cancelled') }
        : await worker.run({
            name,
            input: decoded,
            here,
            unwanted: unwanted.signal,
            stopped: stop.signal,
            onHeartbeat,
            heartbeatTimeoutMs,
          });
      for (const stop of listeners) stop();
      await cluster.travel();
      const { text, offset } = (execution.beats.get(here.activityId)?.details?.() ?? {}) as Partial<LiveText>;
      execution.beats.delete(here.activityId);
      if ('error' in outcome) return deliver({ ...outcome, details: { text, offset } });
      if (!execution.isOpen) return never;
      const output = execution.store(outcome.output);
      execution.append({ kind: 'result', key, output });
      return { output: await output() };
    };
  }

  function until(done: () => boolean, ms?: number, { evenIfCancelled }: Shielding = {}): Promise<boolean> {
    if (execution.cancelled && !evenIfCancelled) return Promise.reject(new Cancelled());
    if (ms !== undefined) execution.size.events += TIMER_EVENTS;
    if (done()) return Promise.resolve(true);
    const listeners: (() => void)[] = [];
    const stopListening = () => listeners.forEach((stop) => stop());
    return new Promise<boolean>((resolve, reject) => {
      listeners.push(
        execution.on('signal', () => done() && resolve(true)),
        execution.on('cancel', () => evenIfCancelled || reject(new Cancelled())),
        execution.on('close', stopListening),
      );
      if (ms !== undefined) listeners.push(clock.after(ms, () => resolve(false)));
    }).finally(stopListening);
  }

  const pause = (ms: number, shielding?: Shielding) => until(() => false, ms, shielding);

  return {
    execution: {
      workflowId,
      id: execution.runId,
      previousId,
      attempt: 1,
      isChild: parent !== undefined,
      memo,
    },
    get cancelled() {
      return execution.cancelled;
    },
    now: () => clock.now(),
    random: () => cluster.random(),
    patched(id) {
      if (!patches.has(id)) execution.size.events += PATCH_EVENTS;
      return Boolean(patches.add(id));
    },
    stepAside: () => never,
    historySize: () => ({ ...execution.size, nearlyFull: execution.size.events >= NEARLY_FULL_EVENTS }),

    expectHeartbeats: (everyMs) => (heartbeatTimeoutMs = heartbeatTimeoutFor(everyMs)),
    async runFree(name, input, _summary, { taskQueue, evenIfCancelled } = {}): Promise<never> {
      const throwIfCancelled = () => {
        if (execution.cancelled && !evenIfCancelled) throw new Cancelled();
      };
      throwIfCancelled();
      const attempt = schedule(name, input, taskQueue);
      const { initialInterval, maximumInterval, maximumAttempts } = FREE_RETRIES;
      for (let tries = 1; ; tries++) {
        const outcome = await attempt(!evenIfCancelled);
        throwIfCancelled();
        if ('output' in outcome) return outcome.output as never;
        if (tries === maximumAttempts) throw outcome.error;
        await pause(Math.min(initialInterval * 2 ** (tries - 1), maximumInterval), { evenIfCancelled });
      }
    },
    async runAtMostOnce(name, input) {
      const attempt = schedule(name, input);
      const activityId = String(activities);
      const outcome = await attempt(true);
      return 'output' in outcome
        ? (outcome.output as never)
        : { lost: messageOf(outcome.error), activityId, details: outcome.details, elapsedMs: 0 };
    },
    async runChild(id, input, taskQueue = ownQueue) {
      if (cluster.latest(id)) throw new Error(`Workflow execution already started: ${id}`);
      const { memo } = startOptions(input, input.task);
      cluster.launch({ workflowId: id, type: WORKFLOW_TYPE, taskQueue, input, memo, parent: workflowId });
      const cancelChild = () => void cluster.store.cancel(id);
      const listeners = [execution.on('cancel', cancelChild), execution.on('close', cancelChild)];
      await cluster.store.closed(id, new AbortController().signal);
      for (const stop of listeners) stop();
      await cluster.travel();
      return deliver(asReceived(cluster.latest(id)?.report));
    },

    async startItem(id, input, task) {
      const { memo } = startOptions(input, task);
      const launch = {
        workflowId: id,
        type: WORKFLOW_TYPE,
        taskQueue: ownQueue,
        input,
        memo,
        parent: workflowId,
      };
      if (!cluster.latest(id)) cluster.launch(launch);
      execution.size.events += CHILD_EVENTS;
      await cluster.travel();
      return deliver(undefined);
    },

    sleep: (ms) =>
      pause(ms).then(
        () => undefined,
        () => undefined,
      ),
    until,
    endingIn: (error) => (error instanceof Cancelled ? CANCELLED : undefined),

    onSignal: (name, handler) => execution.onSignal(name, handler),
    onOtherSignal: (handler) => execution.onOtherSignal(handler),
    async signal(id, name, input) {
      // A run numbers its requests to a pool by the time, so an answer cannot come in the same millisecond.
      await sleep(clock, 1);
      await cluster.store.signal(id, name, input);
      return deliver(undefined);
    },
    onReportQuery: () => undefined,

    show({ memo }) {
      if (!memo) return;
      const fields = Object.entries(memo).map(([name, value]) => [name, execution.store(value)] as const);
      // As in Temporal, a field that is given as undefined is removed.
      execution.memo = asReceived({ ...execution.memo, ...memo });
      execution.append({ kind: 'memo', fields: Object.fromEntries(fields) });
    },
    log: () => undefined,
    count: () => undefined,
  };
}

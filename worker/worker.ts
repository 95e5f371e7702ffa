import { Client } from '@temporalio/client';
import {
  NativeConnection,
  Runtime,
  type Worker,
  type WorkerOptions as TemporalOptions,
} from '@temporalio/worker';
import type { ActivitySet } from '../activities';
import { checkOptions } from '../src/agent/slips';
import {
  connectClient,
  CONNECTION_OPTIONS,
  resolveTarget,
  unreachable,
  type ConnectionOptions,
  type Target,
} from '../src/client/temporal/connection';
import { temporalStore } from '../src/client/temporal/store';
import { POOL_QUEUE } from '../src/core/budget/pool';
import { agentQueue } from '../src/core/ids';
import { HEARTBEAT_MS } from '../src/core/run/protocol';
import { markOldResumes } from '../src/history/journal/resumes';
import { activitiesFor, ACTIVITY_OPTIONS, type ActivityOptions } from './activities';
import { HeartbeatBackstop } from './backstop';
import { registered, type Surroundings } from './host';
import { catchToolErrors, type OnLateError } from './stray-errors';
import { ownIdentity, takeOver } from './take-over';
import { OUTLIVE_A_PAUSE, workersSharingAThread } from './unpublished';

export interface WorkerOptions extends ActivityOptions, ConnectionOptions {
  /** Passed to each Temporal worker, over the settings that loopfuse chooses. */
  temporal?: Partial<Omit<TemporalOptions, 'taskQueue' | 'activities'>>;
}

export interface AgentWorker {
  /** Serves until `shutdown`, or until SIGINT or SIGTERM. */
  run(): Promise<void>;
  /** Takes no new work. `run` returns once the calls in flight have finished. */
  shutdown(): void;
  /** Serves while `work` runs, then shuts down. */
  runUntil<T>(work: () => Promise<T>): Promise<T>;
}

/** What the promises of speed rest on. Spread it into the options of a Temporal worker of your own. */
export const workerSettings = {
  // A cancel arrives with a heartbeat, and by default those are sent only every 6 s.
  maxHeartbeatThrottleInterval: HEARTBEAT_MS,
  // How long a run waits for the worker that had it. More slows recovery; less makes a busy worker replay.
  stickyQueueScheduleToStartTimeout: 2000,
  // A call that is cut short must be charged in full, so a deploy lets it finish.
  shutdownGraceTime: 30 * 60_000,
};

/** A worker for the given agents, each on its task queue `loopfuse.<name>`. */
export async function createWorker(options: WorkerOptions): Promise<AgentWorker> {
  checkOptions(options, [...ACTIVITY_OPTIONS, 'temporal', ...CONNECTION_OPTIONS], 'Cannot make a worker');
  const activities = activitiesFor(options);
  const queues = [options.agents].flat().map(({ name }) => agentQueue(name));
  const target = await resolveTarget(options);
  // Temporal's worker reports a wrong namespace as a gRPC dump, and then keeps the process alive.
  await (await connectClient(target)).connection.close();
  return serve(target, queues, activities, { temporal: options.temporal });
}

export interface ServeOptions extends Pick<WorkerOptions, 'temporal'> {
  /** Default: Temporal's logger. */
  onLateError?: OnLateError;
}

export async function serve(
  target: Target,
  queues: string[],
  activities: ActivitySet,
  { temporal: overrides, onLateError }: ServeOptions = {},
): Promise<AgentWorker> {
  const { address, apiKey, tls, metadata, namespace, dataConverter } = target;
  const connection = await NativeConnection.connect({ address, apiKey, tls, metadata }).catch((error) => {
    throw unreachable(target, error);
  });
  // Nothing waits for this: if it fails, Temporal's timeouts do the same, later.
  takeOver(connection.workflowService, namespace, queues).catch(
    (error: unknown) =>
      void Runtime.instance().logger.debug('Could not look for the runs of a dead worker', { error }),
  );
  const store = temporalStore(new Client({ connection, namespace, dataConverter }));
  for (const queue of queues)
    markOldResumes(store, queue).catch(
      (error: unknown) => void Runtime.instance().logger.debug('Could not look for resumed runs', { error }),
    );
  const identity = ownIdentity();
  const workflowBundle = { codePath: require.resolve('#workflow-bundle') };
  const settings = {
    connection,
    namespace,
    dataConverter,
    workflowBundle,
    ...(identity && { identity }),
    ...OUTLIVE_A_PAUSE,
    ...workerSettings,
    ...overrides,
  };
  const draining = new AbortController();
  const surroundings: Surroundings = { draining: draining.signal };
  const createSharing = workersSharingAThread();
  const create = (taskQueue: string) =>
    createSharing({
      ...settings,
      taskQueue,
      activities: registered(activities.implementations, surroundings),
    });
  const workers = await Promise.all(queues.map(create)).catch(async (error) => {
    await connection.close().catch(() => undefined);
    throw error;
  });
  activities.warmUp();

  // Most processes never meet a pool, so its worker starts when one does, and outlives the runs that may need it.
  let pools: Promise<{ worker: Worker; running: Promise<void> }> | undefined;
  activities.onPoolUse = () => {
    pools ??= create(POOL_QUEUE).then((worker) => ({ worker, running: worker.run().catch(shutdown) }));
    pools.catch(() => (pools = undefined));
  };

  function shutdown() {
    draining.abort();
    workers.forEach(stop);
  }

  async function run() {
    const backstop = (surroundings.backstop = new HeartbeatBackstop(target));
    const stopCatching = catchToolErrors(onLateError);
    // Temporal's runtime shuts its workers down on a signal, and tells nobody.
    const watch = setInterval(
      () => workers.some((worker) => worker.getState() !== 'RUNNING') && shutdown(),
      500,
    );
    // When one of them ends, for whatever reason, so do the others.
    const ends = await Promise.allSettled(workers.map((worker) => worker.run().finally(shutdown)));
    clearInterval(watch);
    stopCatching();
    await Promise.allSettled([
      activities.close(),
      backstop.close(),
      pools?.then(({ worker, running }) => (stop(worker), running)),
    ]);
    await connection.close();
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
  }

  async function runUntil<T>(work: () => Promise<T>): Promise<T> {
    const running = run();
    const outcome = Promise.resolve().then(work).finally(shutdown);
    await Promise.all([running, outcome.catch(() => undefined)]);
    return outcome;
  }

  return { run, shutdown, runUntil };
}

function stop(worker: Worker): void {
  if (worker.getState() === 'RUNNING') worker.shutdown();
}

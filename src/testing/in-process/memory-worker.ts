import { randomUUID } from 'node:crypto';
import type { ActivitySet } from '../../../activities';
import { storeFor, type Host } from '../../../activities/host';
import type { ActivityName } from '../../core/run/protocol';
import type { ContextRef } from '../../core/transcript/context';
import type { Store } from '../../history/store';
import type { VirtualClock } from './virtual-clock';

export interface ActivityTask {
  name: ActivityName;
  input: unknown;
  here: ContextRef;
  /** Aborts when the workflow no longer wants it, with a sentence that says why. */
  unwanted: AbortSignal;
  stopped: AbortSignal;
  heartbeatTimeoutMs: number;
  onHeartbeat: (details: () => unknown) => void;
}

export type TaskOutcome = { output: unknown } | { error: unknown; details?: unknown };

const SLOW_MS = 500;

/** These wait on the virtual clock alone. Any other runs the user's code, which may really never return. */
const VIRTUAL: ActivityName[] = [
  'callModel',
  'waitAtGate',
  'recallAttempt',
  'collectBatch',
  'releaseBatch',
  'dispatchItems',
  'lookUpItems',
  'recordJob',
];

/** A tool that really sleeps has waited, and the loop guard must know it although virtual time stood still. */
async function timed(run: () => Promise<unknown>): Promise<unknown> {
  const started = performance.now();
  const outcome = await run();
  const realMs = Math.round(performance.now() - started);
  return realMs < SLOW_MS ? outcome : { ...(outcome as object), realMs };
}

/** Runs activities in this process. The clock stands still while one is at work that may run the user's code. */
export class MemoryWorker {
  /** False once it has crashed, and while it is frozen. */
  available = true;
  private readonly site = randomUUID();
  private readonly running = new Set<(thawMs: number) => void>();

  constructor(
    readonly activities: ActivitySet,
    readonly queues: string[],
    private readonly store: Store,
    private readonly clock: VirtualClock,
  ) {}

  run({
    name,
    input,
    here,
    unwanted,
    stopped,
    onHeartbeat,
    heartbeatTimeoutMs,
  }: ActivityTask): Promise<TaskOutcome> {
    const { clock } = this;
    const store = storeFor(here, this.store);
    const cancelled = new AbortController();
    const stop = new AbortController();
    const onStop = () => stop.abort();
    if (stopped.aborted) onStop();
    stopped.addEventListener('abort', onStop);
    let givenUp = false;
    const isVirtual = VIRTUAL.includes(name);
    const host: Host = {
      here,
      site: this.site,
      // A signal may take time to arrive.
      store: isVirtual
        ? { ...store, signal: (...sent) => (this.available ? store.signal(...sent) : Promise.resolve(false)) }
        : { ...store, signal: (...sent) => store.signal(...sent).finally(clock.letPass()) },
      clock: isVirtual ? clock : clock.withRealDeadlines,
      cancelled: cancelled.signal,
      stopped: stop.signal,
      draining: cancelled.signal,
      idle: (ms, signal) => clock.sleepHeld(ms, signal),
      stillWanted: () => Promise.resolve(!givenUp && !unwanted.aborted),
      heartbeatWith: onHeartbeat,
      // Here a reader sees the details as they are.
      showLive: () => undefined,
    };
    const activity = this.activities.implementations[name] as (
      input: unknown,
      host: Host,
    ) => Promise<unknown>;
    const onUnwanted = () => cancelled.abort(unwanted.reason);
    unwanted.addEventListener('abort', onUnwanted);
    const release = isVirtual ? undefined : clock.hold();

    return new Promise((resolve) => {
      const lose = (thawMs: number) => {
        this.running.delete(lose);
        unwanted.removeEventListener('abort', onUnwanted);
        stopped.removeEventListener('abort', onStop);
        clock.after(heartbeatTimeoutMs, () => {
          givenUp = true;
          resolve({ error: new Error('Activity task timed out') });
        });
        const end = () => cancelled.abort('The worker was shut down.');
        if (thawMs > 0) clock.after(thawMs, end);
        else end();
      };
      const finish = (outcome: TaskOutcome) => {
        release?.();
        if (this.running.delete(lose)) resolve(outcome);
      };
      this.running.add(lose);
      Promise.resolve()
        .then(() => (name === 'runTool' ? timed(() => activity(input, host)) : activity(input, host)))
        .then(
          (output) => finish({ output }),
          (error: unknown) => finish({ error }),
        );
    });
  }

  /** Ends at once, as by kill -9. What it was doing is noticed as lost at the heartbeat timeout. */
  crash(): void {
    this.freeze(0);
  }

  /** The same, except that what it was doing is not told to stop until `ms` later. */
  freeze(ms: number): void {
    this.available = false;
    for (const lose of [...this.running]) lose(ms);
  }

  /** Takes work again, after a freeze. */
  thaw(): void {
    this.available = true;
  }

  close(): Promise<void> {
    this.crash();
    return this.activities.close();
  }
}

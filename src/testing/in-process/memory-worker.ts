import type { ActivitySet } from '../../../activities';
import type { Host } from '../../../activities/host';
import { HEARTBEAT_TIMEOUT_MS } from '../../../workflows/runtime/runtime';
import type { ContextRef } from '../../core/conversation/context';
import type { ActivityName } from '../../core/run/protocol';
import type { Store } from '../../history/store';
import type { VirtualClock } from './virtual-clock';

export interface ActivityTask {
  name: ActivityName;
  input: unknown;
  here: ContextRef;
  /** Aborts when the workflow no longer wants it, with a sentence that says why. */
  unwanted: AbortSignal;
  onHeartbeat: (details: () => unknown) => void;
}

export type TaskOutcome = { output: unknown } | { error: unknown };

/** Runs activities in this process. The clock stands still while one is at work. */
export class MemoryWorker {
  /** False once it has crashed, and while it is frozen. */
  available = true;
  private readonly running = new Set<(thawMs: number) => void>();

  constructor(
    readonly activities: ActivitySet,
    readonly queues: string[],
    private readonly store: Store,
    private readonly clock: VirtualClock,
  ) {}

  run({ name, input, here, unwanted, onHeartbeat }: ActivityTask): Promise<TaskOutcome> {
    const { clock, store } = this;
    const cancelled = new AbortController();
    const host: Host = {
      here,
      // A signal may take time to arrive.
      store: { ...store, signal: (...sent) => store.signal(...sent).finally(clock.letPass()) },
      // The scripted model waits on the virtual clock alone. A tool may really never return.
      clock: name === 'callModel' ? clock : clock.withRealDeadlines,
      cancelled: cancelled.signal,
      heartbeatWith: onHeartbeat,
    };
    const activity = this.activities.implementations[name] as (
      input: unknown,
      host: Host,
    ) => Promise<unknown>;
    const onUnwanted = () => cancelled.abort(unwanted.reason);
    unwanted.addEventListener('abort', onUnwanted);
    const release = clock.hold();

    return new Promise((resolve) => {
      const lose = (thawMs: number) => {
        this.running.delete(lose);
        unwanted.removeEventListener('abort', onUnwanted);
        clock.after(HEARTBEAT_TIMEOUT_MS, () => resolve({ error: new Error('Activity task timed out') }));
        const stop = () => cancelled.abort('The worker was shut down.');
        if (thawMs > 0) clock.after(thawMs, stop);
        else stop();
      };
      const finish = (outcome: TaskOutcome) => {
        release();
        if (this.running.delete(lose)) resolve(outcome);
      };
      this.running.add(lose);
      Promise.resolve()
        .then(() => activity(input, host))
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

  close(): Promise<void> {
    this.crash();
    return this.activities.close();
  }
}

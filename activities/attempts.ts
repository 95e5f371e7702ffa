import { LRUCache } from 'lru-cache';
import { within } from '../src/clock';
import type { OutputOf, Timed } from '../src/core/run/protocol';
import { formatDuration, sizeOf } from '../src/core/text';
import type { Fault } from '../src/core/tools/error-classes';
import type { Host } from './host';

type Outcome = OutputOf<'callModel' | 'runTool'>;

const KEPT_BYTES = 32 * 1024 * 1024;
/** An attempt that is still running hears that it was given up at its next heartbeat. */
const ENDING_MS = 5000;

const keyOf = (executionId: string, activityId: string) => `${executionId} ${activityId}`;

/** The outcomes of this worker's latest attempts, in case one never reaches Temporal. */
export class Attempts {
  private readonly running = new Map<string, Promise<Outcome | null>>();
  private readonly ended = new LRUCache<string, Outcome>({
    max: 5000,
    maxSize: KEPT_BYTES,
    sizeCalculation: sizeOf,
  });

  async keep<T extends Outcome>({ here }: Host, attempt: Promise<T>): Promise<T> {
    const key = keyOf(here.runId, here.activityId);
    this.running.set(
      key,
      attempt.catch(() => null),
    );
    try {
      const outcome = await attempt;
      this.ended.set(key, outcome);
      return outcome;
    } finally {
      this.running.delete(key);
    }
  }

  async recall({ here, clock }: Host, activityId: string): Promise<Outcome | null> {
    const key = keyOf(here.runId, activityId);
    const running = this.running.get(key);
    return running ? within(clock, ENDING_MS, running, () => null) : (this.ended.get(key) ?? null);
  }
}

interface Work<T> {
  deadlineMs: number;
  run: (signal: AbortSignal) => Promise<T>;
  interrupted: (fault: Fault) => T;
  /** A reply that has been paid for is worth having even a little late, so only tools set this. */
  dropsLate?: boolean;
}

/** Ends at the deadline or on cancellation, even if `run` ignores its signal. A late result is dropped. */
export async function withDeadline<T>(
  { clock, cancelled }: Host,
  { deadlineMs, run, interrupted, dropsLate }: Work<T>,
): Promise<Timed<T>> {
  const started = clock.now();
  const abort = new AbortController();
  let end!: (fault: Fault) => void;
  const ended = new Promise<T>((resolve) => {
    end = (fault) => {
      resolve(interrupted(fault));
      abort.abort(new Error(fault.message));
    };
  });

  const timeOut = () =>
    end({ errorClass: 'transient', message: `Timed out after ${formatDuration(deadlineMs)}.` });
  const stopTimer = clock.after(deadlineMs, timeOut);
  const onCancel = () => end({ errorClass: 'worker_lost', message: String(cancelled.reason) });
  cancelled.addEventListener('abort', onCancel);
  try {
    if (cancelled.aborted) onCancel();
    let outcome = await (abort.signal.aborted ? ended : Promise.race([ended, run(abort.signal)]));
    // Work that blocks the thread keeps the timer from firing.
    if (dropsLate && clock.now() - started > deadlineMs && !abort.signal.aborted)
      outcome = await (timeOut(), ended);
    return { ...outcome, elapsedMs: clock.now() - started };
  } finally {
    stopTimer();
    cancelled.removeEventListener('abort', onCancel);
  }
}

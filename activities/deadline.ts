import type { Timed } from '../src/core/run/protocol';
import { formatDuration } from '../src/core/text';
import type { Fault } from '../src/core/tools/error-classes';
import type { Host } from './host';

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

import type { Timed } from '../src/core/run/protocol';
import { formatDuration } from '../src/core/text';
import type { Fault } from '../src/core/tools/error-classes';
import type { Host } from './host';

interface Work<T> {
  deadlineMs: number;
  run: (signal: AbortSignal) => Promise<T>;
  interrupted: (fault: Fault) => T;
}

/** Ends at the deadline or on cancellation, even if `run` ignores its signal. A late result is dropped. */
export async function withDeadline<T>(
  { clock, cancelled }: Host,
  { deadlineMs, run, interrupted }: Work<T>,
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

  const stopTimer = clock.after(deadlineMs, () =>
    end({ errorClass: 'transient', message: `Timed out after ${formatDuration(deadlineMs)}.` }),
  );
  const onCancel = () => end({ errorClass: 'worker_lost', message: String(cancelled.reason) });
  cancelled.addEventListener('abort', onCancel);
  try {
    if (cancelled.aborted) onCancel();
    const outcome = await (abort.signal.aborted ? ended : Promise.race([ended, run(abort.signal)]));
    return { ...outcome, elapsedMs: clock.now() - started };
  } finally {
    stopTimer();
    cancelled.removeEventListener('abort', onCancel);
  }
}

import type { OutputOf } from '../src/core/run/protocol';
import type { Run } from './run';
import type { Lost, PaidActivity } from './runtime/runtime';

/**
 * Temporal also loses an attempt when its server is down, or when the worker is only slow. The worker may then
 * still have the outcome, which saves paying for a call again, or doubting an effect.
 */
export async function recall<Name extends PaidActivity>(
  run: Run,
  lost: Lost,
): Promise<OutputOf<Name> | Lost> {
  if (!run.book.recallsAttempts || lost.certain || run.runtime.cancelled) return lost;
  const { activityId } = lost;
  const outcome = await run.runtime.runFree('recallAttempt', { activityId }, 'look for the lost result', {
    evenIfCancelled: true,
  });
  return (outcome as OutputOf<Name> | null) ?? lost;
}

import type { Fact } from '../src/core/run/facts';
import type { OutputOf } from '../src/core/run/protocol';
import { RUNNING, running } from '../src/core/run/report';
import type { Fault } from '../src/core/tools/error-classes';
import type { Retry } from '../src/core/tools/retries';
import { repay } from './pool/borrow';
import type { Run, StepFacts } from './run';
import type { Lost, PaidActivity } from './runtime/runtime';

/** A wait that is worth returning a loan for. */
const LONG_WAIT_MS = 10_000;

/** A durable wait that counts as working time. A cancel or a stop cuts it short. */
export async function pause(run: Run, ms: number, why: Fact): Promise<void> {
  const standing = running({ code: 'pausing', ms, why });
  if (ms >= LONG_WAIT_MS) await repay(run);
  await run.record(standing);
  const { conversation, parent } = run.state;
  const isStopped = () => run.state.stop !== undefined;
  if ((conversation ?? parent) && run.isCurrent)
    await run.runtime.until(isStopped, Math.max(1, ms), { summary: standing.message }).catch(() => false);
  else await run.runtime.sleep(ms, standing.message);
  run.show(RUNNING);
  run.countWork(ms);
}

/** Logs a failed attempt, and waits before the next. */
export function backOff(
  run: Run,
  { waitMs, label }: Retry,
  { errorClass, message }: Fault,
  facts: Pick<StepFacts, 'kind'> & Partial<StepFacts>,
  { atOnce = false } = {},
): Promise<void> {
  run.step({ decision: 'retry', fact: { code: 'error', text: message }, error_class: errorClass, ...facts });
  run.runtime.count('retries', 1, { agent: run.state.agent, kind: facts.kind, error_class: errorClass });
  if (atOnce) return Promise.resolve();
  run.retrying = { label, isModel: facts.kind === 'model' };
  return pause(run, waitMs, { code: 'before-retry', label });
}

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

import { RUNNING, type Step } from '../src/core/run/report';
import { formatDuration } from '../src/core/text';
import type { Fault } from '../src/core/tools/error-classes';
import type { Retry } from '../src/core/tools/retries';
import { repay } from './pool/borrow';
import type { Run } from './run';

/** A wait that is worth returning a loan for. */
const LONG_WAIT_MS = 10_000;

/** A durable wait that counts as working time. A cancel cuts it short. */
export async function pause(run: Run, ms: number, why: string): Promise<void> {
  const summary = `waiting ${formatDuration(ms)}: ${why}`;
  if (ms >= LONG_WAIT_MS) await repay(run);
  await run.record({ status: 'running', message: summary });
  await run.runtime.sleep(ms, summary);
  run.show(RUNNING);
  run.countWork(ms);
}

/** Logs a failed attempt, and waits before the next. */
export function backOff(
  run: Run,
  { waitMs, label }: Retry,
  { errorClass, message }: Fault,
  facts: Pick<Step, 'kind'> & Partial<Step>,
  { atOnce = false } = {},
): Promise<void> {
  run.step({ decision: 'retry', message, error_class: errorClass, ...facts });
  run.runtime.count('retries', 1, { agent: run.state.agent, kind: facts.kind, error_class: errorClass });
  if (atOnce) return Promise.resolve();
  run.retrying = { label, isModel: facts.kind === 'model' };
  return pause(run, waitMs, label);
}

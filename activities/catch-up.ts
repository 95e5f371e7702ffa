// A run writes its memo seldom, and sleeps through a call. A timer to wake it would cost every quick turn an action.
import { REFRESH_MS } from '../src/core/run/display';
import type { Checkpoint } from '../src/core/run/protocol';
import { WORKER_SIGNALS } from '../src/core/run/signals';
import type { Host } from './host';

/** If `call` proves to be long and the run's memo is behind, has the run bring that up to date. */
export function catchingUp<T>(
  { turns }: Checkpoint,
  { store, clock, here }: Host,
  call: Promise<T>,
): Promise<T> {
  async function wake() {
    const run = await store.describe(here.workflowId, here.runId);
    if (run?.isThisFormat && run.memo.turns !== turns)
      await store.signal(here.workflowId, WORKER_SIGNALS.slow, {});
  }
  return call.finally(clock.after(REFRESH_MS, () => void wake().catch(() => undefined)));
}

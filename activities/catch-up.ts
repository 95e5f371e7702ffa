// A run writes its memo seldom, and sleeps through a call. A timer to wake it would cost every quick turn an action.
import { REFRESH_MS } from '../src/core/run/display';
import type { Checkpoint } from '../src/core/run/protocol';
import { WORKER_SIGNALS } from '../src/core/run/signals';
import type { Host } from './host';

/** If the run's memo is behind and `call` proves to be long, has the run bring it up to date. */
export function catchingUp<T>({ stale }: Checkpoint, host: Host, call: Promise<T>): Promise<T> {
  if (!stale) return call;
  const wake = () =>
    void host.store.signal(host.here.workflowId, WORKER_SIGNALS.slow, {}).catch(() => undefined);
  return call.finally(host.clock.after(REFRESH_MS, wake));
}

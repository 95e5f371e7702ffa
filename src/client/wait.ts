import { setMaxListeners } from 'node:events';
import { sleep } from '../clock';
import { isOpen, type Report } from '../core/run/report';
import { newest } from '../history/executions';
import { readRun } from '../history/runs';
import type { Store } from '../history/store';

export interface WaitOptions {
  /** Ends the wait, not the run. */
  signal?: AbortSignal;
  /** Called when the run starts to wait for a worker or a person. */
  onWaiting?: (report: Report) => void;
}

const LOOK_EVERY_MS = 2000;

export async function waitForRun(
  store: Store,
  id: string,
  { signal, onWaiting }: WaitOptions = {},
): Promise<Report> {
  for (;;) {
    const { workflowId } = await newest(store, id);
    const done = new AbortController();
    const either = signal ? AbortSignal.any([signal, done.signal]) : done.signal;
    // The client adds a listener for each long poll.
    setMaxListeners(0, either);
    try {
      await Promise.race([
        store.closed(workflowId, either),
        ...(onWaiting ? [watch(store, id, onWaiting, either)] : []),
      ]);
    } finally {
      done.abort();
    }
    signal?.throwIfAborted();
    const { report } = await readRun(store, id);
    // It is open again if someone has resumed it meanwhile.
    if (!isOpen(report)) return report;
  }
}

async function watch(
  store: Store,
  id: string,
  onWaiting: (report: Report) => void,
  signal: AbortSignal,
): Promise<void> {
  let last: string | undefined;
  while (await sleep(store.clock, LOOK_EVERY_MS, signal)) {
    // A failed look is no reason to give up the wait.
    const report = (await readRun(store, id, { text: false }).catch(() => undefined))?.report;
    const news = report?.status === 'waiting' ? JSON.stringify(report) : undefined;
    if (report && news && news !== last && !signal.aborted) onWaiting(report);
    last = news;
  }
}

import { setMaxListeners } from 'node:events';
import { sleep } from '../clock';
import type { Memo } from '../core/run/display';
import { isOpen, type Report } from '../core/run/report';
import { tail } from '../history/follow/follow';
import { newest } from '../history/journal/executions';
import { readRun } from '../history/run/runs';
import type { Described, Store } from '../history/store';

export interface WaitOptions {
  /** Ends the wait, not the run. */
  signal?: AbortSignal;
  /** Called when the run starts to wait for a worker or a person. */
  onWaiting?: (report: Report) => void;
}

const LOOK_EVERY_MS = 2000;

export function waitForRun(store: Store, id: string, options: WaitOptions = {}): Promise<Report> {
  return telling(store, id, options, async (signal) => {
    for (;;) {
      const description = await newest(store, id);
      if ((description.memo as Memo).conversation) await idle(store, id, description, signal);
      else await store.closed(description.workflowId, signal);
      signal.throwIfAborted();
      const { report } = await readRun(store, id);
      // It is open again if someone has resumed it meanwhile.
      if (!isOpen(report)) return report;
    }
  });
}

/** Resolves when a conversation has ended its reply to every message, or has closed. */
async function idle(store: Store, id: string, { workflowId, runId, length }: Described, signal: AbortSignal) {
  let isFirst = true;
  for await (const { description, events } of tail(store, { workflowId, runId, at: length }, { signal })) {
    const { status = 'running' } = description.memo as Memo;
    const mayBeIdle = (isFirst || events.length > 0) && !isOpen({ status });
    if (mayBeIdle && !isOpen((await readRun(store, id, { text: false })).report)) return;
    isFirst = false;
  }
}

/** Tells `onWaiting` of each wait of the run while `work` goes on. */
export async function telling<T>(
  store: Store,
  id: string,
  { signal, onWaiting }: WaitOptions,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const done = new AbortController();
  const either = signal ? AbortSignal.any([signal, done.signal]) : done.signal;
  // The client adds a listener for each long poll.
  setMaxListeners(0, either);
  const working = work(either);
  try {
    return await (onWaiting
      ? Promise.race([working, watch(store, id, onWaiting, either).then(() => working)])
      : working);
  } finally {
    done.abort();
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

// A provider bills a stream that is closed early, and does not say how much. So a stopped call runs on here, unseen.
import { sleep } from '../../src/clock';
import type { Charge } from '../../src/core/budget/cost';
import { BILL_WITHIN_MS, type Bill } from '../../src/core/conversation/stop';
import { WORKER_SIGNALS } from '../../src/core/run/signals';
import type { Host } from '../host';

/** How soon the stream is closed once its run has been cancelled or deleted. */
const LOOK_MS = 750;
const TRIES = 5;

export interface Stream {
  attempt: string;
  /** Undefined if the stream breaks, or does not tell. */
  charge: Promise<Charge | undefined>;
  close: () => void;
}

export class LateBills {
  private readonly open = new Set<Promise<void>>();

  /** Sends the run the bill when the stream ends. The activity need not wait for that. */
  follow(host: Host, stream: Stream): void {
    const done: Promise<void> = this.deliver(host, stream).finally(() => this.open.delete(done));
    this.open.add(done);
  }

  /** A worker that shuts down waits for these, as it does for any call in flight. */
  async close(): Promise<void> {
    await Promise.all(this.open);
  }

  private async deliver(host: Host, stream: Stream): Promise<void> {
    const { store, clock, here } = host;
    const ended = new AbortController();
    void closeWhenUseless(host, stream, ended.signal);
    const bill: Bill = { attempt: stream.attempt, charge: await stream.charge };
    ended.abort();
    // If it never arrives, the ledger keeps the most that the call can have cost.
    for (let tries = 1; tries <= TRIES; tries++) {
      const sent = store.signal(here.workflowId, WORKER_SIGNALS.billed, bill);
      if ((await sent.catch(() => undefined)) !== undefined) return;
      await sleep(clock, 1000);
    }
  }
}

async function closeWhenUseless({ store, clock, here }: Host, { close }: Stream, ended: AbortSignal) {
  const stopTimer = clock.after(BILL_WITHIN_MS, close);
  while (await sleep(clock, LOOK_MS, ended)) {
    const run = await store.describe(here.workflowId).catch(() => null);
    if (run !== null && (run?.status !== 'RUNNING' || run.cancelRequested)) close();
  }
  stopTimer();
}

// Sends traces beside the runs. What waits is a place in a journal, so it takes little memory.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { realClock, within } from '../../src/clock';
import { causesOf } from '../../src/core/errors';
import { oneLine, plural } from '../../src/core/text';

/** Sends something, and gets `retrying` to wrap each request in. */
type Send = (retrying: (request: () => Promise<unknown>) => Promise<void>) => Promise<void>;

const AT_ONCE = 8;
const MOST_WAITING = 10_000;
const RETRY = { firstMs: 1000, mostMs: 30_000, forMs: 10 * 60_000 };
/** A worker that shuts down goes on sending until nothing has got through for this long. */
const PATIENCE_MS = 2000;

export function problemOf(error: unknown): string {
  const { code, message } = causesOf(error).at(-1) ?? {};
  return oneLine(String(message || code), 200);
}

/** Sending the same again would get the same answer. */
const isRefusal = (error: unknown) => /^4(?!08|29)\d\d$/.test(String(causesOf(error)[0]?.code));

export class Outbox {
  private readonly limit = pLimit(AT_ONCE);
  /** Each sending, with its run. */
  private readonly waiting = new Map<Promise<unknown>, string>();
  private delivered = 0;
  private closed = false;

  constructor(private readonly warn: (message: string) => void) {}

  add(run: string, send: Send): void {
    if (this.waiting.size >= MOST_WAITING) return this.lose(run, `${MOST_WAITING} others are waiting`);
    const since = Date.now();
    const sending: Promise<unknown> = this.limit(send, (request) => this.retrying(request, since))
      .catch((error) => this.closed || this.lose(run, problemOf(error)))
      .finally(() => this.waiting.delete(sending));
    this.waiting.set(sending, run);
  }

  async close(): Promise<void> {
    for (let before = -1; this.waiting.size > 0 && this.delivered > before;) {
      before = this.delivered;
      await within(realClock, PATIENCE_MS, Promise.all(this.waiting.keys()), () => []);
    }
    this.closed = true;
    this.limit.clearQueue();
    const [first, ...others] = new Set(this.waiting.values());
    if (first === undefined) return;
    const more = others.length > 0 ? `. ${plural(others.length, 'other run')} also had spans waiting` : '';
    this.lose(first, `the collector did not take it in time${more}`);
  }

  private async retrying(request: () => Promise<unknown>, since: number): Promise<void> {
    for (let ms = RETRY.firstMs; ; ms = Math.min(2 * ms, RETRY.mostMs)) {
      if (this.closed) throw new Error('The worker has shut down.');
      try {
        await request();
        return void this.delivered++;
      } catch (error) {
        if (isRefusal(error) || Date.now() - since > RETRY.forMs) throw error;
        await sleep(ms, undefined, { ref: false });
      }
    }
  }

  private lose(run: string, why: string): void {
    this.warn(`The trace of ${run} was not sent: ${why}. To send it later: loopfuse trace ${run}`);
  }
}

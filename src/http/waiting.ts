// Tells a page what holds a reply up, so that it is never left with a spinner and no word.
import type { Clock } from '../clock';
import type { Memo } from '../core/run/display';
import type { Described } from '../history/store';
import type { Chunk } from './chunks';
import { WAITS } from './words';

/** Asking whether a queue has a worker is a request of its own. */
const LOOK_FOR_WORKER_MS = 2000;

type Cause = keyof typeof WAITS;

export class Waiting {
  private told?: Cause;
  private worker = { lookedAt: -Infinity, isMissing: false };

  constructor(private readonly clock: Clock) {}

  /** A chunk, if what the run waits for has changed. */
  async news(description: Described | undefined): Promise<Chunk[]> {
    if (!description) return [];
    const cause = description.status === 'RUNNING' ? await this.causeOf(description) : undefined;
    if (cause === this.told) return [];
    this.told = cause;
    return [
      { type: 'data-waiting', data: cause ? { for: cause, message: WAITS[cause] } : null, transient: true },
    ];
  }

  private async causeOf(description: Described): Promise<Cause | undefined> {
    const { agent, status, retryingModel, pendingApprovals, pendingCalls } = description.memo as Memo;
    if (this.worker.isMissing || this.clock.now() - this.worker.lookedAt >= LOOK_FOR_WORKER_MS)
      this.worker = {
        lookedAt: this.clock.now(),
        isMissing: Boolean(await description.missingWorker(String(agent))),
      };
    if (this.worker.isMissing) return 'worker';
    if (retryingModel) return 'provider';
    if (status !== 'waiting' || pendingCalls) return undefined;
    return pendingApprovals ? 'approval' : 'budget';
  }
}

import { LRUCache } from 'lru-cache';
import { within } from '../src/clock';
import type { OutputOf } from '../src/core/run/protocol';
import { sizeOf } from '../src/core/text';
import type { Host } from './host';

type Outcome = OutputOf<'callModel' | 'runTool'>;

const KEPT_BYTES = 32 * 1024 * 1024;
/** An attempt that is still running hears that it was given up at its next heartbeat. */
const ENDING_MS = 5000;

const keyOf = (executionId: string, activityId: string) => `${executionId} ${activityId}`;

/** The outcomes of this worker's latest attempts, in case one never reaches Temporal. */
export class Attempts {
  private readonly running = new Map<string, Promise<Outcome | null>>();
  private readonly ended = new LRUCache<string, Outcome>({
    max: 5000,
    maxSize: KEPT_BYTES,
    sizeCalculation: sizeOf,
  });

  async keep<T extends Outcome>({ here }: Host, attempt: Promise<T>): Promise<T> {
    const key = keyOf(here.runId, here.activityId);
    this.running.set(
      key,
      attempt.catch(() => null),
    );
    try {
      const outcome = await attempt;
      this.ended.set(key, outcome);
      return outcome;
    } finally {
      this.running.delete(key);
    }
  }

  async recall({ here, clock }: Host, activityId: string): Promise<Outcome | null> {
    const key = keyOf(here.runId, activityId);
    const running = this.running.get(key);
    return running ? within(clock, ENDING_MS, running, () => null) : (this.ended.get(key) ?? null);
  }
}

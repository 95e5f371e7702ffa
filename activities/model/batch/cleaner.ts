// Deletes each batch once no run needs it. The provider would keep its prompts and replies for 29 days.
import { LRUCache } from 'lru-cache';
import { realClock, within } from '../../../src/clock';
import type { Store } from '../../../src/history/store';
import type { Host } from '../../host';
import type { BatchApi } from '../../providers/provider';
import { isDone, unpackMembers, type Member } from './members';

const DELETE_MS = 10_000;
const SWEEP_EVERY_MS = 600_000;
/** No run waits longer than two days for a batch, and a delete that has failed for days is not allowed. */
const GIVE_UP_MS = 7 * 86_400_000;

interface Undeleted {
  store: Store;
  /** Those that are not yet known to be done. */
  members: Member[];
  since: number;
  /** A delete has been sent. The batch's other runs do not each wait for the same failure. */
  tried?: boolean;
  /** Checks go one after another, so that a batch's runs share their findings. */
  lastCheck: Promise<void>;
}

/**
 * Each run asks after its own outcome is stored, so the last one to store it finds all the others done. A run that is
 * terminated never asks, and a delete may fail, so a worker also looks again at the batches that it has met.
 */
export class Cleaner {
  private readonly undeleted = new Map<string, Undeleted>();
  /** Some of a batch's runs ask only after it has been deleted. */
  private readonly deleted = new LRUCache<string, true>({ max: 10_000 });
  private timer?: NodeJS.Timeout;

  constructor(private readonly api: BatchApi) {}

  watch(id: string, members: string, { store }: Host): void {
    if (!this.undeleted.has(id) && !this.deleted.has(id))
      this.undeleted.set(id, {
        store,
        members: unpackMembers(members),
        since: Date.now(),
        lastCheck: Promise.resolve(),
      });
    this.timer ??= setInterval(() => void this.sweep(), SWEEP_EVERY_MS).unref();
  }

  /** Never rejects. */
  check(id: string, host?: Host): Promise<void> {
    const batch = this.undeleted.get(id);
    if (!batch) return Promise.resolve();
    return (batch.lastCheck = batch.lastCheck
      .then(() => this.deleteIfDone(id, batch, host))
      .catch(() => undefined));
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await within(realClock, DELETE_MS, this.sweep(), () => undefined);
  }

  private async sweep(): Promise<void> {
    for (const [id, { since }] of [...this.undeleted]) {
      await this.check(id);
      if (Date.now() - since > GIVE_UP_MS) this.undeleted.delete(id);
    }
  }

  private async deleteIfDone(id: string, batch: Undeleted, host?: Host): Promise<void> {
    const { store, members } = batch;
    if (!this.undeleted.has(id)) return;
    for (; members.length > 0; members.pop()) if (!(await isDone(store, members.at(-1)!))) return;
    if (host && batch.tried) return;
    batch.tried = true;
    await this.api.delete(id, host).catch((error: { status?: unknown }) => {
      // Another worker was first.
      if (error.status !== 404) throw error;
    });
    this.undeleted.delete(id);
    this.deleted.set(id, true);
  }
}

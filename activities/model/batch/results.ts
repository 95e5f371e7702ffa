// Looks at batches for all of a worker's runs, so that a thousand of them cost the API one request.
import { LRUCache } from 'lru-cache';
import { sizeOf } from '../../../src/core/text';
import type { Host } from '../../host';
import type { BatchApi, BatchResult } from '../../providers/provider';

type Results = Map<string, BatchResult | undefined>;

const LOOK_EVERY_MS = 1000;
const KEPT_BYTES = 128 * 1024 * 1024;

export class BatchResults {
  private readonly ended = new LRUCache<string, Results>({
    max: 200,
    maxSize: KEPT_BYTES,
    sizeCalculation: (results) => [...results.values()].reduce((sum, result) => sum + sizeOf(result ?? null), 1),
  });
  private readonly looks = new LRUCache<string, { until: number; results: Promise<Results | undefined> }>({
    max: 10_000,
  });
  private readonly cancels = new LRUCache<string, Promise<unknown>>({ max: 10_000 });

  constructor(private readonly api: BatchApi) {}

  /** Undefined until the batch has ended. */
  async of(id: string, host: Host): Promise<Results | undefined> {
    const known = this.ended.get(id);
    if (known) return known;
    const last = this.looks.get(id);
    if (last && host.clock.now() < last.until) return last.results;
    const look = { until: Infinity, results: this.api.results(id, host) };
    this.looks.set(id, look);
    const results = await look.results.finally(() => (look.until = host.clock.now() + LOOK_EVERY_MS));
    if (results) {
      this.ended.set(id, results);
      this.looks.delete(id);
    }
    return results;
  }

  /** A cancel that fails costs only what the reservations already cover. The next run to ask tries again. */
  async cancel(id: string): Promise<void> {
    const sent =
      this.cancels.get(id) ??
      this.api.cancel(id).catch(() => this.cancels.delete(id));
    this.cancels.set(id, sent);
    await sent;
  }

}

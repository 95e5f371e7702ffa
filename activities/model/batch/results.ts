// Looks at batches for all of a worker's runs, so that a thousand of them cost the API one request.
import type { Anthropic, Middleware } from '@anthropic-ai/sdk';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../../src/core/errors';
import { sizeOf } from '../../../src/core/text';
import type { Host } from '../../host';
import { isSameServer, proxiedFetch } from '../../network';
import { requestOptions, type BatchClient } from '../client';
import { redirectOf } from '../redirects';

type Results = Map<string, Anthropic.Messages.MessageBatchResult>;

const LOOK_EVERY_MS = 1000;
const TIMEOUT_MS = 60_000;
const KEPT_BYTES = 128 * 1024 * 1024;
const LONGEST_PAUSE_MS = 10_000;

/** A read takes two requests in a row, so under a tight rate limit it would never get to its end. */
export const sittingOutRefusal =
  (host: Host): Middleware =>
  async (request, next) => {
    const response = await next(request);
    const waitMs = Number(response.headers.get('retry-after') ?? 1) * 1000;
    if (response.status !== 429 || !(waitMs <= LONGEST_PAUSE_MS)) return response;
    await response.body?.cancel();
    await host.idle(waitMs);
    return next(request);
  };

/** A gateway may keep the results in storage on another host. Such an address is signed, and gets none of our headers. */
const fetchingElsewhereBare: Middleware = async (request, next) => {
  const response = await next(request);
  const target = redirectOf(request.url, response);
  if (!target || isSameServer(new URL(request.url), target)) return response;
  await response.body?.cancel();
  const stored = await proxiedFetch(target, { signal: request.signal });
  if (stored.ok) return stored;
  await stored.body?.cancel();
  throw new Error(`It redirects to ${target.origin}, which answered ${stored.status}.`);
};

export class BatchResults {
  private readonly ended = new LRUCache<string, Results>({
    max: 200,
    maxSize: KEPT_BYTES,
    sizeCalculation: (results) => [...results.values()].reduce((sum, result) => sum + sizeOf(result), 1),
  });
  private readonly looks = new LRUCache<string, { until: number; results: Promise<Results | undefined> }>({
    max: 10_000,
  });
  private readonly cancels = new LRUCache<string, Promise<unknown>>({ max: 10_000 });

  constructor(private readonly client: BatchClient) {}

  /** Undefined until the batch has ended. */
  async of(id: string, host: Host): Promise<Results | undefined> {
    const known = this.ended.get(id);
    if (known) return known;
    const last = this.looks.get(id);
    if (last && host.clock.now() < last.until) return last.results;
    const look = { until: Infinity, results: this.read(id, host) };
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
    const options = requestOptions(this.client, TIMEOUT_MS);
    const sent =
      this.cancels.get(id) ??
      this.client.messages.batches.cancel(id, {}, options).catch(() => this.cancels.delete(id));
    this.cancels.set(id, sent);
    await sent;
  }

  private async read(id: string, host: Host): Promise<Results | undefined> {
    const options = requestOptions(this.client, TIMEOUT_MS, [sittingOutRefusal(host)]);
    const { processing_status: status, request_counts: counts } = await this.client.messages.batches.retrieve(
      id,
      {},
      options,
    );
    if (status !== 'ended') return undefined;
    const results: Results = new Map();
    for (const line of (await this.download(id, host)).split('\n')) {
      if (!line.trim()) continue;
      const { custom_id, result } = JSON.parse(line) as Anthropic.Messages.MessageBatchIndividualResponse;
      results.set(custom_id, result);
    }
    if (results.size < counts.succeeded + counts.errored + counts.canceled + counts.expired)
      throw new Error('Its results were cut short.');
    return results;
  }

  /** The SDK's `results()` takes the key to the batch's `results_url`, which behind a gateway is another host. */
  private async download(id: string, host: Host): Promise<string> {
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), TIMEOUT_MS);
    try {
      const response = await this.client.messages.batches
        .retrieve(
          id,
          {},
          {
            ...requestOptions(this.client, TIMEOUT_MS, [fetchingElsewhereBare, sittingOutRefusal(host)]),
            path: `/v1/messages/batches/${encodeURIComponent(id)}/results`,
            headers: { accept: 'application/binary' },
            signal: silence.signal,
          },
        )
        .asResponse();
      const chunks = [];
      for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
        chunks.push(chunk);
        timer.refresh();
      }
      return Buffer.concat(chunks).toString();
    } catch (error) {
      // Without its status, since a 404 here does not show that the batch is gone.
      throw new Error(`Its results did not arrive: ${messageOf(error)}`, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }
}

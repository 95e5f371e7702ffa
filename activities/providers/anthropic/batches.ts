// The Message Batches API.
import type { Anthropic, Middleware } from '@anthropic-ai/sdk';
import { messageOf } from '../../../src/core/errors';
import type { Host } from '../../host';
import { isSameServer, proxiedFetch } from '../../network';
import type { BatchApi, BatchResult } from '../provider';
import { redirectOf, requestOptions, type ModelClient } from './client';
import { modelFault } from './faults';
import { completionOf, paramsOf } from './messages';

const CREATE_MS = 120_000;
const READ_MS = 60_000;
const BRIEF_MS = 10_000;
const LONGEST_PAUSE_MS = 10_000;

export function batchApi(client: ModelClient, batches: Anthropic['messages']['batches']): BatchApi {
  /** The SDK's `results()` takes the key to the batch's `results_url`, which behind a gateway is another host. */
  async function download(id: string, host: Host): Promise<string> {
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), READ_MS);
    try {
      const response = await batches
        .retrieve(
          id,
          {},
          {
            ...requestOptions(client, READ_MS, [fetchingElsewhereBare, sittingOutRefusal(host)]),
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

  return {
    entry: (custom_id, request) => ({ custom_id, params: paramsOf(client, request) }),

    async create(entries) {
      const requests = entries as Anthropic.Messages.BatchCreateParams.Request[];
      const { id } = await batches.create({ requests }, requestOptions(client, CREATE_MS));
      if (typeof id !== 'string') throw new Error('The answer to a new batch had no id.');
      return id;
    },

    async newestAt() {
      const [newest] = (await batches.list({ limit: 1 }, requestOptions(client, BRIEF_MS))).data;
      return newest && Date.parse(newest.created_at);
    },

    async results(id, host) {
      const options = requestOptions(client, READ_MS, [sittingOutRefusal(host)]);
      const { processing_status: status, request_counts: counts } = await batches.retrieve(id, {}, options);
      if (status !== 'ended') return undefined;
      const results = new Map<string, BatchResult | undefined>();
      for (const line of (await download(id, host)).split('\n')) {
        if (!line.trim()) continue;
        const { custom_id, result } = JSON.parse(line) as Anthropic.Messages.MessageBatchIndividualResponse;
        results.set(custom_id, result && resultOf(result, host.clock.now()));
      }
      if (results.size < counts.succeeded + counts.errored + counts.canceled + counts.expired)
        throw new Error('Its results were cut short.');
      return results;
    },

    cancel: (id) => batches.cancel(id, {}, requestOptions(client, READ_MS)),
    delete: (id, host) =>
      batches.delete(id, {}, requestOptions(client, BRIEF_MS, host ? [sittingOutRefusal(host)] : [])),
  };
}

/** The API bills only those that succeeded. A result that lacks its parts must not keep the others from being read. */
function resultOf(result: Anthropic.Messages.MessageBatchResult, now: number): BatchResult | undefined {
  if (result.type === 'succeeded') return result.message && { completion: completionOf(result.message) };
  if (result.type !== 'errored') {
    const message = `The batch ${result.type === 'expired' ? 'expired' : 'was cancelled'} before this request had its turn.`;
    return { fault: { errorClass: 'transient', message, unbilled: true, outage: true } };
  }
  const { type, message, ...rest } = result.error?.error ?? {};
  const errorCode = (rest as { details?: { error_code?: string } }).details?.error_code;
  return { fault: { ...modelFault({ type, message, errorCode }, now), unbilled: true } };
}

/** A read takes two requests in a row, so under a tight rate limit it would never get to its end. */
const sittingOutRefusal =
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

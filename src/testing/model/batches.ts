// The routes of Message Batches.
import type Anthropic from '@anthropic-ai/sdk';
import type { Clock } from '../../clock';
import { messageOf } from '../../core/errors';
import {
  errorBody,
  sendError,
  sendJson,
  wholeMessage,
  type Incoming,
  type Wire,
  type WireMessage,
} from './respond';
import type { ModelRequest, ScriptedReply } from './script';

export const BATCHES_PATH = '/v1/messages/batches';

const MOST = { requests: 100_000, bytes: 256 * 1024 * 1024 };
const DAY_MS = 86_400_000;

/** There is no message where the reply is an error, or has expired. */
export interface Played {
  reply: ScriptedReply;
  message?: WireMessage;
}

type Result =
  | { type: 'canceled' | 'expired' }
  | { type: 'errored'; error: object }
  | { type: 'succeeded'; message: object };

interface Batch {
  id: string;
  createdAt: number;
  cancelledAt?: number;
  endedAt?: number;
  size: number;
  waiting: { custom_id: string; play: () => Promise<Played> }[];
  results: { custom_id: string; result: Result }[];
  /** Set until it begins. */
  stopTimer?: () => void;
}

export class ScriptedBatches {
  private readonly byId = new Map<string, Batch>();
  private created = 0;

  constructor(
    private readonly clock: Clock,
    private readonly waitMs: number,
    private readonly take: (request: ModelRequest, batch: string) => () => Promise<Played>,
  ) {}

  serve({ method = 'POST', origin = '', path, authorized, body }: Incoming, response: Wire): void {
    if (!authorized) return sendError(response, { status: 401 });
    const [, id, action = ''] = path.slice(BATCHES_PATH.length).split('/');
    const send = (batch: Batch) => sendJson(response, 200, described(batch, origin));
    if (!id && method === 'GET') {
      const data = [...this.byId.values()].reverse().map((batch) => described(batch, origin));
      return sendJson(response, 200, {
        data,
        has_more: false,
        first_id: data[0]?.id,
        last_id: data.at(-1)?.id,
      });
    }
    if (!id) {
      if (Buffer.byteLength(body) > MOST.bytes) return sendError(response, { status: 413 });
      const { requests } = JSON.parse(body) as Anthropic.Messages.BatchCreateParams;
      const problem = problemWith(requests);
      return problem ? sendError(response, { status: 400, message: problem }) : send(this.create(requests));
    }

    const batch = this.byId.get(id);
    if (!batch) return sendError(response, { status: 404 });
    const route = `${method} ${action}`.trim();
    if (route === 'GET') return send(batch);
    if (route === 'POST cancel') return send(this.cancel(batch));
    if (route !== 'GET results' && route !== 'DELETE') return sendError(response, { status: 404 });
    if (batch.endedAt === undefined)
      return sendError(response, { status: 400, message: 'The batch has not ended' });
    if (route === 'DELETE') {
      this.byId.delete(id);
      return sendJson(response, 200, { id, type: 'message_batch_deleted' });
    }
    response.open(200, { 'content-type': 'application/x-jsonl' });
    // The API promises no order.
    for (const line of batch.results.toReversed()) response.write(`${JSON.stringify(line)}\n`);
    response.end();
  }

  /** The ids of those that have not been deleted. */
  get stored(): string[] {
    return [...this.byId.keys()];
  }

  close(): void {
    for (const batch of this.byId.values()) batch.stopTimer?.();
  }

  private create(requests: Anthropic.Messages.BatchCreateParams.Request[]): Batch {
    const id = `msgbatch_${++this.created}`;
    const waiting = requests.map(({ custom_id, params }) => ({ custom_id, play: this.take(params, id) }));
    const batch: Batch = { id, createdAt: this.clock.now(), size: requests.length, waiting, results: [] };
    this.byId.set(id, batch);
    this.beginAfter(Math.min(this.waitMs, DAY_MS), batch);
    return batch;
  }

  private cancel(batch: Batch): Batch {
    if (batch.endedAt === undefined) batch.cancelledAt ??= this.clock.now();
    if (batch.stopTimer) this.beginAfter(0, batch);
    return batch;
  }

  private beginAfter(ms: number, batch: Batch): void {
    batch.stopTimer?.();
    batch.stopTimer = this.clock.after(ms, () => void this.work(batch));
  }

  /** One request after another, so each can read what those before it cached. */
  private async work(batch: Batch): Promise<void> {
    batch.stopTimer = undefined;
    for (const { custom_id, play } of batch.waiting.splice(0)) {
      const skipped =
        batch.cancelledAt !== undefined ? 'canceled' : this.waitMs >= DAY_MS ? 'expired' : undefined;
      const result: Result = skipped ? { type: skipped } : resultOf(await play().catch(brokenScript));
      batch.results.push({ custom_id, result });
    }
    batch.endedAt = this.clock.now();
  }
}

const brokenScript = (error: unknown): Played => ({
  reply: { error: { status: 400, message: `The request or the script is broken: ${messageOf(error)}` } },
});

function resultOf({ reply, message }: Played): Result {
  if (message) return { type: 'succeeded', message: wholeMessage(message) };
  return reply.error ? { type: 'errored', error: errorBody(reply.error) } : { type: 'expired' };
}

function problemWith(requests: { custom_id: string }[]): string | undefined {
  if (!Array.isArray(requests) || requests.length === 0 || requests.length > MOST.requests)
    return `requests: must have from 1 to ${MOST.requests} items`;
  const ids = requests.map(({ custom_id }) => custom_id);
  if (!ids.every((id) => typeof id === 'string' && /^[\w-]{1,64}$/.test(id)))
    return 'custom_id: should match ^[a-zA-Z0-9_-]{1,64}$';
  return new Set(ids).size < ids.length ? 'custom_id: must be unique within a batch' : undefined;
}

function described(
  { id, createdAt, cancelledAt, endedAt, size, results }: Batch,
  origin: string,
): Anthropic.Messages.MessageBatch {
  const time = (ms?: number) => (ms === undefined ? null : new Date(ms).toISOString());
  const hasEnded = endedAt !== undefined;
  const request_counts = {
    processing: hasEnded ? 0 : size,
    succeeded: 0,
    errored: 0,
    canceled: 0,
    expired: 0,
  };
  if (hasEnded) for (const { result } of results) request_counts[result.type] += 1;
  return {
    id,
    type: 'message_batch',
    processing_status: hasEnded ? 'ended' : cancelledAt === undefined ? 'in_progress' : 'canceling',
    request_counts,
    created_at: time(createdAt)!,
    expires_at: time(createdAt + DAY_MS)!,
    ended_at: time(endedAt),
    cancel_initiated_at: time(cancelledAt),
    archived_at: null,
    results_url: hasEnded ? `${origin}${BATCHES_PATH}/${id}/results` : null,
  };
}

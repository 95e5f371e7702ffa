// A model attempt through Message Batches is three activities: one sends it, and free ones look for its result and
// release the batch.
import { LRUCache } from 'lru-cache';
import { hash } from '../../../src/core/ids';
import type { ModelFault } from '../../../src/core/model/faults';
import type {
  BatchLook,
  CollectRequest,
  InputOf,
  ModelAttempt,
  OutputOf,
} from '../../../src/core/run/protocol';
import { sizeOf } from '../../../src/core/text';
import { readAttempt } from '../../../src/history/transcript/turn';
import { refuseReset, type Host } from '../../host';
import type { BatchApi, BatchResult, Provider } from '../../providers/provider';
import { cleaned, prepare, received, type ModelOptions } from '../prepare';
import { Cleaner } from './cleaner';
import { Gatherer } from './gatherer';
import type { Member } from './members';

const NO_BATCHES: ModelFault = {
  errorClass: 'validation',
  message: "This worker's client has no Message Batches. Bedrock, Vertex and Foundry do not offer them.",
  unbilled: true,
};

const NO_RESULT: ModelFault = {
  errorClass: 'transient',
  message: 'The batch ended with no result for this request.',
};

const customIdOf = ({ here }: Host) => hash(`${here.runId} ${here.activityId}`, 32);

export class Batches {
  private parts?: {
    provider: Provider;
    api: BatchApi;
    gatherer: Gatherer;
    results: BatchResults;
    cleaner: Cleaner;
  };

  constructor(private readonly options: ModelOptions) {}

  async send(input: ModelAttempt, host: Host): Promise<OutputOf<'callModel'>> {
    refuseReset(host, input.checkpoint);
    const { here, site, clock, cancelled, draining: hurry } = host;
    const failed = (fault: ModelFault) => ({ fault: cleaned(this.options.redact, fault), elapsedMs: 0 });
    const parts = this.open();
    if (!parts) return failed(NO_BATCHES);
    const prepared = await prepare(this.options, input, host).catch((error) => ({
      fault: { ...parts.provider.fault(error, clock.now()), unbilled: true, outage: false },
    }));
    if ('fault' in prepared) return failed(prepared.fault);

    const { marks } = prepared;
    const customId = customIdOf(host);
    const member: Member = [here.workflowId, here.activityId];
    const request = parts.api.entry(customId, prepared.request);
    const sent = await parts.gatherer.add(`${site} ${input.route.batch}`, { request, member }, clock, {
      cancelled,
      hurry,
    });
    if ('fault' in sent) return failed(sent.fault);
    const { id, size, members } = sent;
    parts.cleaner.watch(id, members, host);
    return { batch: { id, size, customId, activityId: here.activityId }, members, marks, elapsedMs: 0 };
  }

  async collect({ batch, marks, cancelFor }: CollectRequest, host: Host): Promise<BatchLook> {
    const { clock, store } = host;
    const parts = this.open();
    if (!parts) return { waiting: true, problem: NO_BATCHES.message };
    const { provider, results } = parts;
    if (cancelFor !== undefined) {
      // A batch can only be cancelled whole, so one run's cancel leaves it to the others of a job that goes on.
      const job = await store.describe(cancelFor);
      if (batch.size > 1 && job?.status === 'RUNNING' && !job.cancelRequested) return { waiting: false };
      await results.cancel(batch.id);
    }

    let all;
    try {
      all = await results.of(batch.id, host);
    } catch (error) {
      const fault = cleaned(this.options.redact, provider.fault(error, clock.now()));
      const message = `Could not read the batch ${batch.id}: ${fault.message}`;
      // It is paid for, so it is worth waiting for a key to be mended too. Only a batch that is gone is given up.
      const isGone = (error as { status?: unknown }).status === 404;
      return isGone
        ? { fault: { errorClass: 'transient', message }, elapsedMs: 0 }
        : { waiting: true, problem: message };
    }
    if (!all) return { waiting: true };
    const result = all.get(batch.customId) ?? { fault: NO_RESULT };
    if ('fault' in result) return { fault: cleaned(this.options.redact, result.fault), marks, elapsedMs: 0 };

    // The journal takes this for the outcome of the attempt, so the new context has that attempt's name.
    const asAttempt = { ...host, here: { ...host.here, activityId: batch.activityId }, store };
    const input = await readAttempt(asAttempt.store, asAttempt.here);
    const context = await this.options.contexts.load(host, input.checkpoint.context);
    return {
      reply: received(this.options, input, asAttempt, context, result.completion),
      marks,
      elapsedMs: 0,
    };
  }

  async release({ id, members }: InputOf<'releaseBatch'>, host: Host): Promise<void> {
    const cleaner = this.open()?.cleaner;
    cleaner?.watch(id, members, host);
    await cleaner?.check(id, host);
  }

  async close(): Promise<void> {
    await this.parts?.cleaner.close();
  }

  private open() {
    const provider = this.options.providers.claude;
    const api = this.parts ? undefined : provider?.batches;
    if (provider && api)
      this.parts = {
        provider,
        api,
        gatherer: new Gatherer(provider, api),
        results: new BatchResults(api),
        cleaner: new Cleaner(api),
      };
    return this.parts;
  }
}

// Looks at batches for all of a worker's runs, so that a thousand of them cost the API one request.

type Results = Map<string, BatchResult | undefined>;

const LOOK_EVERY_MS = 1000;
const KEPT_BYTES = 128 * 1024 * 1024;

class BatchResults {
  private readonly ended = new LRUCache<string, Results>({
    max: 200,
    maxSize: KEPT_BYTES,
    sizeCalculation: (results) =>
      [...results.values()].reduce((sum, result) => sum + sizeOf(result ?? null), 1),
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
    const sent = this.cancels.get(id) ?? this.api.cancel(id).catch(() => this.cancels.delete(id));
    this.cancels.set(id, sent);
    await sent;
  }
}

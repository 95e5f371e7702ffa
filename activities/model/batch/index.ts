// A model attempt through Message Batches is three activities: one sends it, and free ones look for its result and
// release the batch.
import type Anthropic from '@anthropic-ai/sdk';
import { hash } from '../../../src/core/ids';
import { modelFault, type ModelFault } from '../../../src/core/model/faults';
import type {
  BatchLook,
  CollectRequest,
  InputOf,
  ModelAttempt,
  OutputOf,
} from '../../../src/core/run/protocol';
import { readAttempt } from '../../../src/history/transcript/turn';
import { refuseReset, type Host } from '../../host';
import { hasBatches } from '../client';
import { cleaned, prepare, received, type ModelOptions } from '../prepare';
import { Cleaner } from './cleaner';
import { Gatherer } from './gatherer';
import type { Member } from './members';
import { BatchResults } from './results';

const NO_BATCHES: ModelFault = {
  errorClass: 'validation',
  message: "This worker's client has no Message Batches. Bedrock, Vertex and Foundry do not offer them.",
  unbilled: true,
};

const customIdOf = ({ here }: Host) => hash(`${here.runId} ${here.activityId}`, 32);

export class Batches {
  private parts?: { gatherer: Gatherer; results: BatchResults; cleaner: Cleaner };

  constructor(private readonly options: ModelOptions) {}

  async send(input: ModelAttempt, host: Host): Promise<OutputOf<'callModel'>> {
    refuseReset(host, input.checkpoint);
    const { here, site, clock, cancelled, draining: hurry } = host;
    const failed = (fault: ModelFault) => ({ fault: cleaned(this.options.redact, fault), elapsedMs: 0 });
    const parts = this.open();
    if (!parts) return failed(NO_BATCHES);
    const prepared = await prepare(this.options, input, host).catch((error) => ({
      fault: { ...modelFault(error, clock.now()), unbilled: true, outage: false },
    }));
    if ('fault' in prepared) return failed(prepared.fault);

    const { params, marks } = prepared;
    const customId = customIdOf(host);
    const member: Member = [here.workflowId, here.activityId];
    const request = { custom_id: customId, params };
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
    const results = this.open()?.results;
    if (!results) return { waiting: true, problem: NO_BATCHES.message };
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
      const fault = cleaned(this.options.redact, modelFault(error, clock.now()));
      const message = `Could not read the batch ${batch.id}: ${fault.message}`;
      // It is paid for, so it is worth waiting for a key to be mended too. Only a batch that is gone is given up.
      const isGone = (error as { status?: unknown }).status === 404;
      return isGone
        ? { fault: { errorClass: 'transient', message }, elapsedMs: 0 }
        : { waiting: true, problem: message };
    }
    if (!all) return { waiting: true };
    const result = all.get(batch.customId);
    if (result?.type !== 'succeeded')
      return { fault: cleaned(this.options.redact, faultOf(result, clock.now())), marks, elapsedMs: 0 };

    // The journal takes this for the outcome of the attempt, so the new context has that attempt's name.
    const asAttempt = { ...host, here: { ...host.here, activityId: batch.activityId }, store };
    const input = await attemptOf(asAttempt);
    const context = await this.options.contexts.load(host, input.checkpoint.context);
    return { reply: received(this.options, input, asAttempt, context, result.message), marks, elapsedMs: 0 };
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
    const { client } = this.options;
    if (hasBatches(client))
      this.parts ??= {
        gatherer: new Gatherer(client),
        results: new BatchResults(client),
        cleaner: new Cleaner(client),
      };
    return this.parts;
  }
}

/** The API bills none of these. */
function faultOf(
  result: Exclude<Anthropic.Messages.MessageBatchResult, { type: 'succeeded' }> | undefined,
  now: number,
): ModelFault {
  if (!result)
    return { errorClass: 'transient', message: 'The batch ended with no result for this request.' };
  if (result.type !== 'errored') {
    const message = `The batch ${result.type === 'expired' ? 'expired' : 'was cancelled'} before this request had its turn.`;
    return { errorClass: 'transient', message, unbilled: true, outage: true };
  }
  const { type, message, ...rest } = result.error.error ?? {};
  const errorCode = (rest as { details?: { error_code?: string } }).details?.error_code;
  return { ...modelFault({ type, message, errorCode }, now), unbilled: true };
}

const attemptOf = ({ store, here }: Host) => readAttempt(store, here);

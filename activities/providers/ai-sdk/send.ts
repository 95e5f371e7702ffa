// One request to an AI SDK model, and its reply.
import { realClock } from '../../../src/clock';
import { UsageError } from '../../../src/core/errors';
import type { Completion, ProviderRequest, SendOptions } from '../provider';
import { Connection } from './connection';
import { FailedAttempt } from './faults';
import { ReplyReader } from './reply';
import { callOf } from './request';
import type { Options, Streamed } from './specification';
import type { Target } from './target';
import { likelyTokens, OutputMeter } from './tokens';

/** A reply that has passed its cap gets this long to end, since its usage would tell the real bill. */
const PAST_CAP_MS = 250;

export async function send(
  target: Target,
  given: Options | undefined,
  request: ProviderRequest,
  { signal, idleMs, clock = realClock, onStart, onText, onThinking }: SendOptions,
): Promise<Completion> {
  const close = new AbortController();
  const abortSignal = AbortSignal.any([signal, close.signal]);
  const timeSilence = () =>
    clock.after(idleMs, () => close.abort(new Error(`The model sent nothing for ${idleMs / 1000} s.`)));
  let endSilence = timeSilence();
  const [reply, output] = [new ReplyReader(request, target), new OutputMeter()];
  let cancelCap: (() => void) | undefined;
  let connection: Connection | undefined;
  let hasStarted = false;

  async function read(): Promise<Completion> {
    const { options, addToBody } = callOf(request, target, given);
    connection = new Connection(target.model, { idleMs, addToBody });
    const asked = { ...options, abortSignal, includeRawChunks: true };
    const { stream, response } = (await connection.model.doStream(asked as never)) as Streamed;
    hasStarted = true;
    // No usage is passed on, since none is sure until the end.
    onStart({}, new Headers(response?.headers));
    // Gemini's adapter takes a stream that is cancelled for one that has ended, and goes on. The signal closes it.
    for await (const part of stream.values({ preventCancel: true })) {
      abortSignal.throwIfAborted();
      endSilence();
      endSilence = timeSilence();
      reply.add(part);
      // A wrapped model has no `Connection` to refuse the request that would follow.
      if (reply.chunks.ending === 'CONTINUATION' && connection.isSent === undefined) break;
      if (!('delta' in part) || !part.delta) continue;
      if (part.type === 'text-delta') onText(part.delta);
      if (part.type === 'reasoning-delta') onThinking?.(part.delta);
      output.add(part.delta);
      if (output.tokens > request.maxTokens)
        cancelCap ??= clock.after(PAST_CAP_MS, () => close.abort(capIgnored(request)));
    }
    return reply.completion();
  }

  try {
    signal.throwIfAborted();
    return await Promise.race([read(), aborted(abortSignal)]);
  } catch (error) {
    throw new FailedAttempt(close.signal.aborted ? close.signal.reason : error, {
      isSent: connection ? connection.isSent : false,
      hasStarted,
      hasOutput: output.tokens > 0,
      maxTokens: request.maxTokens,
      keys: connection?.keys ?? [],
      promptTokens: () => likelyTokens(request.body),
    });
  } finally {
    endSilence();
    cancelCap?.();
    close.abort();
  }
}

/** For a model that does not heed its signal. */
const aborted = (signal: AbortSignal) =>
  new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason as Error)));

const capIgnored = ({ maxTokens }: ProviderRequest) =>
  new UsageError(
    `The server ignored the output cap of ${maxTokens} tokens, so its stream was closed. ` +
      'No budget can hold on it: use a server or a route that heeds max_tokens.',
    { code: 'cap-ignored' },
  );

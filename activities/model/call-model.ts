import type Anthropic from '@anthropic-ai/sdk';
import type { Redact } from '../../src/agent/secrets';
import { chargeFor, promptTokensOf, type Usage } from '../../src/core/budget/cost';
import { extend, freshSize } from '../../src/core/conversation/context';
import { modelFault, type ModelFault } from '../../src/core/conversation/model-faults';
import type { LiveText, ModelAttempt, ModelReply } from '../../src/core/run/protocol';
import { cut } from '../../src/core/text';
import { withDeadline } from '../deadline';
import { currentRun, refuseReset, type Host, type Implementations } from '../host';
import type { Contexts } from './contexts';
import { replyOf, requestFor } from './request';

/** What is needed of a client, so that those for Bedrock and Vertex fit too. */
export interface ModelClient {
  messages: Pick<Anthropic['messages'], 'stream'> & Partial<Pick<Anthropic['messages'], 'countTokens'>>;
  apiKey?: string | null;
  authToken?: string | null;
}

export interface ModelOptions {
  client: ModelClient;
  contexts: Contexts;
  redact: Redact;
  onText?: (live: LiveText) => void;
}

/** A heartbeat carries the end of the text so far, for anyone who follows the run. */
const LIVE_CHARACTERS = 8000;

export function modelActivities({
  client,
  contexts,
  redact,
  onText,
}: ModelOptions): Pick<Implementations, 'callModel' | 'countTokens'> {
  function callModel(input: ModelAttempt, host: Host) {
    refuseReset(host, input.checkpoint);
    const { route, maxTokens, aside: side } = input;
    const { runId, activityId } = host.here;
    const live: LiveText = {
      run: currentRun(host),
      attempt: `${runId}/${activityId}`,
      turn: input.checkpoint.turns + 1,
      offset: 0,
      text: '',
    };
    let sent = false;
    let usage: Usage | undefined;

    const faulted = (fault: ModelFault) => {
      const seen = chargeFor({ usage }, route);
      const promptTokens = seen && promptTokensOf(seen);
      return {
        fault: {
          ...fault,
          message: cut(redact(fault.message), 2000),
          unbilled: !sent || fault.unbilled,
          promptTokens,
        },
      };
    };

    async function stream(signal: AbortSignal): Promise<{ reply: ModelReply }> {
      const context = await contexts.load(host, input.checkpoint.context);
      signal.throwIfAborted();
      sent = true;
      const events = client.messages.stream(
        { ...requestFor(context, input), max_tokens: maxTokens },
        { signal, maxRetries: 0, timeout: input.idleMs, streamIdleTimeout: input.idleMs },
      );
      let iterations: Usage['iterations'];
      events.on('streamEvent', (event) => {
        if (event.type === 'message_start') usage = event.message.usage;
        // The SDK's accumulator drops these.
        if (event.type === 'message_delta') iterations = (event.usage as Usage | undefined)?.iterations;
      });
      events.on('text', (text) => {
        if (side?.purpose === 'summary') return;
        onText?.({ ...live, offset: live.offset + live.text.length, text });
        const all = live.text + text;
        live.text = all.slice(-LIVE_CHARACTERS);
        live.offset += all.length - live.text.length;
      });
      const message = await events.finalMessage();

      const reply = replyOf(message);
      const charge = chargeFor({ model: message.model, usage: { iterations, ...message.usage } }, route);
      const next = extend(context, input.messages, reply.content, side);
      const size = side?.purpose === 'summary' ? freshSize(next) : undefined;
      return { reply: { ...reply, charge, context: contexts.keep(host, next), size } };
    }

    host.heartbeatWith(() => live);
    return withDeadline<{ reply: ModelReply } | { fault: ModelFault }>(host, {
      deadlineMs: input.deadlineMs,
      run: (signal) => stream(signal).catch((error) => faulted(modelFault(error, host.clock.now()))),
      interrupted: faulted,
    });
  }

  return {
    callModel,
    async countTokens(request, host) {
      const params = requestFor(await contexts.load(host, request.context), request);
      // Without a count the looser bound stands, which is safe.
      const counted = await client.messages
        .countTokens?.(params, { maxRetries: 0, timeout: 20_000 })
        .catch(() => undefined);
      return counted?.input_tokens || null;
    },
  };
}

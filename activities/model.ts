import type Anthropic from '@anthropic-ai/sdk';
import { extend, freshSize } from '../src/core/context';
import { chargeFor, promptTokensOf, type Usage } from '../src/core/cost';
import { modelFault } from '../src/core/model-faults';
import type { Activities, LiveText, ModelAttempt, ModelFault, ModelReply } from '../src/core/protocol';
import { cut } from '../src/core/text';
import { attempt, beating, currentRun, here, refuseReset } from './attempt';
import type { Contexts } from './contexts';
import { replyOf, requestFor } from './model-request';
import type { Redact } from './secrets';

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
}: ModelOptions): Pick<Activities, 'callModel' | 'countTokens'> {
  function callModel(input: ModelAttempt) {
    refuseReset(input.checkpoint);
    const { route, maxTokens, aside } = input;
    const { runId, activityId } = here();
    const live: LiveText = {
      run: currentRun(),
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
      const context = await contexts.load(input.checkpoint.context);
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
        if (aside?.purpose === 'summary') return;
        onText?.({ ...live, offset: live.offset + live.text.length, text });
        const all = live.text + text;
        live.text = all.slice(-LIVE_CHARACTERS);
        live.offset += all.length - live.text.length;
      });
      const message = await events.finalMessage();

      const reply = replyOf(message);
      const charge = chargeFor({ model: message.model, usage: { iterations, ...message.usage } }, route);
      const next = extend(context, input.messages, reply.content, aside);
      const size = aside?.purpose === 'summary' ? freshSize(next) : undefined;
      return { reply: { ...reply, charge, context: contexts.keep(next), size } };
    }

    return attempt<{ reply: ModelReply } | { fault: ModelFault }>({
      deadlineMs: input.deadlineMs,
      run: (signal) => stream(signal).catch((error) => faulted(modelFault(error, Date.now()))),
      interrupted: faulted,
      details: () => live,
    });
  }

  return {
    callModel,
    countTokens: (request) =>
      beating(async () => {
        const params = requestFor(await contexts.load(request.context), request);
        // Without a count the looser bound stands, which is safe.
        const counted = await client.messages
          .countTokens?.(params, { maxRetries: 0, timeout: 20_000 })
          .catch(() => undefined);
        return counted?.input_tokens || null;
      }),
  };
}

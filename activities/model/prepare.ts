// The two ends of a model call, whichever way it is sent: its request, and what its reply makes of the context.
import type Anthropic from '@anthropic-ai/sdk';
import { providerOf } from '../../src/agent/provider';
import type { Redact } from '../../src/agent/secrets';
import { chargeFor } from '../../src/core/budget/cost';
import type { ModelFault } from '../../src/core/model/faults';
import { requestFor } from '../../src/core/model/request';
import type { LiveText, ModelAttempt, ModelReply } from '../../src/core/run/protocol';
import { cut } from '../../src/core/text';
import { markOf, marksFor, withMarks } from '../../src/core/transcript/cache-marks';
import { extend, freshSize, type Context } from '../../src/core/transcript/context';
import type { Files } from '../files';
import type { Host } from '../host';
import type { ModelClient } from './client';
import type { Contexts } from './contexts';
import type { Gates } from './gate';
import type { Prefixes } from './prefixes';
import { replyOf } from './reply';

export interface ModelOptions {
  client: ModelClient;
  contexts: Contexts;
  files: Files;
  gates: Gates;
  prefixes: Prefixes;
  redact: Redact;
  onText?: (live: LiveText) => void;
}

export interface Prepared {
  context: Context;
  params: Anthropic.MessageCreateParamsNonStreaming;
  marks: number[];
}

export async function prepare(
  { client, contexts, files, prefixes }: ModelOptions,
  input: ModelAttempt,
  host: Host,
): Promise<Prepared | { fault: ModelFault }> {
  const { route, checkpoint, aside: side } = input;
  const provider = providerOf(client, route.model);
  const context = await contexts.load(host, checkpoint.context);
  const { prompt } = context;
  const request = requestFor(context, input);
  const messages = await files.fill(host, request.messages, input.messages, provider);
  if (!Array.isArray(messages)) return { fault: messages };

  const isLast = isTurnOfTask(input) && prefixes.of(route.model, prompt).usuallyEndsAt(checkpoint.turns + 1);
  const end = isLast ? 'none' : provider.cloud ? 'marked' : 'automatic';
  const marks = marksFor(messages, side?.excerptBytes ? 0 : Math.max(0, context.messages.length - 1), end);
  const { container } = checkpoint;
  const params = {
    ...request,
    messages: withMarks(prompt, messages, marks),
    // One that has expired would fail the request, and without it the API makes a new one.
    ...(container && !(Date.parse(container.expiresAt) <= host.clock.now()) && { container: container.id }),
    ...(end === 'automatic' && { cache_control: markOf(prompt) }),
    max_tokens: input.maxTokens,
  };
  return { context, params, marks };
}

/** A conversation goes on after its answers. */
const isTurnOfTask = ({ aside, messagesRead }: ModelAttempt) => !aside && messagesRead === undefined;

/** `host.here` names the new context. */
export function received(
  { contexts, prefixes }: ModelOptions,
  input: ModelAttempt,
  host: Host,
  context: Context,
  message: Anthropic.Message,
): ModelReply {
  const { route, checkpoint, aside: side } = input;
  const reply = replyOf(message, input.format);
  if (isTurnOfTask(input))
    prefixes.of(route.model, context.prompt).replied(checkpoint.turns + 1, reply.stopReason !== 'end_turn');
  const next = extend(context, input.messages, reply.content, side);
  const size = side?.purpose === 'summary' ? freshSize(next) : undefined;
  return { ...reply, charge: chargeFor(message, route), context: contexts.keep(host, next), size };
}

/** A fault as it may be stored. */
export const cleaned = (redact: Redact, fault: ModelFault): ModelFault => ({
  ...fault,
  message: cut(redact(fault.message), 2000),
});

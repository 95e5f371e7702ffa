// The two ends of a model call, whichever way it is sent: its request, and what its reply makes of the context.
import type { Redact } from '../../src/agent/secrets';
import { chargeFor } from '../../src/core/budget/cost';
import type { ModelFault } from '../../src/core/model/faults';
import { requestFor } from '../../src/core/model/request';
import type { LiveText, ModelAttempt, ModelReply } from '../../src/core/run/protocol';
import { cut } from '../../src/core/text';
import { extend, freshSize, type Context } from '../../src/core/transcript/context';
import type { Files } from '../files';
import type { Host } from '../host';
import type { Completion, Provider, ProviderRequest } from '../providers/provider';
import type { Contexts } from './contexts';
import type { Gates } from './gate';
import type { Prefixes } from './prefixes';
import { replyOf } from './reply';

export interface ModelOptions {
  provider: Provider;
  contexts: Contexts;
  files: Files;
  gates: Gates;
  prefixes: Prefixes;
  redact: Redact;
  onText?: (live: LiveText) => void;
}

export interface Prepared {
  context: Context;
  request: ProviderRequest;
  marks: number[];
}

export async function prepare(
  { provider, contexts, files, prefixes }: ModelOptions,
  input: ModelAttempt,
  host: Host,
): Promise<Prepared | { fault: ModelFault }> {
  const { route, checkpoint, aside: side } = input;
  const context = await contexts.load(host, checkpoint.context);
  const { prompt } = context;
  const body = requestFor(context, input);
  const messages = await files.fill(host, body.messages, input.messages, provider.capabilities(route.model));
  if (!Array.isArray(messages)) return { fault: messages };

  const isLast = isTurnOfTask(input) && prefixes.of(route.model, prompt).usuallyEndsAt(checkpoint.turns + 1);
  const sentBefore = side?.excerptBytes ? 0 : Math.max(0, context.messages.length - 1);
  const { container } = checkpoint;
  const request = {
    body: { ...body, messages },
    maxTokens: input.maxTokens,
    // One that has expired would fail the request, and without it the API makes a new one.
    container: container && !(Date.parse(container.expiresAt) <= host.clock.now()) ? container.id : undefined,
    cache: { ttl: prompt.ttl, sentBefore, isLast },
  };
  return { context, request, marks: provider.cacheMarks?.(request) ?? [] };
}

/** A conversation goes on after its answers. */
const isTurnOfTask = ({ aside, messagesRead }: ModelAttempt) => !aside && messagesRead === undefined;

/** `host.here` names the new context. */
export function received(
  { contexts, prefixes }: ModelOptions,
  input: ModelAttempt,
  host: Host,
  context: Context,
  completion: Completion,
): ModelReply {
  const { route, checkpoint, aside: side } = input;
  const reply = replyOf(completion, input.format);
  if (isTurnOfTask(input))
    prefixes.of(route.model, context.prompt).replied(checkpoint.turns + 1, reply.stopReason !== 'end_turn');
  const next = extend(context, input.messages, reply.content, side);
  const size = side?.purpose === 'summary' ? freshSize(next, route.bounds) : undefined;
  return { ...reply, charge: chargeFor(completion, route), context: contexts.keep(host, next), size };
}

/** A fault as it may be stored. */
export const cleaned = (redact: Redact, fault: ModelFault): ModelFault => ({
  ...fault,
  message: cut(redact(fault.message), 2000),
});

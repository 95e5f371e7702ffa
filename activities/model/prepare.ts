// The two ends of a model call, whichever way it is sent: its request, and what its reply makes of the context.
import type { Redact } from '../../src/agent/secrets';
import { chargeFor } from '../../src/core/budget/cost';
import { isDeeper, MAX_DEPTH } from '../../src/core/json';
import type { ModelFault } from '../../src/core/model/faults';
import { requestFor } from '../../src/core/model/request';
import { MAX_REPLY_BYTES } from '../../src/core/run/limits';
import type { LiveText, ModelAttempt, ModelReply } from '../../src/core/run/protocol';
import { cut, sizeOf } from '../../src/core/text';
import { extend, freshSize, type Context } from '../../src/core/transcript/context';
import { callsOf, type Block } from '../../src/core/transcript/messages';
import type { Reply } from '../../src/core/transcript/replies';
import type { Files } from '../files';
import type { Host } from '../host';
import type { Completion, Provider, ProviderRequest } from '../providers/provider';
import type { Contexts } from './contexts';
import type { Gates } from './gate';
import type { Prefixes } from './prefixes';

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

/** Each call adds events to the history and a result to the next payload. */
const MAX_CALLS = 200;

/** Leaves out what the API would reject if it came back. Thinking is never touched. */
export function replyOf(completion: Completion, format?: number): Reply {
  const { stopReason, stopDetails, container } = completion;
  const deep = completion.content.filter((block) => isDeeper(block, MAX_DEPTH + 1));
  const tooDeep = deep.flatMap((block) => (block.type === 'tool_use' ? block.id : []));
  // A workflow of format 2 would run such a call with no arguments.
  if (deep.length > (format ? tooDeep.length : 0)) return OVERSIZED;
  const content = withSpacesKept(completion.content).flatMap((block): Block | [] => {
    if (block.type === 'text') {
      if (block.text.trim() === '') return [];
      return {
        type: 'text',
        text: block.text.toWellFormed(),
        ...(block.citations?.length && { citations: block.citations }),
      };
    }
    // A cut-off call can look whole, so only a reply that stopped for its tools keeps them.
    if (block.type === 'tool_use')
      return stopReason === 'tool_use'
        ? { ...block, input: deep.includes(block) ? {} : wellFormed(block.input) }
        : [];
    return block;
  });
  if (sizeOf(content) > MAX_REPLY_BYTES || callsOf(content).length > MAX_CALLS) return OVERSIZED;
  return { stopReason, content, stopDetails, container, ...(tooDeep.length > 0 && { tooDeep }) };
}

const OVERSIZED: Reply = { stopReason: 'oversized', content: [] };

/** Citations split a text into blocks. One that is only a space cannot be sent back, so it joins the one before. */
function withSpacesKept(content: Block[]): Block[] {
  return content.reduce<Block[]>((kept, block) => {
    const last = kept.at(-1);
    const joins = block.type === 'text' && block.text.trim() === '' && last?.type === 'text';
    if (joins) kept[kept.length - 1] = { ...last, text: last.text + block.text };
    else kept.push(block);
    return kept;
  }, []);
}

function wellFormed(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormed);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)]),
  );
}

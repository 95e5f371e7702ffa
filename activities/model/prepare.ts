// The two ends of a model call, whichever way it is sent: its request, and what its reply makes of the context.
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Redact } from '../../src/agent/secrets';
import { sleep, type Clock } from '../../src/clock';
import { chargeFor } from '../../src/core/budget/charge';
import { isDeeper, MAX_DEPTH } from '../../src/core/json';
import type { ModelFault } from '../../src/core/model/faults';
import { hasTodaysRules, requestFor } from '../../src/core/model/request';
import { MAX_REPLY_BYTES } from '../../src/core/run/limits';
import type { LiveText, ModelAttempt, ModelReply } from '../../src/core/run/protocol';
import { cut, sizeOf } from '../../src/core/text';
import { cacheMs } from '../../src/core/transcript/cache-marks';
import { extend, freshSize, type Context, type Prompt } from '../../src/core/transcript/context';
import { callsOf, isSpacer, textOf, type Block, type Reply } from '../../src/core/transcript/messages';
import type { Files } from '../files';
import type { Host } from '../host';
import type { Providers } from '../providers';
import type { Completion, ProviderRequest } from '../providers/provider';
import type { Contexts } from './contexts';
import type { Gates } from './gate';
import type { LateBills } from './late-bills';
import { writesCall } from './written-calls';

export interface ModelOptions {
  providers: Providers;
  contexts: Contexts;
  files: Files;
  gates: Gates;
  prefixes: Prefixes;
  lateBills: LateBills;
  redact: Redact;
  onText?: (live: LiveText) => void;
}

export interface Prepared {
  context: Context;
  request: ProviderRequest;
  marks: number[];
}

export async function prepare(
  { providers, contexts, files, prefixes }: ModelOptions,
  input: ModelAttempt,
  host: Host,
): Promise<Prepared | { fault: ModelFault }> {
  const { route, checkpoint, aside: side } = input;
  const provider = providers.for(route);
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
    price: route.price,
    showsThinking: input.reasoning,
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
  if (hasTodaysRules(input) && !side && isWrittenCall(reply, context.prompt))
    reply.stopReason = 'written_call';
  if (isTurnOfTask(input))
    prefixes.of(route.model, context.prompt).replied(checkpoint.turns + 1, reply.stopReason !== 'end_turn');
  const next = extend(context, input.messages, reply.content, side);
  const size = side?.purpose === 'summary' ? freshSize(next, route.bounds) : undefined;
  return {
    ...reply,
    charge: chargeFor(completion, route, host.clock.now()),
    context: contexts.keep(host, next),
    size,
  };
}

function isWrittenCall({ stopReason, content }: Reply, { tools = [], format }: Prompt): boolean {
  if (stopReason !== 'end_turn' && stopReason !== 'stop_sequence') return false;
  const text = textOf(content);
  // A typed answer may well describe a call, and its schema is the judge of it.
  if (format && /^\s*[[{]/.test(text)) return false;
  return writesCall(
    text,
    tools.flatMap(({ name }) => name ?? []),
  );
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
  const content = withSpacesKept(completion.content).flatMap((block, at, all): Block | [] => {
    if (block.type === 'text') {
      // An empty one is refused even there.
      if (isSpacer(block, at, all)) return { type: 'text', text: block.text || ' ' };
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
  return content.reduce<Block[]>((kept, block, at) => {
    const last = kept.at(-1);
    const joins = block.type === 'text' && block.text.trim() === '' && last?.type === 'text';
    if (joins && !isSpacer(block, at, content))
      kept[kept.length - 1] = { ...last, text: last.text + block.text };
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

// What a worker knows of the prefixes that its runs share.

/** A response begins within seconds. If it has not, waiting any longer costs more than the cache saves. */
const LONGEST_WAIT_MS = 10_000;
/** How many of the latest replies at a turn are remembered, and how many it takes to go by them. */
const REPLIES = { kept: 40, least: 8 };
/** Writing costs a quarter more, and a read saves nine tenths. */
const WORTH_WRITING = 0.25;
const EARLY_TURNS = 20;

export class Prefix {
  private warmUntil = 0;
  /** Aborts when the run that is writing has done so, or has failed to. */
  private writing?: AbortController;
  /** For each early turn, whether each of its latest replies led to another turn. */
  private readonly wentOn = new Map<number, boolean[]>();

  /** Waits while another run writes the prefix. The function that it gives lets the next run try. */
  async waitToSend(clock: Clock, signal: AbortSignal): Promise<() => void> {
    const until = clock.now() + LONGEST_WAIT_MS;
    while (this.writing && clock.now() < until && !signal.aborted)
      await sleep(clock, until - clock.now(), AbortSignal.any([signal, this.writing.signal]));
    if (this.writing || clock.now() < this.warmUntil) return () => undefined;
    const own = (this.writing = new AbortController());
    return () => this.writing === own && this.release();
  }

  /** A response has begun, and from then on others can read what its request wrote. */
  cached(now: number, ttl?: '1h'): void {
    this.warmUntil = now + cacheMs(ttl);
    this.release();
  }

  replied(turn: number, goesOn: boolean): void {
    if (turn <= EARLY_TURNS)
      this.wentOn.set(turn, [...(this.wentOn.get(turn) ?? []), goesOn].slice(-REPLIES.kept));
  }

  /** If so, what this turn would write to the cache is unlikely to be read. */
  usuallyEndsAt(turn: number): boolean {
    const replies = this.wentOn.get(turn) ?? [];
    return replies.length >= REPLIES.least && replies.filter(Boolean).length < WORTH_WRITING * replies.length;
  }

  private release(): void {
    const { writing } = this;
    this.writing = undefined;
    writing?.abort();
  }
}

export class Prefixes {
  private readonly byKey = new LRUCache<string, Prefix>({ max: 1000, memoMethod: () => new Prefix() });
  private readonly keys = new WeakMap<Prompt, string>();

  of(model: string, prompt: Prompt): Prefix {
    const key = this.keys.get(prompt) ?? keyOf(prompt);
    this.keys.set(prompt, key);
    return this.byKey.memo(`${model} ${key}`);
  }
}

function keyOf({ system, tools, shared }: Prompt): string {
  const parts = shared
    ? [tools?.slice(0, shared.tools), shared.system && (Array.isArray(system) ? system[0]?.text : system)]
    : [tools, system];
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64');
}

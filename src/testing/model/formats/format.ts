// Another maker's API is a translation at each end. Between them, scripts, the cache and the bill see the Messages API.
import { createHash } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import { blocksOf, callsOf, type Block, type Message } from '../../../core/transcript/messages';
import { isUnreadable } from '../media';
import { tokensOf } from '../prompt';
import type { ScriptedError, WireMessage } from '../respond';
import type { ModelRequest } from '../script';

export interface Format<Body = never> {
  name: 'responses' | 'chat' | 'gemini';
  path: RegExp;
  /** Whether its cache can charge for a write. */
  billsCacheWrites: boolean;
  read(body: Body, path: string): ModelRequest;
  /** What the real API rejects with a 400. */
  problems(body: Body, request: ModelRequest): Iterable<string>;
  /** An error in this maker's words. */
  error(error: ScriptedError): { status: number; body: object };
  whole(answer: Answer, body: Body): object;
  /** `split` cuts a text into the pieces that are streamed. */
  events(answer: Answer, body: Body, split: (text: string) => string[]): Events;
  frame(event: object | string): string;
}

export interface Events {
  start: object[];
  content: object[];
  end: (object | string)[];
  /** Takes the place of `end` when the model is overloaded. */
  failure: object;
}

/** A reply, in the terms that these formats share. */
export interface Answer {
  /** Counts the replies. */
  n: number;
  model: string;
  thinking?: string;
  text?: string;
  calls: { name: string; input: unknown; json: string }[];
  ending: 'whole' | 'cut' | 'refused';
  reasoningTokens: number;
  /** `input` includes what was read and written, and `output` the reasoning. */
  usage?: { input: number; read: number; written: number; output: number };
}

const ENDINGS: Record<string, Answer['ending']> = {
  max_tokens: 'cut',
  model_context_window_exceeded: 'cut',
  refusal: 'refused',
};

export function answerOf({ id, model, content, stop_reason, ...message }: WireMessage): Answer {
  const usage = message.usage as Partial<Anthropic.Usage>;
  const [read, written] = [usage.cache_read_input_tokens ?? 0, usage.cache_creation_input_tokens ?? 0];
  const output = usage.output_tokens;
  const ending = ENDINGS[stop_reason] ?? 'whole';
  const thinking = content.find((block) => block.type === 'thinking')?.thinking;
  const texts = content.flatMap((block) => (block.type === 'text' ? block.text : []));
  const shown = content.reduce((sum, block) => sum + (block.type === 'thinking' ? 0 : tokensOf(block)), 0);
  return {
    n: Number(id.split('_')[1]),
    model,
    thinking,
    text: texts.length > 0 ? texts.join('') : undefined,
    calls: callsOf(content).map(({ name, input }, at, all) => {
      const json = JSON.stringify(input);
      return { name, input, json: ending === 'cut' && at === all.length - 1 ? json.slice(0, -1) : json };
    }),
    ending,
    reasoningTokens: thinking === undefined ? 0 : Math.max(0, (output ?? 0) - shown),
    usage:
      output === undefined
        ? undefined
        : { input: (usage.input_tokens ?? 0) + read + written, read, written, output },
  };
}

export const isTooLong = ({ message }: ScriptedError): boolean => /^prompt is too long/.test(message ?? '');

/** Stands for encrypted reasoning. It holds the tokens that it costs when it is sent back, whatever its bytes. */
export const seal = (tokens: number, ...covers: string[]): string =>
  Buffer.from(`${tokens}.${fingerprint(String(tokens), ...covers)}`).toString('base64');

export const sealedTokens = (sealed: string): number =>
  Number(/^(\d+)\./.exec(Buffer.from(sealed, 'base64').toString())?.[1] ?? 0);

export const isIntact = (sealed: string, ...covers: string[]): boolean =>
  sealed === seal(sealedTokens(sealed), ...covers);

export const fingerprint = (...texts: string[]): string =>
  createHash('sha256').update(JSON.stringify(texts)).digest('hex').slice(0, 12);

export function fileBlock(mediaType: string, source: { data: string } | { url: string }): Block {
  return {
    type: mediaType.startsWith('image/') ? 'image' : 'document',
    source:
      'url' in source ? { type: 'url', ...source } : { type: 'base64', media_type: mediaType, ...source },
  } as Block;
}

/** Text alone is a string, as loopfuse sends it to Claude. */
export const compact = (blocks: Block[]): Message['content'] =>
  blocks.length === 1 && blocks[0]?.type === 'text' ? blocks[0].text : blocks;

export const resultBlock = (id: string, blocks: Block[]) =>
  ({ type: 'tool_result', tool_use_id: id, content: compact(blocks) }) as Block;

/** Joins the items of one reply into one message, and the results of its calls into the next. */
export function joined(items: { role: Message['role']; content: Block[] }[]): ModelRequest['messages'] {
  const messages: typeof items = [];
  const hasResults = ({ content }: (typeof items)[0]) => content[0]?.type === 'tool_result';
  for (const item of items) {
    const last = messages.at(-1);
    if (last?.role === item.role && (item.role === 'assistant' || (hasResults(last) && hasResults(item))))
      last.content.push(...item.content);
    else messages.push({ role: item.role, content: [...item.content] });
  }
  return messages.map(({ role, content }) => ({
    role,
    content: role === 'user' ? compact(content) : content,
  }));
}

/** What every maker rejects. */
export function* commonProblems({ model, messages, tools = [] }: ModelRequest): Generator<string> {
  if (typeof model !== 'string') yield 'A model is required';
  if (messages.length === 0) yield 'At least one message is required';
  const names = tools.map((tool) => ('name' in tool ? tool.name : ''));
  if (new Set(names).size < names.length) yield 'Function names must be unique';
  let asked: string[] = [];
  for (const { content } of [...messages, { content: [] }]) {
    const blocks = blocksOf(content);
    const results = blocks.filter((block) => block.type === 'tool_result');
    if (String(results.map((result) => result.tool_use_id).sort()) !== String(asked.sort()))
      yield 'Each function call needs exactly one output, which must follow it at once';
    asked = callsOf(content).map(({ id }) => id);
    if ([...blocks, ...results.flatMap((result) => blocksOf(result.content))].some(isUnreadable))
      yield 'A file is not a valid image or PDF';
  }
}

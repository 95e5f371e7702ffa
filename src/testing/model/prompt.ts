import { createHash } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import stringify from 'safe-stable-stringify';
import { sizeOf } from '../../core/text';
import { blocksOf, textOf, type Block } from '../../core/transcript/messages';
import { expansionOf, isLoaded } from './deferred';
import { mediaTokens } from './media';
import type { ModelRequest } from './script';

type Mark = Anthropic.CacheControlEphemeral | null;

/** A request up to and including one of its tools or blocks. */
export interface Prefix {
  /** Undefined for a tool or a block of the instructions. */
  block?: Block;
  mark?: Mark;
  hash: string;
  tokens: number;
}

const TOOL_PROMPT_TOKENS = 300;
/** Tokens a byte. */
const ENGLISH = 0.25;

/** A mark is no part of the prompt. */
const unmarked = (part: object) => ({ ...part, cache_control: undefined });

export function tokensOf(block: Block, rate = ENGLISH): number {
  const media = mediaTokens(block);
  if (media !== undefined) return media;
  if (block.type === 'tool_result')
    return blocksOf(block.content).reduce((sum, inner) => sum + tokensOf(inner, rate), 10);
  if (block.type !== 'text' && block.type !== 'thinking') return Math.ceil(sizeOf(unmarked(block)) * rate);
  return Math.ceil(Buffer.byteLength(block.type === 'text' ? block.text : block.thinking) * rate);
}

const digest = (...parts: unknown[]) => createHash('sha256').update(stringify(parts)).digest('base64');

function after(prefix: Prefix, role: string, part: object, tokens: number): Prefix {
  const { cache_control: mark, ...rest } = part as { cache_control?: Mark };
  return { mark, hash: digest(prefix.hash, role, rest), tokens };
}

export function extended(
  prefix: Prefix,
  role: string,
  block: Block,
  definitions: object[] = [],
  rate = ENGLISH,
): Prefix {
  const loaded = definitions.reduce((sum, tool) => sum + Math.ceil(sizeOf(tool) * rate), 0);
  const part = loaded > 0 ? { ...block, definitions } : block;
  return { ...after(prefix, role, part, prefix.tokens + tokensOf(block, rate) + loaded), block };
}

/** Every prefix of a request, shortest first. Signatures and the cache both hang on these. */
export function prefixesOf({ tools = [], system, messages }: ModelRequest, rate = ENGLISH): Prefix[] {
  // The tools and instructions count as the JSON of `[tools, system]` does, without its marks.
  let tokens = tools.length > 0 ? TOOL_PROMPT_TOKENS + 6 * ENGLISH : 7 * ENGLISH;
  const prefixes: Prefix[] = [{ hash: '', tokens: Math.ceil(tokens) }];
  const add = (role: string, part: object, size: number) =>
    prefixes.push(after(prefixes.at(-1)!, role, part, Math.ceil((tokens += size * rate))));
  const loaded = tools.filter(isLoaded);
  for (const tool of loaded) add('tool', tool, sizeOf(unmarked(tool)) + 1);
  for (const block of system ? blocksOf(system) : []) add('system', block, sizeOf(textOf([block])) - 2);
  const texts = system ? blocksOf(system).map((block) => textOf([block])) : [''];
  // Stored runs hold signatures that hang on this hash, so it must never change.
  let last: Prefix = { ...prefixes.at(-1)!, hash: digest(loaded.map(unmarked), ...texts) };
  for (const { role, content } of messages) {
    for (const block of blocksOf(content))
      prefixes.push((last = extended(last, role, block, expansionOf(block, tools), rate)));
  }
  return prefixes;
}

export const signature = (before: Prefix, thinking: string): string => digest(before.hash, thinking);

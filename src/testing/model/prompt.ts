import { createHash } from 'node:crypto';
import stringify from 'safe-stable-stringify';
import { blocksOf, type Block } from '../../core/conversation/messages';
import { mediaTokens } from './media';
import type { ModelRequest } from './script';

/** A request up to and including one of its blocks. */
export interface Prefix {
  block?: Block;
  hash: string;
  tokens: number;
}

const TOOL_PROMPT_TOKENS = 300;

export function tokensOf(block: Block): number {
  const media = mediaTokens(block);
  if (media !== undefined) return media;
  if (block.type === 'tool_result')
    return blocksOf(block.content).reduce((sum, inner) => sum + tokensOf(inner), 10);
  const text =
    block.type === 'text' ? block.text : block.type === 'thinking' ? block.thinking : JSON.stringify(block);
  return Math.ceil(Buffer.byteLength(text) / 4);
}

const digest = (...parts: unknown[]) => createHash('sha256').update(stringify(parts)).digest('base64');

export function extended(prefix: Prefix, role: string, block: Block): Prefix {
  const hash = digest(prefix.hash, role, { ...block, cache_control: undefined });
  return { block, hash, tokens: prefix.tokens + tokensOf(block) };
}

/** Every prefix of a request, shortest first. Signatures and the cache both hang on these. */
export function prefixesOf({ tools = [], system = '', messages }: ModelRequest): Prefix[] {
  const tokens =
    Math.ceil(Buffer.byteLength(JSON.stringify([tools, system])) / 4) +
    (tools.length > 0 ? TOOL_PROMPT_TOKENS : 0);
  const prefixes: Prefix[] = [{ hash: digest(tools, system), tokens }];
  for (const { role, content } of messages) {
    for (const block of blocksOf(content)) prefixes.push(extended(prefixes.at(-1)!, role, block));
  }
  return prefixes;
}

export const signature = (before: Prefix, thinking: string): string => digest(before.hash, thinking);

const CACHE_MINIMUM_TOKENS = 1024;
const CACHE_LOOKBACK_BLOCKS = 20;
const CACHE_TTL_MS = 300_000;

const isMarked = (part: unknown) => Boolean((part as { cache_control?: unknown } | undefined)?.cache_control);

/** Prompt caching. Only a mark writes, and top-level `cache_control` marks the last block. */
export class PromptCache {
  private readonly expiries = new Map<string, number>();

  use(
    request: ModelRequest,
    prefixes: Prefix[],
    now: number,
  ): { input: number; read: number; written: number } {
    const key = ({ hash }: Prefix) => `${request.model} ${request.tool_choice?.type ?? 'auto'} ${hash}`;
    const marksStart = [...(request.tools ?? []), ...blocksOf(request.system)].some(isMarked);
    const marks = prefixes.flatMap(({ block, tokens }, at) => {
      const marked =
        at === 0 ? marksStart : isMarked(block) || (at === prefixes.length - 1 && isMarked(request));
      return marked && tokens >= CACHE_MINIMUM_TOKENS ? at : [];
    });
    const hits = marks.flatMap(
      (at) =>
        prefixes
          .slice(Math.max(0, at + 1 - CACHE_LOOKBACK_BLOCKS), at + 1)
          .findLast((prefix) => (this.expiries.get(key(prefix)) ?? 0) > now) ?? [],
    );
    for (const prefix of [...hits, ...marks.map((at) => prefixes[at]!)])
      this.expiries.set(key(prefix), now + CACHE_TTL_MS);
    const read = Math.max(0, ...hits.map(({ tokens }) => tokens));
    const cached = prefixes[marks.at(-1) ?? -1]?.tokens ?? 0;
    return { input: prefixes.at(-1)!.tokens - cached, read, written: cached - read };
  }
}

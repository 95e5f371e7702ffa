import type Anthropic from '@anthropic-ai/sdk';
import { LRUCache } from 'lru-cache';
import type { Prefix } from './prompt';
import type { ModelRequest } from './script';

const MINIMUM_TOKENS = 1024;
const LOOKBACK_BLOCKS = 20;
const TTL_MS = { '5m': 300_000, '1h': 3_600_000 };

export type PromptUsage = Pick<
  Anthropic.Usage,
  'input_tokens' | 'cache_read_input_tokens' | 'cache_creation_input_tokens'
> &
  Partial<Pick<Anthropic.Usage, 'cache_creation'>>;

/** The marks of a request, shortest prefix first. Top-level `cache_control` marks the last block. */
export const marksIn = (request: ModelRequest, prefixes: Prefix[]) =>
  prefixes.flatMap((prefix, at) => {
    const mark = prefix.mark ?? (at === prefixes.length - 1 ? request.cache_control : undefined);
    return mark ? { ...prefix, at, ttl: mark.ttl ?? '5m' } : [];
  });

/** Prompt caching. Only a mark writes. */
export class PromptCache {
  private readonly entries = new LRUCache<string, { until: number; ms: number }>({ max: 100_000 });

  /** What a request reads as it arrives. Nobody can read what it writes until its response begins, with `write`. */
  read(request: ModelRequest, prefixes: Prefix[], now: number): { usage: PromptUsage; write: () => void } {
    // A change of `tool_choice` costs only the messages.
    const key = ({ hash, block }: Prefix) =>
      `${request.model} ${block ? (request.tool_choice?.type ?? 'auto') : ''} ${hash}`;
    const marks = marksIn(request, prefixes).filter(({ tokens }) => tokens >= MINIMUM_TOKENS);
    const hits = marks.flatMap(
      ({ at }) =>
        prefixes
          .slice(Math.max(0, at + 1 - LOOKBACK_BLOCKS), at + 1)
          .findLast((prefix) => (this.entries.get(key(prefix))?.until ?? 0) > now) ?? [],
    );
    const keep = (prefix: Prefix, least = 0) => {
      const known = this.entries.get(key(prefix));
      const ms = Math.max(least, known && known.until > now ? known.ms : 0);
      this.entries.set(key(prefix), { until: now + ms, ms });
    };
    for (const hit of hits) keep(hit);

    const read = Math.max(0, ...hits.map(({ tokens }) => tokens));
    const written = (marks.at(-1)?.tokens ?? 0) - read;
    const forAnHour = Math.max(0, (marks.findLast(({ ttl }) => ttl === '1h')?.tokens ?? 0) - read);
    const split = { ephemeral_5m_input_tokens: written - forAnHour, ephemeral_1h_input_tokens: forAnHour };
    return {
      usage: {
        input_tokens: prefixes.at(-1)!.tokens - read - written,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: written,
        ...(forAnHour > 0 && { cache_creation: split }),
      },
      write: () => marks.forEach((mark) => keep(mark, TTL_MS[mark.ttl])),
    };
  }
}

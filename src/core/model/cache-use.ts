// How well the prompt cache serves a run, read from its step log.
import type { Fact } from '../run/facts';
import type { Spend, Step } from '../run/report';
import type { Rules } from '../run/rules';
import { formatDuration } from '../text';
import { cacheMs } from '../transcript/cache-marks';

/** No model needs a longer prompt than this before it caches. */
export const LARGEST_MINIMUM_TOKENS = 4096;
const MISSES_IN_A_ROW = 2;

/** The model steps that `missesIn` needs: the misses, the call before them, and the totals before that. */
export const CALLS_NEEDED = MISSES_IN_A_ROW + 2;

export interface Misses {
  cause: 'short' | 'unsupported' | 'expired' | 'changed';
  why: string;
}

export function cacheShare({ inputTokens, cacheReadTokens }: Spend): string | undefined {
  if (inputTokens === 0) return undefined;
  return `${Math.round((100 * cacheReadTokens) / inputTokens)}% of the input was read from the cache.`;
}

/** The causes below are those of Claude's cache. Other providers cache as they see fit, or not at all. */
export const hasOnlyClaude = ({ route, fallback }: Rules): boolean => !route.via && !fallback?.via;

/** Why the latest calls missed the cache, if they all did. */
export function missesIn(steps: Step[], ttl?: '1h'): Misses | undefined {
  const calls = billedCalls(steps);
  // A prompt that shrank was compacted, and is new to the cache.
  const missed = calls.slice(-MISSES_IN_A_ROW).flatMap((call) => {
    const before = calls[calls.indexOf(call) - 1];
    const isMiss = before && call.prompt >= before.prompt && call.read < before.prompt / 2;
    return isMiss ? { ...call, before, gapMs: call.at - before.at } : [];
  });
  if (missed.length < MISSES_IN_A_ROW) return undefined;

  if (
    missed.some(({ before }) => before.read + before.written === 0 && before.prompt < LARGEST_MINIMUM_TOKENS)
  )
    return { cause: 'short', why: 'the prompt was too short for the model to cache.' };
  if (missed.every(({ read, written }) => read + written === 0))
    return {
      cause: 'unsupported',
      why: 'the provider cached nothing. A gateway may be dropping cache_control.',
    };
  const gapMs = Math.max(...missed.map((call) => call.gapMs));
  if (gapMs < cacheMs(ttl)) {
    const why =
      'what was cached is not found again. A gateway may be changing requests, or sending them to different accounts or regions.';
    return { cause: 'changed', why };
  }
  const fix = ttl || gapMs >= cacheMs('1h') ? '' : ' Set context.cache to "1h".';
  const why = `calls came up to ${formatDuration(gapMs)} apart, and the cache lasts ${formatDuration(cacheMs(ttl))}.${fix}`;
  return { cause: 'expired', why };
}

/** Each step holds the totals so far, so a call's share is the difference from the step before. */
function billedCalls(steps: Step[]) {
  return steps.flatMap(({ kind, time, spend, loop_iteration: turn }, at) => {
    const before = steps[at - 1]?.spend;
    const of = (field: Exclude<keyof Spend, 'soft' | 'heldUsd'>) => spend[field] - (before?.[field] ?? 0);
    if (kind !== 'model' || of('inputTokens') === 0 || (!before && turn > 1)) return [];
    return {
      at: Date.parse(time),
      prompt: of('inputTokens'),
      read: of('cacheReadTokens'),
      written: of('cacheWriteTokens'),
    };
  });
}

/** Notices, once in an execution, that the run keeps paying for a prompt that the cache should have. */
export class CacheWatch {
  /** The latest model steps, each after the step before it, since a subagent's tokens come between them. */
  private steps: Step[] = [];
  private previous?: Step;
  private told = false;

  constructor(private readonly ttl?: '1h') {}

  /** What to say after this step, if anything. */
  after(step: Step): Fact | undefined {
    const { previous } = this;
    this.previous = step;
    if (this.told || step.kind !== 'model') return undefined;
    const before = previous && previous.kind !== 'model' ? [previous] : [];
    this.steps = [...this.steps, ...before, step].slice(-2 * CALLS_NEEDED);
    const misses = missesIn(this.steps, this.ttl);
    this.told = misses !== undefined && misses.cause !== 'short';
    return this.told ? { code: 'cache-misses', cause: misses!.cause, text: misses!.why } : undefined;
  }
}

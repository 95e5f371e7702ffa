// What a worker knows of the prefixes that its runs share.
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { sleep, type Clock } from '../../src/clock';
import { cacheMs } from '../../src/core/transcript/cache-marks';
import type { Prompt } from '../../src/core/transcript/context';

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

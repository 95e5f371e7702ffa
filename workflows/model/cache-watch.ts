import { CALLS_NEEDED, missesIn } from '../../src/core/run/cache-use';
import type { Step } from '../../src/core/run/report';

/** Notices, once in an execution, that the run keeps paying for a prompt that the cache should have. */
export class CacheWatch {
  /** The latest model steps, each after the step before it, since a subagent's tokens come between them. */
  private steps: Step[] = [];
  private previous?: Step;
  private told = false;

  constructor(private readonly ttl?: '1h') {}

  /** What to say after this step, if anything. */
  after(step: Step): string | undefined {
    const { previous } = this;
    this.previous = step;
    if (this.told || step.kind !== 'model') return undefined;
    const before = previous && previous.kind !== 'model' ? [previous] : [];
    this.steps = [...this.steps, ...before, step].slice(-2 * CALLS_NEEDED);
    const misses = missesIn(this.steps, this.ttl);
    this.told = misses !== undefined && misses.cause !== 'short';
    return this.told ? `the cache keeps missing: ${misses!.why}` : undefined;
  }
}

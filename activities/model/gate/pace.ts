import type { Allowance } from '../../providers/provider';

const LONGEST_GAP_MS = 10_000;
/** The allowances refill within a minute. A longer wait may be about that one request, so the others then try. */
export const LONGEST_CLOSED_MS = 60_000;
const FIRST_GAP_MS = 250;
/** Below this, requests are no longer spaced. */
const SHORTEST_GAP_MS = 5;
/** With no request accepted for this long, a 429 is not about pace. */
const WORKING_MS = 10_000;

/**
 * Learns how fast a model takes requests. A 429 closes the gate for as long as it asks, and widens the gap between
 * requests. Each accepted request narrows it again: slowly near a rate that was refused, and quickly otherwise.
 */
export class Pace {
  closedUntil = 0;
  private gapMs = 0;
  private gapFromHeaders = 0;
  private last = { at: 0, run: '' };
  closedAt = -Infinity;
  private lastAccepted = -Infinity;
  private acceptedSinceClosed = 0;
  private emptyRounds = 0;
  private refusedGap = 0;

  get gap(): number {
    return Math.max(this.gapMs, this.gapFromHeaders);
  }

  /** A run that follows itself is spaced enough by its own work. */
  nextAt(lone?: string): number {
    return Math.max(
      this.closedUntil,
      this.last.at + (lone === this.last.run ? this.gapFromHeaders : this.gap),
    );
  }

  /** Whether the provider is taking some requests, so that waiting in line will get a run through. */
  isWorking(now: number): boolean {
    return this.emptyRounds <= 1
      ? this.lastAccepted > -Infinity && this.closedAt - this.lastAccepted < 60_000
      : now - this.lastAccepted < WORKING_MS;
  }

  sent(run: string, now: number): void {
    this.last = { at: now, run };
  }

  accepted(now: number, allowances: Allowance[] = []): void {
    this.lastAccepted = now;
    this.acceptedSinceClosed += 1;
    this.emptyRounds = 0;
    this.gapFromHeaders = gapFor(allowances, now);
    // At its quickest, each accepted request adds one a second to the rate.
    const careful = this.gapMs < this.refusedGap * 1.2 && this.acceptedSinceClosed < 40;
    this.gapMs /= careful ? 1.005 : Math.min(1.1, 1 + this.gapMs / 1000);
    if (this.gapMs < SHORTEST_GAP_MS) this.gapMs = 0;
  }

  refused(now: number, sentAt: number, retryAfterMs?: number): void {
    // Requests that left together are refused together, which is one piece of news.
    if (sentAt > this.closedAt) {
      // A round in which nothing was taken says nothing about pace.
      const telling = this.gapMs > 0 && this.acceptedSinceClosed > 0;
      this.refusedGap = telling ? this.gapMs : 0;
      const widening = this.acceptedSinceClosed > 3 ? 1.15 : 1.4;
      this.gapMs = telling ? Math.min(this.gapMs * widening, LONGEST_GAP_MS) : FIRST_GAP_MS;
      this.closedAt = now;
      this.acceptedSinceClosed = 0;
      this.emptyRounds += 1;
    }
    // Never longer than a run's own backoff would be.
    const waitMs = retryAfterMs ?? Math.min(250 * 2 ** this.emptyRounds, 1000);
    this.closedUntil = Math.max(this.closedUntil, now + Math.min(waitMs, LONGEST_CLOSED_MS));
  }
}

/** When an allowance is nearly gone: how long it takes to refill enough for one more request. */
function gapFor(allowances: Allowance[], now: number): number {
  const gaps = allowances.map(({ unit, limit, left, fullAt }) => {
    const fullMs = fullAt - now;
    const needed = unit === 'requests' ? 1 : limit / 50;
    return left < Math.max(needed, limit / 10) && left < limit && fullMs > 0
      ? (fullMs / (limit - left)) * needed
      : 0;
  });
  return Math.min(Math.max(0, ...gaps), LONGEST_GAP_MS);
}

import type { Clock } from '../../../src/clock';
import type { ModelFault } from '../../../src/core/model/faults';

/** A free request. It resolves with a fault if the provider is down, and with nothing if it is up or will not say. */
export type Probe = () => Promise<ModelFault | undefined>;

const PROBE_EVERY_MS = 2000;
/** How long one run may try for all before the next does. */
const SCOUT_MS = 30_000;
/** An outage may cost a run only a few tries, so it spreads them out: the pauses after its first loss, its second, and so on. */
const AFTER_LOSS_MS = [0, 10_000, 60_000, 300_000, 900_000];

/** One spell of a model's failing, from the first failure until a request works again. */
export class Trouble {
  /** Its failures may be billed, so a run must not simply try. */
  costly = false;
  private failures = 0;
  private failedAt: number;
  private scoutAt = -Infinity;
  /** The runs that have lost a reservation to it: how many, and when the last. */
  private readonly losers = new Map<string, { count: number; at: number }>();
  private probed?: { at: number; down: boolean };
  private probing = false;

  constructor(
    readonly since: number,
    public fault: ModelFault,
  ) {
    this.failedAt = since;
  }

  failed(run: string, fault: ModelFault, now: number): void {
    // Calls that fail together are one failure.
    if (this.failures === 0 || this.hasScout) this.failures += 1;
    this.fault = fault;
    this.failedAt = now;
    this.scoutAt = -Infinity;
    this.costly = !fault.unbilled || fault.costly === true;
    if (this.costly) this.losers.set(run, { count: (this.losers.get(run)?.count ?? 0) + 1, at: now });
  }

  /** This run has paid for the trouble already. */
  spare(run: string): void {
    if (!this.losers.has(run)) this.losers.set(run, { count: 1, at: this.failedAt });
  }

  /** What the free request says. Undefined until it has a fresh answer, which `onNews` then hears of. */
  isDown(probe: Probe, clock: Clock, onNews: () => void): boolean | undefined {
    if (this.probed && clock.now() - this.probed.at < PROBE_EVERY_MS) return this.probed.down;
    if (!this.probing) {
      this.probing = true;
      void probe().then((fault) => {
        // It has come back, so there is no reason to wait any longer.
        if (this.probed?.down && !fault) this.failures = 1;
        this.probed = { at: clock.now(), down: fault !== undefined };
        this.probing = false;
        onNews();
      });
    }
    return this.probed?.down ? true : undefined;
  }

  /**
   * When this run may try for all. While the free request fails, a run that has lost nothing yet still tries now
   * and then, in case it is only that request which is broken.
   */
  scoutDueAt(run: string, down: boolean): number {
    const free = this.scoutAt + SCOUT_MS;
    if (down) return this.losers.has(run) ? Infinity : Math.max(free, this.failedAt + SCOUT_MS);
    if (this.failures <= 1) return free;
    const backoff = Math.min(250 * 2 ** this.failures, 8000);
    // Tries that cost money thin out as the trouble goes on.
    const thinned = this.costly ? Math.min((this.failedAt - this.since) / 7, 300_000) : 0;
    const { count, at } = this.losers.get(run) ?? { count: 1, at: -Infinity };
    const own = at + AFTER_LOSS_MS[Math.min(count, AFTER_LOSS_MS.length) - 1]!;
    return Math.max(free, own, this.failedAt + Math.max(backoff, thinned));
  }

  scouting(now: number): void {
    this.scoutAt = now;
  }

  /** The try ended in a way that says nothing about the provider. */
  scoutLeft(): void {
    this.scoutAt = -Infinity;
  }

  get hasScout(): boolean {
    return this.scoutAt > -Infinity;
  }
}

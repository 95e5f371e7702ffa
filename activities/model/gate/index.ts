import { LRUCache } from 'lru-cache';
import type { Clock } from '../../../src/clock';
import type { ModelFault } from '../../../src/core/model/faults';
import type { Destination } from '../../../src/core/model/routes';
import type { GateAnswer, GateRequest, Ticket } from '../../../src/core/run/protocol';
import { userMessage } from '../../../src/core/transcript/messages';
import type { Providers } from '../../providers';
import type { Allowance, Provider } from '../../providers/provider';
import { Line, type Turn, type Waiter } from './line';
import { LONGEST_CLOSED_MS, Pace } from './pace';
import { Trouble, type Probe } from './trouble';

const PROBE_TIMEOUT_MS = 5000;

/** A worker's gates, one for each model of each provider. */
export class Gates {
  private readonly byProvider = new Map<Provider, Map<string, Gate>>();

  constructor(private readonly providers: Providers) {}

  for({ model, via }: Destination, clock: Clock): Gate {
    const provider = this.providers.for({ model, via });
    const byModel = this.byProvider.get(provider) ?? new Map<string, Gate>();
    const gate = byModel.get(model) ?? new Gate(clock, () => this.probe(provider, model, clock));
    this.byProvider.set(provider, byModel.set(model, gate));
    return gate;
  }

  /** Counting tokens is free. A client or a gateway that lacks it says nothing either way. */
  private async probe(provider: Provider, model: string, clock: Clock): Promise<ModelFault | undefined> {
    const request = { model, messages: [userMessage('.')] };
    try {
      await provider.count?.(request, { timeoutMs: PROBE_TIMEOUT_MS });
      return undefined;
    } catch (error) {
      const fault = provider.fault(error, clock.now());
      // A model that a deploy took away never comes back. The run learns that from an attempt, and takes the new one.
      return fault.errorClass === 'transient' && fault.outage && !fault.gone ? fault : undefined;
    }
  }
}

// One model's gate on one worker: decides when each run may send, from how the requests before it went.

/** A refusal comes sooner than this. */
const REFUSAL_MS = 500;
/** Long enough that a run outside is not called in before the free request has answered. */
const PROBE_MS = 1500;
/** A run that has retries left waits this long to try for all, before it spends one instead. */
const SOON_MS = 5000;
/** Another attempt's fault, for a run that has sent nothing. */
const passedOn = ({ atMost, promptTokens, ...fault }: ModelFault): ModelFault => ({
  ...fault,
  unbilled: true,
  costly: fault.costly ?? !fault.unbilled,
});

/** Permission to send one request, through which the gate learns how it went. */
export interface Pass {
  /** The response has begun. */
  accepted(allowances?: Allowance[]): void;
  /** The provider is plainly working. */
  succeeded(): void;
  /** True if the gate takes the blame, and the run should come through it again. */
  failed(fault: ModelFault): boolean;
  /** The attempt is over, however it went. */
  end(): void;
}

class Gate {
  private readonly pace = new Pace();
  private trouble?: Trouble;
  private readonly line: Line<Pass>;
  private lastAccepted = { at: -Infinity, run: '' };
  private readonly refusedAt = new LRUCache<string, number>({ max: 1000 });
  private lastSuccess = -Infinity;
  private refusal?: { run: string; fault: ModelFault };
  /** When each request left that has had no response yet. */
  private readonly unanswered = new Set<{ sentAt: number }>();

  constructor(
    private readonly clock: Clock,
    private readonly probe: Probe,
  ) {
    this.line = new Line(
      clock,
      (waiter, now) => this.turnOf(waiter, now),
      (waiter, now) => this.pass(waiter, now),
    );
  }

  /** For an attempt: a pass, or else a free fault. */
  enter(run: string, ticket: Ticket, signal: AbortSignal): Promise<Pass | ModelFault> {
    return this.line.waitInside({ ...ticket, run }, signal);
  }

  /** For a run with nothing reserved: resolves when it should make its attempt, or with the fault that it would meet. */
  waitOutside(
    run: string,
    { ticket, waitMs, outage }: GateRequest,
    signal: AbortSignal,
  ): Promise<Omit<GateAnswer, 'elapsedMs'>> {
    // A worker that starts in an outage need not pay to find that out.
    if (outage?.fault.errorClass === 'transient' && !this.trouble && this.lastSuccess < outage.since) {
      this.trouble = new Trouble(outage.since, outage.fault);
      this.trouble.failed(run, outage.fault, this.clock.now());
    }
    if (outage?.fault.costly) this.trouble?.spare(run);
    return this.line.waitOutside({ ...ticket, run }, waitMs, signal);
  }

  private turnOf({ run, since, notBefore = 0, outage }: Waiter, now: number): Turn | ModelFault {
    const { pace, trouble, refusal } = this;
    const closedMs = pace.closedUntil - now;
    // A run that came after the refusal, or that met it, sits it out and then tries for itself.
    const sitsOut = outage === 'waiting' || since > pace.closedAt || refusal?.run === run;
    // Waiting in line leads nowhere, so each run falls back on its own retries.
    if (refusal && !sitsOut && closedMs > 0 && !this.isWorking(now))
      return passedOn({ ...refusal.fault, retryAfterMs: closedMs });
    const paced = {
      at: Math.max(notBefore, pace.nextAt(this.line.length === 1 ? run : undefined)),
      gapMs: pace.gap,
    };
    if (!trouble || (!trouble.costly && outage !== 'waiting')) return paced;

    const down = trouble.costly && trouble.isDown(this.probe, this.clock, () => this.line.move());
    if (down === undefined) return { at: now + PROBE_MS, gapMs: 0 };
    if (!down && !outage) return paced;
    // One run tries for all.
    const scout = { at: Math.max(paced.at, trouble.scoutDueAt(run, down)), gapMs: Infinity };
    const isSoon = scout.at <= now + (down ? 0 : SOON_MS) || (!down && trouble.hasScout);
    return outage === 'waiting' || isSoon ? scout : passedOn(trouble.fault);
  }

  /** A refusal comes at once, so a request that has had no response for a while was taken. */
  private isWorking(now: number): boolean {
    return this.pace.isWorking(now) || [...this.unanswered].some(({ sentAt }) => now - sentAt > REFUSAL_MS);
  }

  private pass({ run, since }: Waiter, sentAt: number): Pass {
    const { pace, clock, trouble: tried } = this;
    pace.sent(run, sentAt);
    tried?.scouting(sentAt);
    let told = false;
    const request = { sentAt };
    this.unanswered.add(request);
    const succeeded = () => {
      this.lastSuccess = clock.now();
      // A call that began before the trouble says nothing about it.
      if (!tried || this.trouble !== tried) return;
      this.trouble = undefined;
      this.line.move();
    };
    return {
      succeeded,
      accepted: (allowances) => {
        this.unanswered.delete(request);
        pace.accepted(clock.now(), allowances);
        this.lastAccepted = { at: clock.now(), run };
      },
      failed: (fault) => {
        const now = clock.now();
        this.unanswered.delete(request);
        told = fault.outage === true && fault.errorClass === 'transient';
        if (told) (this.trouble ??= new Trouble(now, fault)).failed(run, fault, now);
        const absorbed =
          fault.errorClass === 'rate_limit' &&
          fault.unbilled === true &&
          this.refused(run, since, sentAt, fault);
        if (absorbed) this.line.keepPlace({ run, since });
        this.line.move();
        return absorbed;
      },
      end: () => {
        this.unanswered.delete(request);
        if (told || this.trouble !== tried) return;
        tried?.scoutLeft();
        this.line.move();
      },
    };
  }

  /** True if another run got through lately, and since this one was last refused: the gate let too many go. */
  private refused(run: string, since: number, sentAt: number, fault: ModelFault): boolean {
    const now = this.clock.now();
    this.refusal = { run, fault };
    this.pace.refused(now, sentAt, fault.retryAfterMs);
    if (!this.isWorking(now) || (fault.retryAfterMs ?? 0) > LONGEST_CLOSED_MS) return false;
    const { at, run: other } = this.lastAccepted;
    const absorbed = other !== run && at > (this.refusedAt.get(`${run} ${since}`) ?? -Infinity);
    this.refusedAt.set(`${run} ${since}`, now);
    return absorbed;
  }
}

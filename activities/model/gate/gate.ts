// One model's gate on one worker. A run waits in two places: outside, in a free activity with nothing reserved,
// and then for a moment inside its attempt, so that requests leave at exact times and a crash costs little.
import { LRUCache } from 'lru-cache';
import type { Clock } from '../../../src/clock';
import type { ModelFault } from '../../../src/core/conversation/model-faults';
import type { GateAnswer, GateRequest, Ticket } from '../../../src/core/run/protocol';
import { Pace } from './pace';
import { Trouble, type Probe } from './trouble';

/** The longest wait inside an attempt. */
const INSIDE_MS = 5000;
/** How long a place inside is kept for a run that has been called in. It may come to another worker. */
const CALLED_MS = 2000;
const LOOK_MS = 500;

const HELD: ModelFault = {
  errorClass: 'rate_limit',
  message: 'Others are ahead at the gate.',
  unbilled: true,
  held: true,
};

/** Permission to send one request, through which the gate learns how it went. */
export interface Pass {
  /** The response has begun. */
  accepted(headers?: Headers): void;
  /** The provider is plainly working. */
  succeeded(): void;
  /** True if the gate takes the blame, and the run should come through it again. */
  failed(fault: ModelFault): boolean;
  /** The attempt is over, however it went. */
  end(): void;
}

interface Waiter extends Ticket {
  run: string;
  inside: boolean;
  answer(answer: Pass | ModelFault | 'called'): void;
}

export class Gate {
  private readonly pace = new Pace();
  private trouble?: Trouble;
  /** Earliest first. */
  private line: Waiter[] = [];
  private readonly called = new Map<string, number>();
  private lastAccepted = { at: -Infinity, run: '' };
  private readonly refusedAt = new LRUCache<string, number>({ max: 1000 });
  private lastSuccess = -Infinity;
  private refusal?: ModelFault;
  private stopTimer?: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly probe: Probe,
  ) {}

  /** For an attempt: a pass, or else a free fault. */
  async enter(run: string, ticket: Ticket, signal: AbortSignal): Promise<Pass | ModelFault> {
    const wasCalled = this.called.delete(run);
    const isBehind = this.line.some(({ inside, since }) => !inside && since < ticket.since);
    const mayWait = wasCalled || (!isBehind && this.hasRoomInside());
    if (!mayWait && isBehind) return HELD;
    const answer = await this.join({ ...ticket, run, inside: true }, mayWait ? INSIDE_MS : 0, signal);
    return answer === undefined || answer === 'called' ? HELD : answer;
  }

  /** For a run with nothing reserved: resolves when it should make its attempt, or with the fault that it would meet. */
  async waitOutside(
    run: string,
    { ticket, waitMs, outage }: GateRequest,
    signal: AbortSignal,
  ): Promise<Omit<GateAnswer, 'elapsedMs'>> {
    // A worker that starts in an outage need not pay to find that out.
    if (outage?.fault.errorClass === 'transient' && !this.trouble && this.lastSuccess < outage.since) {
      this.trouble = new Trouble(outage.since, outage.fault);
      this.trouble.failed(run, outage.fault, this.clock.now());
    }
    const answer = await this.join({ ...ticket, run, inside: false }, waitMs, signal);
    return {
      ready: answer !== undefined,
      fault: answer === 'called' ? undefined : (answer as ModelFault | undefined),
    };
  }

  private join(given: Omit<Waiter, 'answer'>, waitMs: number, signal: AbortSignal) {
    return new Promise<Parameters<Waiter['answer']>[0] | undefined>((resolve) => {
      const leave = (answer?: Parameters<Waiter['answer']>[0]) => {
        this.line = this.line.filter((other) => other !== waiter);
        stopTimer();
        signal.removeEventListener('abort', giveUp);
        resolve(answer);
      };
      const giveUp = () => leave();
      const waiter = { ...given, answer: leave };
      const stopTimer = this.clock.after(waitMs, giveUp);
      signal.addEventListener('abort', giveUp);
      if (signal.aborted) return giveUp();
      this.line.splice(this.line.findLastIndex(({ since }) => since <= given.since) + 1, 0, waiter);
      this.move();
    });
  }

  /** Lets through, calls in or turns away whoever can be, and looks again when more may. */
  private move(): void {
    const now = this.clock.now();
    let lookAt = now + LOOK_MS;
    for (const waiter of this.line) {
      const dueAt = this.dueAt(waiter, now);
      if (typeof dueAt !== 'number')
        waiter.answer({ ...dueAt, unbilled: true, atMost: undefined, promptTokens: undefined });
      else if (waiter.inside && dueAt <= now) waiter.answer(this.pass(waiter, now));
      else if (waiter.inside && dueAt > now + INSIDE_MS) waiter.answer(HELD);
      else if (waiter.inside) lookAt = Math.min(lookAt, dueAt);
      else if (
        dueAt <= now + Math.max(1000, Math.min(this.pace.gap, INSIDE_MS / 2)) &&
        this.hasRoomInside()
      ) {
        this.called.set(waiter.run, now);
        waiter.answer('called');
      }
    }
    this.stopTimer?.();
    this.stopTimer = this.line.length > 0 ? this.clock.after(lookAt - now, () => this.move()) : undefined;
  }

  /** When a run may send, as far as is known, or else the fault that it gets in place of a try. */
  private dueAt({ run, outage, inside }: Waiter, now: number): number | ModelFault {
    const { pace, trouble, refusal } = this;
    const closedMs = pace.closedUntil - now;
    // Waiting in line leads nowhere, so each run falls back on its own retries.
    if (refusal && outage !== 'waiting' && closedMs > 1000 && !pace.isWorking(now))
      return { ...refusal, retryAfterMs: closedMs };
    const pacedAt = pace.nextAt(this.line.length === 1 ? run : undefined);
    if (!trouble || (!trouble.costly && outage !== 'waiting')) return pacedAt;

    const down = trouble.costly && trouble.isDown(this.probe, this.clock, () => this.move());
    if (down === undefined) return inside ? now + LOOK_MS : Infinity;
    if (!down && !outage) return pacedAt;
    const dueAt = Math.max(pacedAt, trouble.scoutDueAt(run, down));
    if (outage === 'waiting' || dueAt <= now) return dueAt;
    // The run that tries for all may be about to show that all is well.
    if (!down && trouble.hasScout) return now + (inside ? LOOK_MS : INSIDE_MS);
    return down || dueAt > now + INSIDE_MS ? trouble.fault : dueAt;
  }

  /** There is room inside for about a second's requests, and in trouble for one. */
  private hasRoomInside(): boolean {
    const now = this.clock.now();
    for (const [run, at] of this.called) if (now - at > CALLED_MS) this.called.delete(run);
    const room = this.trouble ? 1 : Math.max(2, 1000 / this.pace.gap);
    return this.called.size + this.line.filter(({ inside }) => inside).length < room;
  }

  private pass({ run, since }: Waiter, sentAt: number): Pass {
    const { pace, clock, trouble: tried } = this;
    pace.sent(run, sentAt);
    tried?.scouting(sentAt);
    let told = false;
    const succeeded = () => {
      this.lastSuccess = clock.now();
      // A call that began before the trouble says nothing about it.
      if (!tried || this.trouble !== tried) return;
      this.trouble = undefined;
      this.move();
    };
    return {
      succeeded,
      accepted: (headers) => {
        pace.accepted(clock.now(), headers);
        this.lastAccepted = { at: clock.now(), run };
      },
      failed: (fault) => {
        const now = clock.now();
        told = fault.outage === true && fault.errorClass === 'transient';
        if (told) (this.trouble ??= new Trouble(now, fault)).failed(run, fault, now);
        const absorbed =
          fault.errorClass === 'rate_limit' &&
          fault.unbilled === true &&
          this.refused(run, since, sentAt, fault);
        this.move();
        return absorbed;
      },
      end: () => {
        if (told || this.trouble !== tried) return;
        tried?.scoutLeft();
        this.move();
      },
    };
  }

  /** True if another run got through lately, and since this one was last refused: the gate let too many go. */
  private refused(run: string, since: number, sentAt: number, fault: ModelFault): boolean {
    const now = this.clock.now();
    this.refusal = fault;
    this.pace.refused(now, sentAt, fault.retryAfterMs);
    if (!this.pace.isWorking(now)) {
      for (const waiter of this.line) if (waiter.outage !== 'waiting') waiter.answer(fault);
      return false;
    }
    const { at, run: other } = this.lastAccepted;
    const absorbed = other !== run && at > (this.refusedAt.get(`${run} ${since}`) ?? -Infinity);
    this.refusedAt.set(`${run} ${since}`, now);
    return absorbed;
  }
}

// The runs that wait at one gate. A run waits outside, in a free activity with nothing reserved, and only its last
// moment inside its attempt. So requests leave at exact times, and a crash charges few of those who wait.
import type { Clock } from '../../../src/clock';
import type { ModelFault } from '../../../src/core/model/faults';
import type { GateAnswer, Ticket } from '../../../src/core/run/protocol';

export interface Waiter extends Ticket {
  run: string;
}

/** When a run could send if it were first, and how much later for each run that is ahead of it. */
export interface Turn {
  at: number;
  gapMs: number;
}

/** A run is called in this long before its turn, and sent out again if its turn is further off than `INSIDE_MS`. */
const CALL_MS = 1000;
const INSIDE_MS = 2500;
/** How long a place is kept for a run between its two activities. The next may go to another worker. */
const TRAVEL_MS = 2000;
const LOOK_MS = 250;

const HELD: ModelFault = {
  errorClass: 'rate_limit',
  message: 'Others are ahead at the gate.',
  unbilled: true,
  held: true,
};

type Place<Pass> = Waiter &
  (
    | { where: 'inside'; answer: (answer: Pass | ModelFault) => void }
    | { where: 'outside'; answer: (answer: Omit<GateAnswer, 'elapsedMs'>) => void }
    | { where: 'between'; until: number }
  );

export class Line<Pass> {
  /** Earliest first. */
  private places: Place<Pass>[] = [];
  private stopTimer?: () => void;

  constructor(
    private readonly clock: Clock,
    /** A fault turns the run away. */
    private readonly turnOf: (waiter: Waiter, now: number) => Turn | ModelFault,
    private readonly letThrough: (waiter: Waiter, now: number) => Pass,
  ) {}

  get length(): number {
    return this.places.length;
  }

  waitInside(waiter: Waiter, signal: AbortSignal): Promise<Pass | ModelFault> {
    return this.wait<Pass | ModelFault>(
      (answer) => ({ ...waiter, where: 'inside', answer }),
      2 * INSIDE_MS,
      signal,
      HELD,
    );
  }

  waitOutside(waiter: Waiter, waitMs: number, signal: AbortSignal): Promise<Omit<GateAnswer, 'elapsedMs'>> {
    return this.wait<Omit<GateAnswer, 'elapsedMs'>>(
      (answer) => ({ ...waiter, where: 'outside', answer }),
      waitMs,
      signal,
      { ready: false },
    );
  }

  keepPlace({ run, since, notBefore, outage }: Waiter): void {
    this.insert({ run, since, notBefore, outage, where: 'between', until: this.clock.now() + TRAVEL_MS });
  }

  /** Lets through, calls in, sends out or turns away whoever should be, and looks again when more may. */
  move(): void {
    const now = this.clock.now();
    this.places = this.places.filter((place) => place.where !== 'between' || place.until > now);
    let [lookAt, ahead] = [now + LOOK_MS, 0];
    for (const place of this.places) {
      const turn = this.turnOf(place, now);
      if ('errorClass' in turn) {
        if (place.where === 'inside') place.answer(turn);
        if (place.where === 'outside') place.answer({ ready: true, fault: turn });
        continue;
      }
      const at = ahead > 0 && turn.gapMs > 0 ? turn.at + ahead * turn.gapMs : turn.at;
      if (place.where === 'inside' && at <= now) {
        place.answer(this.letThrough(place, now));
        continue;
      }
      if (turn.at < Infinity) ahead += 1;
      if (place.where === 'inside' && at <= now + INSIDE_MS) lookAt = Math.min(lookAt, at);
      else if (place.where === 'inside') this.sendOn(place, () => place.answer(HELD));
      else if (place.where === 'outside' && at <= now + CALL_MS)
        this.sendOn(place, () => place.answer({ ready: true }));
    }
    this.stopTimer?.();
    const anyWaits = this.places.some(({ where }) => where !== 'between');
    this.stopTimer = anyWaits ? this.clock.after(lookAt - now, () => this.move()) : undefined;
  }

  private sendOn(waiter: Waiter, answer: () => void): void {
    answer();
    this.keepPlace(waiter);
  }

  private wait<T>(
    placeFor: (answer: (answer: T) => void) => Place<Pass>,
    ms: number,
    signal: AbortSignal,
    late: T,
  ): Promise<T> {
    if (signal.aborted) return Promise.resolve(late);
    return new Promise((resolve) => {
      const place = placeFor(leave);
      const giveUp = () => leave(late);
      const stopTimer = this.clock.after(ms, giveUp);
      const remove = () => (this.places = this.places.filter((other) => other !== place));
      function leave(answer: T) {
        remove();
        stopTimer();
        signal.removeEventListener('abort', giveUp);
        resolve(answer);
      }
      signal.addEventListener('abort', giveUp);
      this.insert(place);
      this.move();
    });
  }

  /** It replaces the place that was kept for the run. The list is copied, since `move` may be going through it. */
  private insert(place: Place<Pass>): void {
    const others = this.places.filter(({ run, where }) => run !== place.run || where !== 'between');
    // Two that came at the same time must keep one order, or each would make way for the other for ever.
    const isAhead = ({ since, run }: Waiter) =>
      since < place.since || (since === place.since && run < place.run);
    this.places = others.toSpliced(others.findLastIndex(isAhead) + 1, 0, place);
  }
}

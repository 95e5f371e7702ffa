import timers from 'node:timers';
import { LONGEST_TIMER_MS, sleep, type Clock } from '../../clock';

// Taken now, so that a test runner's fake timers cannot stop the clock.
const { setImmediate, setTimeout, clearTimeout } = timers;

interface Timer {
  at: number;
  callback: () => void;
}

/** A clock that jumps to the next timer whenever nothing else can happen. Timers fire one at a time, in order. */
export class VirtualClock implements Clock {
  /** The next to fire is last. */
  private timers: Timer[] = [];
  private holds = 0;
  private stepping = false;
  private stopped = false;

  constructor(private time: number) {}

  now(): number {
    return this.time;
  }

  after(ms: number, callback: () => void): () => void {
    const timer = { at: this.time + Math.max(0, Math.ceil(ms)), callback };
    this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    this.wake();
    return () => {
      const index = this.timers.indexOf(timer);
      if (index >= 0) this.timers.splice(index, 1);
    };
  }

  /** Time stands still until the returned function is called. Timers that are due now still fire. */
  hold(): () => void {
    return this.changeHolds(1);
  }

  /** The opposite, for work that holds the clock and must now wait on it. */
  letPass(): () => void {
    return this.changeHolds(-1);
  }

  /** A sleep for work that holds the clock. */
  sleepHeld(ms: number, signal?: AbortSignal): Promise<boolean> {
    return sleep(this, ms, signal).finally(this.letPass());
  }

  /** For the deadline of real work: it also fires when that much real time has passed, and the clock jumps there. */
  readonly withRealDeadlines: Clock = {
    now: () => this.time,
    after: (ms, callback) => {
      const at = this.time + ms;
      const real = setTimeout(() => this.jumpTo(at), Math.min(ms, LONGEST_TIMER_MS));
      const cancel = this.after(ms, () => (clearTimeout(real), callback()));
      return () => (clearTimeout(real), cancel());
    },
  };

  stop(): void {
    this.stopped = true;
    this.timers = [];
  }

  private jumpTo(at: number): void {
    this.time = Math.max(this.time, Math.ceil(at));
    this.wake();
  }

  private changeHolds(by: number): () => void {
    let undone = false;
    this.holds += by;
    this.wake();
    return () => {
      if (!undone) this.holds -= by;
      undone = true;
      this.wake();
    };
  }

  /** Each step has a turn of the event loop to itself, so all that the last one began has settled. */
  private wake(): void {
    if (this.stepping || this.stopped) return;
    this.stepping = true;
    setImmediate(() => {
      this.stepping = false;
      const next = this.timers.at(-1);
      if (!next || (next.at > this.time && this.holds > 0)) return;
      this.timers.pop();
      this.jumpTo(next.at);
      next.callback();
    });
  }
}

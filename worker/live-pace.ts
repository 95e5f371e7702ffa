import { HEARTBEAT_MS } from '../src/core/run/protocol';

/** A reply that is over within this time costs no heartbeat at all. */
const FIRST_MS = 40;
const GAP_MS = 150;
/** Each activity that has news slows the others by this much, so a process sends at most 50 of these a second. */
const MS_AN_ACTIVITY = 20;

let active = 0;

/** Sends an activity's news between its regular heartbeats, one at a time. */
export class LivePace {
  private timer?: NodeJS.Timeout;
  private state: 'unused' | 'quiet' | 'due' | 'stopped' = 'unused';
  private sent = { at: -Infinity, done: Promise.resolve<unknown>(undefined) };

  constructor(
    private readonly send: () => Promise<unknown>,
    private readonly heartbeatMs: number,
  ) {}

  show(): void {
    if (this.state === 'due' || this.state === 'stopped') return;
    const first = this.state === 'unused';
    if (first) active += 1;
    this.state = 'quiet';
    const gapMs = Math.max(first ? FIRST_MS : GAP_MS, active * MS_AN_ACTIVITY);
    // The regular heartbeat comes as soon. And whoever has made that rarer pays for each one.
    if (gapMs >= this.heartbeatMs || (!first && this.heartbeatMs > HEARTBEAT_MS)) return;
    this.state = 'due';
    const waitMs = first ? gapMs : Math.max(FIRST_MS, this.sent.at + gapMs - Date.now());
    this.timer = setTimeout(() => void this.sent.done.then(() => this.flush()), waitMs);
  }

  stop(): void {
    if (this.state === 'quiet' || this.state === 'due') active -= 1;
    this.state = 'stopped';
    clearTimeout(this.timer);
  }

  private flush(): void {
    if (this.state !== 'due') return;
    this.state = 'quiet';
    this.sent = { at: Date.now(), done: this.send() };
  }
}

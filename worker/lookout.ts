// Temporal tells an activity of a cancel only in the answer to a heartbeat, which is a write, and on Temporal Cloud a
// billed action. Reading the workflow's description is neither, and also tells of a stop and of a watcher.
import type { Memo } from '../src/core/run/display';
import type { ContextRef } from '../src/core/transcript/context';
import { wasStoppedSince } from '../src/history/conversation/replies';
import type { Store } from '../src/history/store';

/** `most` leaves a cancel the time to take hold within a second. */
const LOOK_MS = { keen: 100, usual: 300, most: 750 };
/** Each activity slows the others by this much, so that up to 37 of them look 50 times a second between them. */
const MS_AN_ACTIVITY = 20;

let active = 0;

interface Listener {
  /** The activity may be wanted no more. A heartbeat will tell. */
  doubt(): Promise<unknown> | true;
  watched(): void;
}

export class Lookout {
  private readonly stop = new AbortController();
  readonly stopped: AbortSignal = this.stop.signal;
  private timer?: NodeJS.Timeout;
  private keenUntil = 0;
  private isClosed = false;

  constructor(
    private readonly store: Store,
    private readonly here: ContextRef,
    private readonly listener: Listener,
  ) {
    active += 1;
    this.lookLater();
  }

  /** A person may be about to watch, or to press Stop. */
  lookKeenly(forMs: number): void {
    const wasKeen = Date.now() < this.keenUntil;
    this.keenUntil = Math.max(this.keenUntil, Date.now() + forMs);
    if (!wasKeen && this.timer) this.lookLater();
  }

  /** For an activity that waited for a worker: the workflow may not have seen a stop that came meanwhile. */
  async catchUp(): Promise<void> {
    if (await wasStoppedSince(this.store, this.here)) this.stop.abort();
  }

  close(): void {
    active -= 1;
    this.isClosed = true;
    clearTimeout(this.timer);
  }

  private lookLater(): void {
    clearTimeout(this.timer);
    if (this.isClosed) return;
    const own = Date.now() < this.keenUntil ? LOOK_MS.keen : LOOK_MS.usual;
    const ms = Math.min(Math.max(own, active * MS_AN_ACTIVITY), LOOK_MS.most);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      // While the server cannot be read, the regular heartbeats still find out what they can.
      void this.look()
        .catch(() => undefined)
        .then(() => this.lookLater());
    }, ms);
  }

  private async look(): Promise<void> {
    const { workflowId, runId, activityId } = this.here;
    const run = await this.store.describe(workflowId, runId);
    if (this.isClosed) return;
    const { stopping, watched } = (run?.memo ?? {}) as Memo;
    const isPending = run?.status === 'RUNNING' && run.beats().some((each) => each.activityId === activityId);
    if (stopping) this.stop.abort();
    if (watched === `${runId}/${activityId}`) {
      this.lookKeenly(Infinity);
      this.listener.watched();
    }
    if (!isPending || (run.cancelRequested && !run.hasNews)) await this.listener.doubt();
  }
}

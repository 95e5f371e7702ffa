import type { Context } from '@temporalio/activity';
import { ActivityCancelledError, ActivityNotFoundError } from '@temporalio/client';
import { HEARTBEAT_MS, HEARTBEAT_SLACK_MS, heartbeatTimeoutFor } from '../src/core/run/protocol';
import { LivePace } from './live-pace';
import type { Lookout } from './lookout';

const CANCELLED = 'The run was cancelled.';
const GIVEN_UP = 'Temporal gave the call up.';

/** With a lookout, heartbeats only show life, and two in each timeout do that. This is the part of one between them. */
const QUIET_SHARE = 7 / 16;
/** Text goes out this often unasked, which covers the time that a watcher needs to ask for the rest. */
const UNASKED = { beats: 3, keenMs: 1000 };

/**
 * One activity's heartbeats, and what their answers mean. Temporal's core keeps a timer of its own, which fires
 * when the thread has been blocked even though the server has heard from the backstop. Core then ignores the
 * activity, so its heartbeats and its result must go through the client.
 */
export class Heartbeats {
  details?: () => unknown;
  private readonly abort = new AbortController();
  readonly cancelled: AbortSignal = this.abort.signal;
  private readonly timeoutMs: number;
  private readonly timer: NodeJS.Timeout;
  private readonly live: LivePace;
  private lastBeat = Date.now();
  private coreGaveUp = false;
  private isWatched: boolean;
  private shown = 0;

  constructor(
    private readonly context: Context,
    private readonly lookout?: Lookout,
  ) {
    this.isWatched = !lookout;
    this.timeoutMs = context.info.heartbeatTimeoutMs ?? heartbeatTimeoutFor();
    const everyMs = Math.max(HEARTBEAT_MS, (this.timeoutMs - HEARTBEAT_SLACK_MS) / 2);
    this.timer = setInterval(
      () => this.beat(),
      lookout ? Math.max(everyMs, this.timeoutMs * QUIET_SHARE) : everyMs,
    );
    this.live = new LivePace(() => this.sendLive(), everyMs);
    if (context.cancellationSignal.aborted) this.onCancel();
    context.cancellationSignal.addEventListener('abort', () => this.onCancel());
  }

  async stillWanted(): Promise<boolean> {
    try {
      await this.send();
      return true;
    } catch (error) {
      if (error instanceof ActivityCancelledError) this.abort.abort(CANCELLED);
      if (error instanceof ActivityNotFoundError) this.abort.abort(GIVEN_UP);
      return false;
    }
  }

  /** True if the result had to go through the client, and has. */
  async completeDirectly(output: unknown): Promise<boolean> {
    if (!this.bypassesCore()) return false;
    const { client, info } = this.context;
    return client.activity.complete(info.taskToken, output, this.serialization).then(
      () => true,
      () => false,
    );
  }

  /** Core would hold these back for a second, so they go through the client. */
  showLive(): void {
    if (this.isWatched || this.shown < UNASKED.beats) this.live.show();
  }

  /** Someone has asked for the text as it comes. */
  watched(): void {
    if (this.isWatched) return;
    this.isWatched = true;
    this.live.show();
  }

  stop(): void {
    clearInterval(this.timer);
    this.live.stop();
  }

  private async sendLive(): Promise<void> {
    if (this.shown++ === 0) this.lookout?.lookKeenly(UNASKED.keenMs);
    await this.send().catch(() => undefined);
  }

  private get carried(): unknown {
    const details = this.details?.();
    return this.isWatched || !details ? details : { ...details, onRequest: true };
  }

  private async send(): Promise<void> {
    const { client, info } = this.context;
    await client.activity.heartbeat(info.taskToken, this.carried, this.serialization);
  }

  private beat(): void {
    if (this.bypassesCore()) void this.stillWanted();
    // Core may not have given up yet, and is then still the one that hears of a shutdown.
    this.context.heartbeat(this.carried);
    this.lastBeat = Date.now();
  }

  /** Core's news of its timer may still be on its way, so a long silence counts too. */
  private bypassesCore(): boolean {
    return (this.coreGaveUp ||= Date.now() - this.lastBeat > this.timeoutMs);
  }

  private onCancel(): void {
    const { timedOut, cancelRequested, notFound } = this.context.cancellationDetails ?? {};
    if (!timedOut)
      return this.abort.abort(
        cancelRequested ? CANCELLED : notFound ? GIVEN_UP : 'The worker was shut down.',
      );
    this.coreGaveUp = true;
    void this.stillWanted();
  }

  private get serialization() {
    const { namespace, workflowExecution, activityId } = this.context.info;
    const { workflowId } = workflowExecution!;
    return {
      serializationContext: { type: 'activity', namespace, workflowId, activityId, isLocal: false },
    } as const;
  }
}

import type { Context } from '@temporalio/activity';
import { ActivityCancelledError, ActivityNotFoundError } from '@temporalio/client';
import { HEARTBEAT_MS, HEARTBEAT_SLACK_MS, heartbeatTimeoutFor } from '../src/core/run/protocol';
import { LivePace } from './live-pace';

const CANCELLED = 'The run was cancelled.';
const GIVEN_UP = 'Temporal gave the call up.';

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

  constructor(private readonly context: Context) {
    this.timeoutMs = context.info.heartbeatTimeoutMs ?? heartbeatTimeoutFor();
    const everyMs = Math.max(HEARTBEAT_MS, (this.timeoutMs - HEARTBEAT_SLACK_MS) / 2);
    this.timer = setInterval(() => this.beat(), everyMs);
    this.live = new LivePace(() => this.send().catch(() => undefined), everyMs);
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

  /** Core would hold these back for a second, so they go through the client. The regular ones hear of a cancel. */
  showLive(): void {
    this.live.show();
  }

  stop(): void {
    clearInterval(this.timer);
    this.live.stop();
  }

  private async send(): Promise<void> {
    const { client, info } = this.context;
    await client.activity.heartbeat(info.taskToken, this.details?.(), this.serialization);
  }

  private beat(): void {
    if (this.bypassesCore()) void this.stillWanted();
    // Core may not have given up yet, and is then still the one that hears of a shutdown.
    this.context.heartbeat(this.details?.());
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

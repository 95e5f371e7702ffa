// What every activity needs from Temporal: where it runs, its heartbeat and its deadline.
import { ApplicationFailure, Context } from '@temporalio/activity';
import type { ContextRef } from '../src/core/context';
import { stackless, type Fault } from '../src/core/errors';
import { runIdOf } from '../src/core/ids';
import { RESET_FAILURE, type Checkpoint, type Timed } from '../src/core/protocol';
import { formatDuration } from '../src/core/text';

/** Cancellation arrives in the answer to a heartbeat, so this sets how soon a cancel takes hold. */
export const HEARTBEAT_MS = 1000;

/** Names the running activity, and with it any context that it produces. */
export function here(): ContextRef {
  const { workflowExecution, activityId } = Context.current().info;
  if (!workflowExecution) throw ApplicationFailure.nonRetryable('This activity runs only inside agentRun.');
  return { ...workflowExecution, activityId };
}

/** The id of the run, which outlasts rollovers and resumes. */
export const currentRun = (): string => runIdOf(here().workflowId);

/** A reset replays under a new run id. The workflow cannot branch on that without breaking replay. */
export function refuseReset(input: Checkpoint | { runId: string }): void {
  const writtenBy = input.runId ?? (input as Checkpoint).context.runId;
  if (here().runId !== writtenBy)
    throw stackless(ApplicationFailure.nonRetryable('The workflow was reset.', RESET_FAILURE));
}

/** Heartbeats for as long as `work` runs. */
export async function beating<T>(work: () => Promise<T>, details?: () => unknown): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(details?.()), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

interface Attempt<T> {
  deadlineMs: number;
  run: (signal: AbortSignal) => Promise<T>;
  interrupted: (fault: Fault) => T;
  details?: () => unknown;
}

/** Ends at the deadline or on cancellation, even if `run` ignores its signal. A late result is dropped. */
export async function attempt<T>({ deadlineMs, run, interrupted, details }: Attempt<T>): Promise<Timed<T>> {
  const started = Date.now();
  const context = Context.current();
  const abort = new AbortController();
  let end!: (fault: Fault) => void;
  const ended = new Promise<T>((resolve) => {
    end = (fault) => {
      resolve(interrupted(fault));
      abort.abort(new Error(fault.message));
    };
  });

  const message = `Timed out after ${formatDuration(deadlineMs)}.`;
  // A longer delay would overflow, and the timer would fire at once.
  const timer = setTimeout(
    () => end({ errorClass: 'transient', message }),
    Math.min(deadlineMs, 2 ** 31 - 1),
  );
  const onCancel = () => {
    const byUser = context.cancellationDetails?.cancelRequested;
    end({
      errorClass: 'worker_lost',
      message: byUser ? 'The run was cancelled.' : 'The worker was shut down.',
    });
  };
  context.cancellationSignal.addEventListener('abort', onCancel);
  try {
    if (context.cancellationSignal.aborted) onCancel();
    const outcome = await beating(
      () => (abort.signal.aborted ? ended : Promise.race([ended, run(abort.signal)])),
      details,
    );
    return { ...outcome, elapsedMs: Date.now() - started };
  } finally {
    clearTimeout(timer);
    context.cancellationSignal.removeEventListener('abort', onCancel);
  }
}

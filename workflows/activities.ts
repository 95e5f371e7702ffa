import {
  ActivityFailure,
  ApplicationFailure,
  scheduleActivity,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { Fault } from '../src/core/errors';
import { activityType, RESET_FAILURE, type Activities, type Timed } from '../src/core/protocol';
import { oneLine } from '../src/core/text';

type Name = keyof Activities;
type Input<N extends Name> = Parameters<Activities[N]>[0];
type Output<N extends Name> = Awaited<ReturnType<Activities[N]>>;

/** How long a dead worker goes unnoticed. */
const HEARTBEAT_TIMEOUT_MS = 8000;

function schedule<N extends Name>(name: N, input: Input<N>, summary: string, options: ActivityOptions) {
  return scheduleActivity<Output<N>>(activityType(name), [input], {
    heartbeatTimeout: HEARTBEAT_TIMEOUT_MS,
    summary: oneLine(summary, 120),
    ...options,
  });
}

/** Runs an activity that is free and has no side effect, which Temporal may therefore retry. */
export function chore<N extends Name>(
  name: N,
  input: Input<N>,
  summary: string,
  taskQueue?: string,
): Promise<Output<N>> {
  return schedule(name, input, summary, {
    taskQueue,
    startToCloseTimeout: '10m',
    retry: { initialInterval: '200ms', maximumInterval: '10s', maximumAttempts: 10 },
  });
}

/**
 * Runs an activity that costs money or has an effect, at most once. Temporal's own retries would hide lost
 * attempts from the ledger, so a lost worker comes back as a fault for the workflow to decide on.
 */
export async function attempt<N extends 'callModel' | 'runTool'>(
  name: N,
  input: Input<N>,
  summary: string,
  deadlineMs: number,
): Promise<Output<N> | Timed<{ lost: Fault }>> {
  try {
    return await schedule(name, input, summary, {
      // The activity keeps the deadline itself, so that it can say what happened.
      startToCloseTimeout: deadlineMs + HEARTBEAT_TIMEOUT_MS,
      retry: { maximumAttempts: 1 },
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    });
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isReset(error)) throw error;
    return {
      lost: { errorClass: 'worker_lost', message: `The worker was lost (${error.cause?.message}).` },
      elapsedMs: 0,
    };
  }
}

export function isReset(error: unknown): boolean {
  return (
    error instanceof ActivityFailure &&
    error.cause instanceof ApplicationFailure &&
    error.cause.type === RESET_FAILURE
  );
}

// Runs loopfuse's activities as Temporal's.
import { randomUUID } from 'node:crypto';
import { ApplicationFailure, CompleteAsyncError, Context } from '@temporalio/activity';
import { storeFor, WasReset, type Host, type Implementations } from '../activities/host';
import { temporalStore } from '../src/client/temporal/store';
import { realClock, sleep } from '../src/clock';
import { stackless } from '../src/core/errors';
import { FORMAT } from '../src/core/run/format';
import {
  activityType,
  LATER_FORMAT_FAILURE,
  VIA_SDK,
  RESET_FAILURE,
  type ActivityName,
  type Checkpoint,
  type DoneRequest,
  type ToolAttempt,
} from '../src/core/run/protocol';
import type { HeartbeatBackstop } from './backstop';
import { Heartbeats } from './heartbeats';
import { Lookout } from './lookout';

type Implementation = (input: never, host: Host) => Promise<unknown>;

/** What the worker that serves the activities can add. A user's own worker has neither. */
export interface Surroundings {
  backstop?: HeartbeatBackstop;
  draining?: AbortSignal;
}

/** An activity that is picked up this long after it was scheduled may have been given up meanwhile. */
const LATE_MS = 1000;

/** Two clusters may have a namespace of the same name, and only the connection tells them apart. */
const clusters = new WeakMap<object, string>();

function siteOf({ client: { connection, options } }: Context): string {
  if (!clusters.has(connection)) clusters.set(connection, randomUUID());
  return `${clusters.get(connection)} ${options.namespace}`;
}

/** The activities under their Temporal names. */
export function registered(implementations: Implementations, surroundings: Surroundings = {}): object {
  const byType = Object.fromEntries(
    Object.entries(implementations).map(([name, activity]: [string, Implementation]) => [
      activityType(name),
      // A later release gives its format to an activity whose meaning it has changed, and schedules that again.
      (input: never, format = FORMAT) =>
        format > FORMAT
          ? Promise.reject(
              stackless(ApplicationFailure.retryable('This needs a later release.', LATER_FORMAT_FAILURE)),
            )
          : hosted(name as ActivityName, input, activity, surroundings),
    ]),
  );
  for (const type of ['callModel', 'countTokens'].map(activityType)) byType[type + VIA_SDK] = byType[type]!;
  return byType;
}

async function hosted(
  name: ActivityName,
  input: never,
  activity: Implementation,
  { backstop, draining }: Surroundings,
) {
  const context = Context.current();
  const {
    workflowExecution,
    activityId,
    taskToken,
    currentAttemptScheduledTimestampMs: scheduledAt,
  } = context.info;
  if (!workflowExecution) throw ApplicationFailure.nonRetryable('This activity runs only inside agentRun.');

  const here = { ...workflowExecution, activityId };
  const { checkpoint, format } = (input ?? {}) as { checkpoint?: Checkpoint; format?: number };
  // The workflow of an earlier release cannot say that someone is watching.
  const isQuiet = (name === 'callModel' && format !== undefined) || name === 'waitAtGate';
  const isOfReply = (name === 'checkDone' ? (input as DoneRequest).scope : checkpoint)?.message !== undefined;
  const lookout: Lookout | undefined =
    isQuiet || ((name === 'runTool' || name === 'checkDone') && isOfReply)
      ? new Lookout(temporalStore(context.client), here, {
          doubt: () => heartbeats.cancelled.aborted || heartbeats.stillWanted(),
          watched: () => heartbeats.watched(),
        })
      : undefined;
  const heartbeats: Heartbeats = new Heartbeats(context, isQuiet ? lookout : undefined);
  const uncover = backstop?.cover(taskToken, name === 'runTool' ? (input as ToolAttempt).timeoutMs : 0);
  try {
    if ((name === 'callModel' || name === 'runTool') && Date.now() - scheduledAt > LATE_MS)
      await Promise.all([heartbeats.stillWanted(), isOfReply && lookout?.catchUp().catch(() => undefined)]);
    const output = await activity(input, {
      here,
      get site() {
        return siteOf(context);
      },
      get store() {
        return storeFor(workflowExecution, temporalStore(context.client));
      },
      clock: realClock,
      cancelled: heartbeats.cancelled,
      stopped: lookout?.stopped ?? new AbortController().signal,
      draining: draining ?? heartbeats.cancelled,
      idle: (ms, signal) => sleep(realClock, ms, signal),
      stillWanted: () => heartbeats.stillWanted(),
      heartbeatWith: (details) => (heartbeats.details = details),
      showLive: () => heartbeats.showLive(),
    });
    if (await heartbeats.completeDirectly(output)) throw new CompleteAsyncError();
    return output;
  } catch (error) {
    throw error instanceof WasReset
      ? stackless(ApplicationFailure.nonRetryable(error.message, RESET_FAILURE))
      : error;
  } finally {
    heartbeats.stop();
    lookout?.close();
    uncover?.();
  }
}

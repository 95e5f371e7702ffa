// Runs loopfuse's activities as Temporal's.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { WasReset, type Host, type Implementations } from '../activities/host';
import { temporalStore } from '../src/client/temporal/store';
import { realClock } from '../src/clock';
import { stackless } from '../src/core/errors';
import { activityType, RESET_FAILURE } from '../src/core/run/protocol';

/** Cancellation arrives in the answer to a heartbeat, so this sets how soon a cancel takes hold. */
export const HEARTBEAT_MS = 1000;

type Implementation = (input: never, host: Host) => Promise<unknown>;

/** The activities under their Temporal names. */
export function registered(implementations: Implementations): object {
  return Object.fromEntries(
    Object.entries(implementations).map(([name, activity]: [string, Implementation]) => [
      activityType(name),
      (input: never) => hosted((host) => activity(input, host)),
    ]),
  );
}

/** Heartbeats for as long as the activity runs. */
async function hosted<T>(activity: (host: Host) => Promise<T>): Promise<T> {
  const context = Context.current();
  const { workflowExecution, activityId } = context.info;
  if (!workflowExecution) throw ApplicationFailure.nonRetryable('This activity runs only inside agentRun.');

  const cancelled = new AbortController();
  const onCancel = () =>
    cancelled.abort(
      context.cancellationDetails?.cancelRequested ? 'The run was cancelled.' : 'The worker was shut down.',
    );
  if (context.cancellationSignal.aborted) onCancel();
  context.cancellationSignal.addEventListener('abort', onCancel);
  let details: (() => unknown) | undefined;
  const heartbeats = setInterval(() => context.heartbeat(details?.()), HEARTBEAT_MS);
  try {
    return await activity({
      here: { ...workflowExecution, activityId },
      get store() {
        return temporalStore(context.client);
      },
      clock: realClock,
      cancelled: cancelled.signal,
      heartbeatWith: (given) => (details = given),
    });
  } catch (error) {
    throw error instanceof WasReset
      ? stackless(ApplicationFailure.nonRetryable(error.message, RESET_FAILURE))
      : error;
  } finally {
    clearInterval(heartbeats);
  }
}

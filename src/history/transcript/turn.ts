// Finds the request of one turn or attempt, in whichever execution of the run made it.
import { UsageError } from '../../core/errors';
import { isCarried, type Execution } from '../../core/run/input';
import type { Batched, ModelAttempt, ModelOutcome } from '../../core/run/protocol';
import { plural } from '../../core/text';
import type { Context, ContextRef } from '../../core/transcript/context';
import { Journal } from '../journal/journal';
import type { RunView } from '../run/runs';
import type { Store } from '../store';
import { readContext } from './transcript';

export interface AskedTurn {
  attempt: ModelAttempt;
  /** Undefined while the call is in flight, or if it was lost. */
  outcome?: ModelOutcome | Batched;
  /** What `attempt.messages` follow. */
  context: Context;
}

/** The last attempt at a turn, which is the one that was answered if any was. */
export async function readTurn(store: Store, view: RunView, turn: number): Promise<AskedTurn> {
  if (!Number.isInteger(turn) || turn < 1)
    throw new UsageError('Cannot find that turn: it must be a whole number, counted from 1.');
  const cannot = `Cannot find turn ${turn} of "${view.report.id}":`;
  try {
    const found = await lastAttemptUpTo(store, view.journal.execution, turn);
    const latest = found ? found.attempt.checkpoint.turns + 1 : 0;
    if (!found || latest < turn) throw new UsageError(`${cannot} it has begun ${plural(latest, 'turn')}.`);
    return { ...found, context: await readContext(store, found.attempt.checkpoint.context) };
  } catch (error) {
    if (!store.isGone(error)) throw error;
    throw new UsageError(`${cannot} Temporal's retention has deleted that part of its history.`);
  }
}

async function lastAttemptUpTo(
  store: Store,
  execution: Execution,
  turn: number,
): Promise<Omit<AskedTurn, 'context'> | undefined> {
  const journal = new Journal(store, execution);
  const { input } = await journal.start();
  if (!isCarried(input) || input.state.turns < turn) {
    for await (const activity of journal.backwards()) {
      if (activity.kind !== 'modelCall') continue;
      const attempt = await activity.input();
      if (attempt.checkpoint.turns < turn && attempt.aside?.purpose !== 'summary')
        return { attempt, outcome: await activity.output() };
    }
  }
  return isCarried(input) ? lastAttemptUpTo(store, input.from, turn) : undefined;
}

/** The request of a model call that went into a batch. */
export async function readAttempt(
  store: Store,
  { activityId, ...execution }: ContextRef,
): Promise<ModelAttempt> {
  const call = await new Journal(store, execution).last((each) => each.activityId === activityId);
  if (call?.kind === 'modelCall') return call.input();
  throw new Error(`The history of ${execution.workflowId} lacks activity ${activityId}.`);
}

/** False once the run has stored the call's outcome, has gone on without it, or has closed. That never changes back. */
export async function awaitsBatch(store: Store, workflowId: string, activityId: string): Promise<boolean> {
  const execution = await store.describe(workflowId);
  if (execution?.status !== 'RUNNING') return false;
  const last = await new Journal(store, execution).last(
    ({ kind }) => kind === 'modelCall' || kind === 'batchReleased',
  );
  return last?.kind === 'modelCall' && last.activityId === activityId;
}

// A run is a chain of workflow executions, joined by rollovers and resumes. This finds the links.
import { mistake, UsageError } from '../../core/errors';
import { isJob, resumesOf, runOf, WORKFLOW_TYPE, workflowIdOf } from '../../core/ids';
import { isCarried, isDelegated, type Execution, type WorkflowInput } from '../../core/run/input';
import type { Described, Store } from '../store';
import { Journal, type Start } from './journal';

/** The newest execution of a run, if Temporal has any. */
export async function findNewest(store: Store, id: string): Promise<Described | undefined> {
  const first = await store.describe(id);
  const found = first && (await lastResume(store, first));
  if (found && !mayBeDuplicate(found)) return found;
  // Retention deletes the older executions first, and their ids can then be started again.
  for await (const { workflowId } of store.search({ idPrefix: `${id}~` })) {
    if (found && resumesOf(workflowId) <= resumesOf(found.workflowId)) continue;
    const later = await store.describe(workflowId);
    if (later) return lastResume(store, later);
  }
  return found;
}

async function lastResume(store: Store, from: Described): Promise<Described> {
  // Even after an open one, which may be a reset that has not yet found out.
  const next = await store.describe(workflowIdOf(runOf(from.workflowId), resumesOf(from.workflowId) + 1));
  return next ? lastResume(store, next) : from;
}

/** It closed as a duplicate does: with no turn, or without ever showing a status. */
const mayBeDuplicate = ({ status, memo }: Described) =>
  status !== 'RUNNING' && (memo.status === undefined || memo.turns === 0);

/** For what can be done only to a run. */
export async function newest(store: Store, givenId: string): Promise<Described> {
  const found = await newestOfAnyKind(store, givenId);
  if (!isJob(found)) return found;
  const id = runOf(givenId);
  throw new UsageError(
    `"${id}" is a job, and this takes a run: give the id of one of its items, as "${id}/ITEM".`,
  );
}

/** Of a run or of a job. */
export async function newestOfAnyKind(store: Store, givenId: string): Promise<Described> {
  const id = runOf(givenId);
  const found = id === '' ? undefined : await findNewest(store, id);
  if (found && (found.type === WORKFLOW_TYPE || isJob(found))) return found;
  const check = 'Check the id, and that TEMPORAL_ADDRESS names the right server.';
  throw mistake(`There is no run "${id}" in namespace ${store.namespace}:`, {
    code: `client.list() shows those that exist. ${check}`,
    cli: `loopfuse list shows those that exist. ${check}`,
  });
}

export interface Genuine {
  /** The latest execution that was no duplicate. */
  description: Described;
  journal: Journal;
  input?: WorkflowInput;
  /** That execution is a reset or a workflow retry, and `journal` belongs to the one that it replaced. */
  replaced: boolean;
}

/** The execution that tells the truth about a run: this one, unless it is a duplicate, a reset or a workflow retry. */
export async function genuine(store: Store, description: Described): Promise<Genuine> {
  let journal = new Journal(store, description);
  const unanswered = description.status !== 'RUNNING' && description.status !== 'COMPLETED';
  const original = unanswered && (await duplicated(store, journal));
  if (original) return genuine(store, original);

  let start = await journal.start();
  let replaced = false;
  const moveTo = async (runId: string) => {
    journal = new Journal(store, { workflowId: description.workflowId, runId });
    start = await journal.start();
    replaced = true;
  };
  for (;;) {
    const { originalId, previousId, attempt, input } = start;
    const rolledOverFromReset = isCarried(input) && input.from.runId !== previousId;
    if (originalId && originalId !== journal.execution.runId) await moveTo(originalId);
    else if (previousId && (attempt > 1 || rolledOverFromReset)) await moveTo(previousId);
    else break;
  }
  while (replaced) {
    const nextId = (await journal.end())?.nextId;
    if (!nextId) break;
    await moveTo(nextId);
  }
  return { description, journal, input: start.input, replaced };
}

async function duplicated(store: Store, journal: Journal): Promise<Described | undefined> {
  const opening = await journal.opening();
  // One that ended before its first activity did, as by a cancel or a blank task, never came to look.
  const original = opening
    ? 'ending' in opening && opening.duplicates
    : await alreadyBegun(store, journal.execution, (await journal.start()).time).catch(() => undefined);
  return original ? store.describe(original.workflowId, original.runId) : undefined;
}

/**
 * The latest execution of the run that has begun, if a caller started `execution` and it would repeat that work. One
 * that was started after `by` is left out, since it may be a resume of this one.
 */
export async function alreadyBegun(
  store: Store,
  execution: Execution,
  by = Infinity,
): Promise<Execution | undefined> {
  let goesOnFrom: number | undefined;
  for await (const { workflowId, runId } of store.search({ run: runOf(execution.workflowId) })) {
    if (runId === execution.runId) continue;
    goesOnFrom ??= await lastResumeCarried(store, execution);
    if (resumesOf(workflowId) <= goesOnFrom) continue;
    if (await hasBegun(new Journal(store, { workflowId, runId }), by).catch(unlessGone(store)))
      return { workflowId, runId };
  }
  return undefined;
}

/** The number of the last resume whose work an execution takes over whole, or -1 if there is none. */
async function lastResumeCarried(store: Store, execution: Execution): Promise<number> {
  const { input, previousId, originalId = execution.runId } = await new Journal(store, execution).start();
  // A rollover, a retry or a reset is Temporal's own doing, and `genuine` follows those.
  if (previousId || originalId !== execution.runId) return Infinity;
  if (!isCarried(input) || runOf(input.from.workflowId) !== runOf(execution.workflowId)) return -1;
  const source = await store.describe(input.from.workflowId, input.from.runId);
  const resumes = resumesOf(input.from.workflowId) - (source?.status === 'CONTINUED_AS_NEW' ? 1 : 0);
  return Math.min(resumes, resumesOf(execution.workflowId) - 1);
}

async function hasBegun(journal: Journal, by: number): Promise<boolean> {
  const [{ time, previousId }, opening] = [await journal.start(), await journal.opening()];
  return time <= by && (opening ? !('ending' in opening) : Boolean(previousId));
}

/** This execution and those that it went on from, newest first, for as long as Temporal has them. */
export async function* journalsBack(store: Store, last: Execution): AsyncGenerator<[Journal, Start]> {
  for (let execution: Execution | undefined = last; execution;) {
    const journal: Journal = new Journal(store, execution);
    const start = await journal.start().catch(unlessGone(store));
    if (!start) return;
    yield [journal, start];
    execution = isCarried(start.input) ? start.input.from : undefined;
  }
}

/** Every execution up to this one that Temporal still has, oldest first, and none before `first`. */
export async function lineage(store: Store, last: Execution, first?: Execution): Promise<Execution[]> {
  const chain: Execution[] = [];
  for await (const [{ execution }] of journalsBack(store, last)) {
    chain.unshift(execution);
    if (execution.runId === first?.runId) break;
  }
  return chain;
}

export async function isSubagent(store: Store, execution: Execution): Promise<boolean> {
  const { input } = await new Journal(store, execution).start();
  return isCarried(input) ? input.state.parent !== undefined : isDelegated(input);
}

export const unlessGone = (store: Store) => (error: unknown) => {
  if (store.isGone(error)) return undefined;
  throw error;
};

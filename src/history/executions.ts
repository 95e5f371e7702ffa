// A run is a chain of workflow executions, joined by rollovers and resumes. This finds the links.
import { mistake } from '../core/errors';
import { resumesOf, runOf, WORKFLOW_TYPE, workflowIdOf } from '../core/ids';
import { isCarried, type Execution, type WorkflowInput } from '../core/run/input';
import { Journal } from './journal';
import type { Described, Store } from './store';

/** The newest execution of a run, if Temporal has any. */
export async function findNewest(store: Store, id: string): Promise<Described | undefined> {
  let found = await store.describe(id);
  if (!found) {
    // Retention deletes the older executions first.
    for await (const { workflowId } of store.search({ idPrefix: `${id}~` })) {
      found = await store.describe(workflowId);
      if (found) break;
    }
  }
  while (found) {
    // Even after an open one, which may be a reset that has not yet found out.
    const next: Described | undefined = await store.describe(
      workflowIdOf(id, resumesOf(found.workflowId) + 1),
    );
    if (!next) break;
    found = next;
  }
  return found;
}

export async function newest(store: Store, givenId: string): Promise<Described> {
  const id = runOf(givenId);
  const found = id === '' ? undefined : await findNewest(store, id);
  if (found?.type === WORKFLOW_TYPE) return found;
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
  const original = description.status === 'FAILED' && (await duplicated(store, journal));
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
  const original = opening && 'ending' in opening ? opening.duplicates : undefined;
  return original && store.describe(original.workflowId, original.runId);
}

/**
 * The latest execution of the run that has begun, if `execution` would repeat its work. One that carries a
 * state goes on from earlier resumes, so only its own workflow id and later ones count.
 */
export async function alreadyBegun(
  store: Store,
  execution: Execution,
  carried: boolean,
): Promise<Execution | undefined> {
  const from = carried ? resumesOf(execution.workflowId) : 0;
  for await (const { workflowId, runId } of store.search({ run: runOf(execution.workflowId) })) {
    if (runId === execution.runId || resumesOf(workflowId) < from) continue;
    const opening = await new Journal(store, { workflowId, runId }).opening().catch(unlessGone(store));
    if (opening && !('ending' in opening)) return { workflowId, runId };
  }
  return undefined;
}

/** Every execution up to this one that Temporal still has, oldest first. */
export async function lineage(store: Store, last: Execution): Promise<Execution[]> {
  const chain: Execution[] = [];
  for (let execution: Execution | undefined = last; execution;) {
    const start: { input?: WorkflowInput } | undefined = await new Journal(store, execution)
      .start()
      .catch(unlessGone(store));
    if (!start) break;
    chain.unshift(execution);
    execution = isCarried(start.input) ? start.input.from : undefined;
  }
  return chain;
}

const unlessGone = (store: Store) => (error: unknown) => {
  if (store.isGone(error)) return undefined;
  throw error;
};

// Finds a run without Temporal's index, whose few calls a second a crowd of new visitors would use up.
// Retention deletes a run's first workflow before its resumes, so an id that is not found may still be in use. The
// first resumes are asked for by their ids, and a later one leaves a mark, which is kept for as long as the run is.
import { hash, resumesOf, runOf, workflowIdOf } from '../../core/ids';
import type { Described, Store } from '../store';
import { findNewest } from './executions';

const ASKED_BY_ID = [1, 2];

const markOf = (id: string) => `loopfuse-file#${hash(`${id} resumed`, 40)}#1`;

/** As `findNewest`, for an id that is likely to be new. */
export async function findIfUsed(store: Store, id: string): Promise<Described | undefined> {
  for (const resumes of [0, ...ASKED_BY_ID])
    if (await store.describe(workflowIdOf(id, resumes))) return findNewest(store, id);
  return (await store.getChunk(markOf(id))) && findNewest(store, id);
}

/** Comes before the start of a resume's workflow. */
export async function markResume(store: Store, workflowId: string): Promise<void> {
  const id = runOf(workflowId);
  if (resumesOf(workflowId) > ASKED_BY_ID.length) await store.putChunk(markOf(id), id, new Uint8Array());
}

/** Earlier releases left no marks, and their conversations stay open for good. */
export async function markOldResumes(store: Store, queue: string): Promise<void> {
  // Only a workflow that has never indexed the time of a change passes this `until`.
  for await (const { workflowId } of store.search({ statuses: ['RUNNING'], queuePrefix: queue, until: 0 }))
    await markResume(store, workflowId);
}

// The attempts that share a batch, and whether each may still need it. Their histories tell, so any worker can ask.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { Journal } from '../../../src/history/journal/journal';
import type { Store } from '../../../src/history/store';

export type Member = [workflowId: string, activityId: string];

/** Every member stores the whole list. The ids of a job's items are so alike that each takes a few bytes. */
export const packMembers = (members: Member[]): string =>
  deflateRawSync(JSON.stringify(members)).toString('base64');

export const unpackMembers = (packed: string): Member[] =>
  JSON.parse(inflateRawSync(Buffer.from(packed, 'base64')).toString()) as Member[];

/** True once the run has stored the attempt's outcome, has gone on without it, or has closed. That never changes back. */
export async function isDone(store: Store, [workflowId, activityId]: Member): Promise<boolean> {
  const execution = await store.describe(workflowId);
  if (execution?.status !== 'RUNNING') return true;
  for await (const activity of new Journal(store, execution).activitiesBackwards()) {
    if (activity.name === 'releaseBatch') return true;
    if (activity.name === 'callModel') return activity.activityId !== activityId;
  }
  return true;
}

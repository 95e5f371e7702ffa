// The attempts that share a batch, and whether each may still need it. Their histories tell, so any worker can ask.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Store } from '../../../src/history/store';
import { awaitsBatch } from '../../../src/history/transcript/turn';

export type Member = [workflowId: string, activityId: string];

/** Every member stores the whole list. The ids of a job's items are so alike that each takes a few bytes. */
export const packMembers = (members: Member[]): string =>
  deflateRawSync(JSON.stringify(members)).toString('base64');

export const unpackMembers = (packed: string): Member[] =>
  JSON.parse(inflateRawSync(Buffer.from(packed, 'base64')).toString()) as Member[];

export const isDone = async (store: Store, member: Member): Promise<boolean> =>
  !(await awaitsBatch(store, ...member));

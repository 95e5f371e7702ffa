// The runs that may fit a list's filters, as far as Temporal's index and their memos can tell.
import { runOf } from '../core/ids';
import type { Memo } from '../core/run/display';
import { hasLabels, labelsIn } from '../core/run/labels';
import { isOpen, type Report, type Status } from '../core/run/report';
import type { ExecutionStatus, Indexed, IndexFilter, Store } from '../history/store';
import { isWithin, type Period } from './period';

export interface Wanted extends Period, Pick<IndexFilter, 'agent' | 'reason' | 'forkOf' | 'labels'> {
  status?: Status;
  pool?: string;
  parent?: string;
  stuck?: boolean;
  onUnreadable?: (id: string) => void;
}

export interface Reach {
  mostScanned: number;
  withItems?: boolean;
  /** The latest to change comes first, whether it is open or not. */
  byDate?: boolean;
}

const AT_ONCE = 10;
/** How many of the latest jobs have their items left out. Each lengthens the query. */
const MOST_JOBS = 50;
/** A run that has refreshed its memo this lately has a worker. */
const FRESH_MS = 15_000;

/** A conversation stays open after its reply has ended. */
const IN_TEMPORAL: Record<Status, ExecutionStatus[]> = {
  running: ['RUNNING'],
  waiting: ['RUNNING'],
  answered: ['COMPLETED', 'RUNNING'],
  stopped: ['FAILED', 'RUNNING'],
  failed: ['FAILED', 'TERMINATED', 'TIMED_OUT', 'RUNNING'],
  cancelled: ['CANCELLED'],
};

const ALL_BUT_ROLLOVERS = [...new Set(Object.values(IN_TEMPORAL).flat())];

export const updatedAt = (
  { startTime, closeTime }: Pick<Indexed, 'startTime' | 'closeTime'>,
  memo: Memo,
): number => closeTime?.getTime() ?? (Date.parse(memo.updatedAt ?? '') || startTime.getTime());

type Standing = Pick<Report, 'status' | 'reason'>;

const CLOSED_AS: Partial<Record<ExecutionStatus, Standing>> = {
  COMPLETED: { status: 'answered' },
  CANCELLED: { status: 'cancelled' },
  TERMINATED: { status: 'failed', reason: 'terminated' },
  TIMED_OUT: { status: 'failed', reason: 'timed_out' },
};

/** A run that was closed from outside has not said so in its memo. */
export function standingOf({ status }: Pick<Indexed, 'status'>, memo: Memo): Standing {
  if (status === 'FAILED' && !memo.reason) return { status: 'failed', reason: 'unknown' };
  return CLOSED_AS[status] ?? { status: memo.status ?? 'running', reason: memo.reason ?? undefined };
}

const isIdle = ({ conversation, status }: Memo) => Boolean(conversation && status && !isOpen({ status }));

/**
 * The index gives open workflows in the order of their start, and cannot sort. So idle conversations are held back
 * and sorted here, which also keeps them from crowding out the runs at work.
 */
export async function* candidates(store: Store, wanted: Wanted, reach: Reach): AsyncGenerator<string> {
  const wantsOpen = wanted.stuck || (wanted.status && isOpen({ status: wanted.status }));
  const notIdPrefixes = reach.withItems ? [] : await itemPrefixes(store);
  const seen = new Set<string>();
  const maybeWoken: Indexed[] = [];
  const held: { id: string; at: number }[] = [];
  function* release(since = -Infinity) {
    held.sort((a, b) => a.at - b.at);
    while (held.length > 0 && held.at(-1)!.at >= since) yield held.pop()!.id;
  }

  let scanned = 0;
  for await (const indexed of store.search({ ...filterFor(wanted), notIdPrefixes })) {
    const id = runOf(indexed.workflowId);
    if (seen.has(id)) continue;
    seen.add(id);
    const memo = await indexed.memo();
    if (!memo) wanted.onUnreadable?.(id);
    const idle = memo && !indexed.closeTime && isIdle(memo);
    if (!idle && (scanned += 1) > reach.mostScanned) break;
    if (!memo || !mayFit(indexed, memo, wanted, store.clock.now())) continue;
    const at = updatedAt(indexed, memo);
    if (idle && wantsOpen) maybeWoken.push(indexed);
    else if (idle || (reach.byDate && !indexed.closeTime)) held.push({ id, at });
    else {
      if (indexed.closeTime) yield* release(reach.byDate ? at : undefined);
      yield id;
    }
  }
  yield* release();
  yield* woken(store, wanted.stuck ? await onUnservedQueues(store, maybeWoken) : maybeWoken);
}

export async function itemPrefixes(store: Store): Promise<string[]> {
  const prefixes = new Set<string>();
  for await (const { workflowId } of store.search({ only: 'jobs', statuses: ALL_BUT_ROLLOVERS }))
    if (prefixes.add(`${runOf(workflowId)}/`).size >= MOST_JOBS) break;
  return [...prefixes];
}

/** An idle conversation is stuck only by a message that no worker takes, and that message waits in its queue. */
async function onUnservedQueues(store: Store, idle: Indexed[]): Promise<Indexed[]> {
  const unserved = new Set<string>();
  for (const queue of new Set(idle.map(({ taskQueue }) => taskQueue)))
    if (await store.hasBacklog(queue)) unserved.add(queue);
  return idle.filter(({ taskQueue }) => unserved.has(taskQueue));
}

/** Of conversations that were idle, those that have had a message since. Asking is far cheaper than reading each. */
async function* woken(store: Store, idle: Indexed[]): AsyncGenerator<string> {
  for (let at = 0; at < idle.length; at += AT_ONCE) {
    const some = idle.slice(at, at + AT_ONCE).map(({ workflowId }) => store.describe(workflowId));
    for (const each of await Promise.all(some))
      if (each && (each.hasNews || !isIdle(each.memo))) yield runOf(each.workflowId);
  }
}

export function filterFor({
  status,
  agent,
  reason,
  stuck,
  parent,
  forkOf,
  labels,
  since,
  until,
}: Wanted): IndexFilter {
  const only = stuck ? 'running' : (status ?? (reason ? 'failed' : undefined));
  const statuses = only ? IN_TEMPORAL[only] : ALL_BUT_ROLLOVERS;
  const idPrefix = parent && `${runOf(parent)}/`;
  return { statuses, agent, reason, idPrefix, forkOf: forkOf && runOf(forkOf), labels, since, until };
}

/** False only when the memo rules the run out. */
function mayFit(indexed: Indexed, memo: Memo, wanted: Wanted, now: number): boolean {
  const { status, agent, reason, pool, stuck, labels } = wanted;
  // This may be a refused duplicate, whose memo says nothing of the run that has its id.
  if (memo.turns === 0 && (memo.reason === 'validation' || memo.status === 'cancelled')) return true;
  if (agent && memo.agent && memo.agent !== agent) return false;
  if (pool && memo.pool && memo.pool !== pool) return false;
  if (!hasLabels(labelsIn(memo), labels) || !isWithin(updatedAt(indexed, memo), wanted)) return false;
  const isRunning = !indexed.closeTime;
  const wantsOpen = stuck || (status && isOpen({ status }));
  // Only a worker changes the memo, so it says nothing of a message that none has taken yet.
  if (isRunning && isIdle(memo) && wantsOpen) return true;
  const tellsEnding = isRunning ? memo.status && !wantsOpen : indexed.status === 'FAILED' && memo.reason;
  if (tellsEnding && ((status && memo.status !== status) || (reason && memo.reason !== reason))) return false;
  const quiet = !(now - Date.parse(memo.updatedAt ?? '') < FRESH_MS);
  if (status === 'waiting' && memo.status !== 'waiting' && !quiet) return false;
  return !stuck || quiet || Boolean(memo.lastWarning ?? memo.retrying);
}

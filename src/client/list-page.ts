// A page of runs, the latest to change first. It goes by memos alone, so its cost does not depend on any history.
import { UsageError } from '../core/errors';
import { isChildId, resumesOf, runOf, workflowIdOf } from '../core/ids';
import type { JobMemo } from '../core/job/report';
import type { Memo } from '../core/run/display';
import { hasLabels, labelsIn, type Labels } from '../core/run/labels';
import type { Report } from '../core/run/report';
import type { Indexed, Store } from '../history/store';
import { filterFor, itemPrefixes, standingOf, updatedAt } from './candidates';
import { checkFilters, type ListOptions } from './list';
import { isWithin, periodOf } from './period';

export type PageFilters = Pick<
  ListOptions,
  'status' | 'agent' | 'reason' | 'parent' | 'labels' | 'since' | 'until'
>;

export interface RunRow extends Pick<Report, 'id' | 'agent' | 'status' | 'reason'> {
  kind: 'run' | 'conversation' | 'job';
  title: string;
  labels: Labels;
  /** Undefined until a worker has taken it. */
  spend?: string;
  /** Why it may need a person, in a list of those that may. */
  stuck?: string;
  updatedAt: number;
}

export interface RunRows {
  rows: RunRow[];
  /** The `after` of the next page, if there may be one. */
  next?: string;
}

type Place = Pick<RunRow, 'id' | 'updatedAt'>;
type Standing = Pick<Report, 'status' | 'reason'>;

const SAMPLE_PAGES = 4;

const inOrder = (a: Place, b: Place) => b.updatedAt - a.updatedAt || (a.id < b.id ? -1 : Number(a.id > b.id));

function placeOf(cursor: string): Place {
  const [, time, id] = /^(\d{1,15}):(.+)$/s.exec(cursor) ?? [];
  if (!id) throw new UsageError('Cannot list runs: that is not the address of a page. Go back to the first.');
  return { id, updatedAt: Number(time) };
}

/** `withParts` also lists subagents and the items of jobs. */
export async function pageOfRuns(
  store: Store,
  filters: PageFilters,
  { after, size = 25, withParts }: { after?: string; size?: number; withParts?: boolean } = {},
): Promise<RunRows> {
  checkFilters(filters);
  const { status, agent, reason } = filters;
  const labels = labelsIn(filters);
  const from = after === undefined ? undefined : placeOf(after);
  const period = periodOf(filters, store.clock.now(), 'Cannot list runs');
  if (from) period.until = Math.min(period.until ?? Infinity, from.updatedAt + 1);
  const notIdPrefixes = withParts ? [] : await itemPrefixes(store);

  const rows = new Map<string, RunRow>();
  const closedAt: number[] = [];
  const sorted = () => [...rows.values()].sort(inOrder);
  /** Whether it gave up, at `mostOpen` open runs. */
  async function collect(since: number | undefined, mostOpen: number): Promise<boolean> {
    const filter = filterFor({ ...filters, since, until: period.until, labels });
    for await (const found of store.search({ ...filter, notIdPrefixes })) {
      // The closed runs follow the open ones, newest first.
      if (found.closeTime && found.closeTime.getTime() < (closedAt[size] ?? 0)) break;
      if (!found.closeTime && rows.size >= mostOpen) return true;
      const id = runOf(found.workflowId);
      if (rows.has(id) || (!withParts && isChildId(id))) continue;
      const memo = await found.memo();
      if (!memo || !hasLabels(labelsIn(memo), labels)) continue;
      const row = { ...rowOf(found, memo), ...standingOf(found, memo) };
      const fits =
        (!status || row.status === status) &&
        (!agent || row.agent === agent) &&
        (!reason || row.reason === reason) &&
        isWithin(row.updatedAt, period) &&
        (!from || inOrder(from, row) < 0);
      if (!fits || (found.closeTime && (await wasResumed(store, found)))) continue;
      rows.set(id, row);
      if (found.closeTime) closedAt.push(row.updatedAt);
    }
    return false;
  }
  // The index cannot sort open runs. But a sample of them shows how recent a run must be to reach this page.
  if (await collect(period.since, SAMPLE_PAGES * (size + 1)))
    await collect(sorted()[size]!.updatedAt, Infinity);

  const page = sorted().slice(0, size);
  const last = rows.size > size ? page.at(-1) : undefined;
  return { rows: page, next: last && `${last.updatedAt}:${last.id}` };
}

const wasResumed = (store: Store, { workflowId }: Indexed) =>
  store.describe(workflowIdOf(runOf(workflowId), resumesOf(workflowId) + 1));

function rowOf(found: Indexed, memo: Memo & JobMemo): Omit<RunRow, keyof Standing> {
  return {
    id: runOf(found.workflowId),
    kind: memo.isJob ? 'job' : memo.conversation ? 'conversation' : 'run',
    agent: String(memo.agent),
    title: memo.task ?? '',
    labels: labelsIn(memo) ?? {},
    spend: memo.spend,
    updatedAt: updatedAt(found, memo),
  };
}

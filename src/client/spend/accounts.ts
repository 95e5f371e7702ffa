// What each run has spent itself, from the memos in Temporal's index.
import { dayOf, isBlank, withLine, writerOf, type Line } from '../../core/budget/daybook';
import { toNano, type Nano } from '../../core/budget/money';
import { isChildId, resumesOf, runOf } from '../../core/ids';
import type { Memo } from '../../core/run/display';
import { hasLabels, labelsIn, type Labels } from '../../core/run/labels';
import { isOpen, type Report } from '../../core/run/report';
import { spendInText } from '../../core/run/upgrade';
import { unlessGone } from '../../history/journal/executions';
import { unshownLine } from '../../history/run/unshown';
import type { ExecutionStatus, Indexed, IndexFilter, Store } from '../../history/store';
import { standingOf, updatedAt } from '../candidates';

/** An execution, as the index has it. */
export interface Found extends Omit<Indexed, 'memo'> {
  memo: Memo;
}

export interface Account extends Pick<Report, 'id' | 'agent' | 'status' | 'reason'> {
  latest: Found;
  entries: { line: Line; labels?: Labels }[];
  held: Nano;
}

export interface Scope {
  since?: number;
  labels?: Labels;
  onUnreadable?: (id: string) => void;
}

const UNKNOWN = '(unknown)';
const AT_ONCE = 20;
const CLOSED: ExecutionStatus[] = [
  'COMPLETED',
  'FAILED',
  'CANCELLED',
  'TERMINATED',
  'TIMED_OUT',
  'CONTINUED_AS_NEW',
];

/** Of the runs that have changed in the period and, `withOpen`, of every open one. */
export async function readAccounts(store: Store, scope: Scope, withOpen = false): Promise<Account[]> {
  const { since } = scope;
  // The open ones go first, so that one which closes meanwhile is not missed.
  const apart: IndexFilter[] = [{ statuses: ['RUNNING'] }, { statuses: CLOSED, since }];
  let found = await scan(store, scope, withOpen && since !== undefined ? apart : [{ since }]);
  // An old total includes subagents and earlier executions, which may have ended before the period.
  if (since !== undefined && found.some((each) => oldTotal(each) && updatedAt(each, each.memo) >= since))
    found = await scan(store, { labels: scope.labels }, [{}]);

  const runs = new Map<string, Found[]>();
  for (const each of found.sort(byAge)) {
    const id = runOf(each.workflowId);
    runs.set(id, [...(runs.get(id) ?? []), each]);
  }
  const [daybooks, old] = [await daybooksOf(store, found), oldLines(runs)];
  return [...runs].map(([id, executions]) => {
    // A duplicate that was refused says nothing of the run that has its id.
    const latest = executions.findLast((each) => !isRefused(each)) ?? executions.at(-1)!;
    const standing = standingOf(latest, latest.memo);
    const entries = entriesOf(executions, (each) => daybooks.get(each) ?? old.get(each) ?? []);
    const held = isOpen(standing) && daybooks.has(latest) ? latest.memo.daybook![2] : 0;
    return { id, agent: String(latest.memo.agent ?? UNKNOWN), ...standing, latest, entries, held };
  });
}

/** A late bill goes with the call that it settles, which an earlier execution may have made. */
function entriesOf(executions: Found[], linesOf: (execution: Found) => Line[]): Account['entries'] {
  const entries: Account['entries'] = [];
  for (const execution of executions) {
    const labels = labelsIn(execution.memo);
    for (const line of linesOf(execution)) {
      const [day, model, billed, unconfirmed] = line;
      const call = entries.findLast(
        ({ line: [d, m, , open] }) => unconfirmed < 0 && open > 0 && d === day && m === model,
      );
      if (call) call.line = [day, model, call.line[2] + billed, Math.max(0, call.line[3] + unconfirmed)];
      else entries.push({ line: [day, model, billed, Math.max(0, unconfirmed)], labels });
    }
  }
  return entries.filter(({ line }) => !isBlank(line));
}

async function scan(store: Store, scope: Scope, filters: IndexFilter[]): Promise<Found[]> {
  const { labels, onUnreadable } = scope;
  const found = new Map<string, Found>();
  const unreadable = new Set<string>();
  for (const filter of filters) {
    for await (const indexed of store.search({ ...filter, labels, only: 'runs' })) {
      const memo = await indexed.memo();
      if (!memo) unreadable.add(runOf(indexed.workflowId));
      else if (hasLabels(labelsIn(memo), labels)) found.set(indexed.runId, { ...indexed, memo });
    }
  }
  for (const id of unreadable) onUnreadable?.(id);
  return [...found.values()];
}

const byAge = (a: Found, b: Found) =>
  resumesOf(a.workflowId) - resumesOf(b.workflowId) ||
  Number(a.startTime) - Number(b.startTime) ||
  Number(b.status === 'CONTINUED_AS_NEW') - Number(a.status === 'CONTINUED_AS_NEW');

const isRefused = ({ closeTime, memo }: Found) => closeTime && memo.turns === 0 && !memo.daybook;

/** Each daybook once, however many memos it was copied into. */
async function daybooksOf(store: Store, found: Found[]): Promise<Map<Found, Line[]>> {
  const holders = new Map<string, Found>();
  for (const each of found) {
    const writer = each.memo.daybook?.[0];
    if (writer && (!holders.has(writer) || isWriter(each))) holders.set(writer, each);
  }
  const daybooks = new Map<Found, Line[]>();
  for (const each of holders.values())
    daybooks.set(each, [...(each.memo.daybookBefore ?? []), each.memo.daybook![1]]);

  const cutOff = [...holders.values()].filter(wasCutOff);
  for (let at = 0; at < cutOff.length; at += AT_ONCE) {
    const mend = async (each: Found) => {
      const line = await unshownLine(store, each, each.memo.daybook!).catch(unlessGone(store));
      if (line) daybooks.set(each, withLine(daybooks.get(each)!, line));
    };
    await Promise.all(cutOff.slice(at, at + AT_ONCE).map(mend));
  }
  return daybooks;
}

const isWriter = ({ runId, memo }: Found) => memo.daybook?.[0] === writerOf(runId);

const wasCutOff = (found: Found) =>
  (found.status === 'TERMINATED' || found.status === 'TIMED_OUT') &&
  isWriter(found) &&
  isOpen({ status: found.memo.status ?? 'running' });

/** What 0.1.0 and 0.2.0 showed: the run's total so far, with its subagents. Its attribute is not rounded. */
function oldTotal({ memo, spendUsd, closeTime }: Found): { nano: Nano; unconfirmed: Nano } | undefined {
  const shown = !memo.daybook && memo.reason !== 'reset' && spendInText(memo.spend);
  if (!shown) return undefined;
  const nano = toNano(spendUsd ?? shown.usd);
  const unconfirmed = Math.min(nano, toNano(shown.unconfirmedUsd));
  // While it is at work, that is mostly held for subagents.
  const isAtWork = !closeTime && isOpen({ status: memo.status ?? 'running' });
  if (isAtWork) return { nano: nano - unconfirmed, unconfirmed: 0 };
  return { nano, unconfirmed: shown.unconfirmedUsd === shown.usd ? nano : unconfirmed };
}

/** One line for each run of those releases, on the day that it last changed, less what its subagents spent. */
function oldLines(runs: Map<string, Found[]>): Map<Found, Line[]> {
  const totals = new Map<string, { last: Found; nano: Nano; unconfirmed: Nano }>();
  for (const [id, executions] of runs) {
    const last = executions.findLast(oldTotal);
    if (last) totals.set(id, { last, ...oldTotal(last)! });
  }
  const own = new Map([...totals].map(([id, total]) => [id, { ...total }]));
  for (const [id, { last, nano, unconfirmed }] of totals) {
    const parent = isChildId(id) && own.get(id.slice(0, id.lastIndexOf('/')));
    // A parent's total has only the subagents that had ended by then.
    if (!parent || !(Number(last.closeTime) <= updatedAt(parent.last, parent.last.memo))) continue;
    parent.nano -= nano;
    parent.unconfirmed -= unconfirmed;
  }
  return new Map(
    [...own.values()].map(({ last, nano, unconfirmed }) => {
      const open = Math.max(0, Math.min(nano, unconfirmed));
      const line: Line = [dayOf(updatedAt(last, last.memo)), UNKNOWN, Math.max(0, nano - open), open];
      return [last, [line]];
    }),
  );
}

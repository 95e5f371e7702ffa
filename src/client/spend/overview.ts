// How a namespace stands, from one look through Temporal's index.
import {
  poolReport,
  poolWorkflowId,
  renewed,
  type PoolReport,
  type PoolSummary,
} from '../../core/budget/pool';
import { isChildId } from '../../core/ids';
import { hasLabels, labelsIn, type Labels } from '../../core/run/labels';
import { isOpen, type Report } from '../../core/run/report';
import type { Store } from '../../history/store';
import { updatedAt } from '../candidates';
import { asksItself } from '../inbox';
import { SILENT_MS } from '../list';
import { isWithin, type Period } from '../period';
import { showPool } from '../pools';
import { readAccounts, type Account } from './accounts';
import {
  heldUsdOf,
  rowsOf,
  scopeFor,
  seesBackTo,
  type SpendFilter,
  type SpendReport,
  type SpendRow,
} from './spend';

export interface Overview extends Omit<SpendReport, 'rows'> {
  spend: Record<'day' | 'agent' | 'model' | 'reason', SpendRow[]> & { labels: Record<string, SpendRow[]> };
  /** How the runs that ended in the period did so, the commonest first. A conversation counts by its last reply. */
  endings: (Pick<Report, 'status' | 'reason'> & { runs: number })[];
  /** How many runs wait for a person now, whatever the period. */
  waiting: number;
  /** How many are now warned, retrying, long silent or not taken by any worker, as far as their memos tell. */
  stuck: number;
  /** With `labels`, only the pools that no run without them uses. */
  pools: PoolReport[];
}

/** Each name costs a pass over the runs. */
const MOST_LABELS = 50;
const PICK_UP_MS = 15_000;

export async function overview(store: Store, filter: SpendFilter = {}): Promise<Overview> {
  const scope = scopeFor(store, filter, 'Cannot give an overview');
  const accounts = await readAccounts(store, scope, true);
  const open = accounts.filter(isOpen);
  return {
    spend: {
      day: rowsOf(accounts, 'day', scope),
      agent: rowsOf(accounts, 'agent', scope),
      model: rowsOf(accounts, 'model', scope),
      reason: rowsOf(accounts, 'reason', scope),
      labels: Object.fromEntries(
        labelNames(accounts).map((name) => [name, rowsOf(accounts, `label:${name}`, scope)]),
      ),
    },
    heldUsd: heldUsdOf(accounts),
    endings: endingsOf(accounts, scope),
    waiting: open.filter(({ id, latest }) => asksItself(id, latest.memo)).length,
    stuck: stuckAmong(open, store.clock.now()).length,
    pools: await (scope.labels ? ownPools(store, accounts, scope.labels) : allPools(store)),
    seesBackTo: await seesBackTo(store),
  };
}

/** The most used first. */
function labelNames(accounts: Account[]): string[] {
  const uses = new Map<string, number>();
  for (const { labels = {} } of accounts.flatMap(({ entries }) => entries))
    for (const name of Object.keys(labels)) uses.set(name, (uses.get(name) ?? 0) + 1);
  return [...uses.keys()].sort((a, b) => uses.get(b)! - uses.get(a)!).slice(0, MOST_LABELS);
}

function endingsOf(accounts: Account[], period: Period): Overview['endings'] {
  const endings = new Map<string, Overview['endings'][number]>();
  for (const { status, reason, latest } of accounts) {
    if (isOpen({ status }) || !isWithin(updatedAt(latest, latest.memo), period)) continue;
    const key = `${status} ${reason}`;
    endings.set(key, { status, ...(reason && { reason }), runs: (endings.get(key)?.runs ?? 0) + 1 });
  }
  return [...endings.values()].sort((a, b) => b.runs - a.runs);
}

function stuckAmong(open: Account[], now: number): Account[] {
  const parents = new Set(open.flatMap(({ id }) => (isChildId(id) ? id.slice(0, id.lastIndexOf('/')) : [])));
  return open.filter(({ id, latest }) => {
    const { status, retrying, lastWarning } = latest.memo;
    const silentMs = now - updatedAt(latest, latest.memo);
    if (!status) return silentMs > PICK_UP_MS;
    return retrying || lastWarning || (status === 'running' && silentMs > SILENT_MS && !parents.has(id));
  });
}

async function allPools(store: Store): Promise<PoolReport[]> {
  const pools = new Map<string, PoolReport>();
  for await (const indexed of store.search({ only: 'pools', statuses: ['RUNNING'] })) {
    const name = indexed.workflowId.slice(poolWorkflowId('').length);
    const memo = (await indexed.memo()) as { pool?: PoolSummary } | undefined;
    if (!memo) continue;
    // A pool has no figures in its memo until a worker has had it.
    const { pool } = memo;
    pools.set(name, pool ? poolReport(name, renewed(pool, store.clock.now())) : await showPool(store, name));
  }
  return [...pools.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The figures of a pool that others use too would tell what they spend. */
async function ownPools(store: Store, accounts: Account[], labels: Labels): Promise<PoolReport[]> {
  const used = new Set(accounts.map(({ latest }) => latest.memo.pool));
  let pools = (await allPools(store)).filter(({ name }) => used.has(name));
  if (pools.length === 0) return pools;
  for await (const indexed of store.search({ only: 'runs' })) {
    const memo = await indexed.memo();
    if (!hasLabels(labelsIn(memo), labels)) pools = pools.filter(({ name }) => name !== memo?.pool);
    if (pools.length === 0) break;
  }
  return pools;
}

import { z } from 'zod';
import * as options from '../agent/options';
import {
  configured,
  EMPTY_POOL,
  isSettings,
  PERIODS,
  POOL_SIGNALS,
  poolReport,
  poolWorkflowId,
  renewed,
  summaryOf,
  type Period,
  type PoolReport,
  type PoolSummary,
} from '../core/budget/pool';
import { mistake } from '../core/errors';
import { Journal } from '../history/journal/journal';
import type { Store } from '../history/store';

export interface PoolOptions {
  usd: number;
  /** The limit renews with each of these, in UTC. `'total'` or `null` never renews. Left out, it stays as it was. */
  per?: Period | 'total' | null;
}

const poolOptions = z.strictObject({ usd: options.usd, per: z.enum([...PERIODS, 'total']).nullish() });

export async function setPool(store: Store, name: string, given: PoolOptions): Promise<void> {
  const workflowId = poolWorkflowId(options.parse(options.name, name, 'Cannot use that pool name'));
  const { usd: limit, per } = options.parse(poolOptions, given, `Cannot set the pool "${name}"`);
  await store.setPool(workflowId, { limit, per: per === 'total' ? null : per });
}

/** Needs no worker: the memo has the figures, and settings that no worker has seen yet follow it in the history. */
export async function showPool(store: Store, name: string): Promise<PoolReport> {
  const pool = await store.describe(poolWorkflowId(name));
  if (pool?.status !== 'RUNNING') {
    throw mistake(`There is no pool "${name}":`, {
      code: `make it with client.setPool("${name}", { usd }).`,
      cli: `make it with loopfuse pool set ${name} --max-usd DOLLARS.`,
    });
  }
  const unseen: unknown[] = [];
  let shown = pool.memo.pool;
  for await (const entry of new Journal(store, pool).backwards()) {
    if (entry.kind === 'signal' && entry.name === POOL_SIGNALS.set) unseen.unshift(await entry.input());
    if (entry.kind !== 'memo' || !entry.fields.pool) continue;
    shown = await entry.fields.pool();
    break;
  }
  const now = store.clock.now();
  let summary = renewed((shown as PoolSummary | undefined) ?? summaryOf(EMPTY_POOL), now);
  for (const settings of unseen.filter(isSettings)) summary = configured(summary, settings, now);
  return poolReport(name, summary);
}

import {
  configured,
  EMPTY_POOL,
  renewed,
  summaryOf,
  type PoolSettings,
  type PoolSummary,
} from '../core/budget/pool';
import { Journal } from './journal/journal';
import type { Described, Store } from './store';

/** Needs no worker: the memo has the figures, and settings that no worker has seen yet follow it in the history. */
export async function readPool(store: Store, pool: Described): Promise<PoolSummary> {
  const unseen: PoolSettings[] = [];
  let shown = pool.memo.pool as PoolSummary | undefined;
  for await (const event of new Journal(store, pool).backwards()) {
    const settings = event.kind === 'poolSet' && (await event.settings());
    if (settings) unseen.unshift(settings);
    if (event.kind !== 'shown' || !event.fields.pool) continue;
    shown = await event.fields.pool();
    break;
  }
  const now = store.clock.now();
  let summary = renewed(shown ?? summaryOf(EMPTY_POOL), now);
  for (const settings of unseen) summary = configured(summary, settings, now);
  return summary;
}

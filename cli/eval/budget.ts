// The one budget of an eval.
import type { Agent } from '../../src/agent/define';
import { setPool } from '../../src/client/pools';
import { newId } from '../../src/client/start';
import { toNano } from '../../src/core/budget/money';
import { poolWorkflowId } from '../../src/core/budget/pool';
import { DEFAULT_LIMITS } from '../../src/core/run/rules';
import type { Store } from '../../src/history/store';

export interface Budget {
  pool?: string;
  /** How many runs it can serve at once. */
  mostAtOnce: number;
}

const limitOf = ({ limits }: Agent) => (limits?.usd === undefined ? DEFAULT_LIMITS.nano : toNano(limits.usd));

/**
 * `runs` has the agent of each run. Where their own limits add up to more than `usd`, they share a pool, which
 * lends for one call at a time and makes a run wait for money that is only lent.
 */
export async function withBudget<T>(
  store: Store,
  usd: number,
  runs: Agent[],
  work: (budget: Budget) => Promise<T>,
): Promise<T> {
  const total = toNano(usd);
  if (runs.reduce((sum, agent) => sum + limitOf(agent), 0) <= total) return work({ mostAtOnce: Infinity });

  // Subagents do not wait: they make do with half of what those of other runs have left in the pool.
  const held = runs.reduce((most, agent) => Math.max(most, agent.subagents?.length ? limitOf(agent) : 0), 0);
  const pool = newId('eval');
  await setPool(store, pool, { usd });
  try {
    return await work({ pool, mostAtOnce: Math.max(1, Math.floor(total / held) - 1) });
  } finally {
    await store.cancel(poolWorkflowId(pool));
    await store.closed(poolWorkflowId(pool), AbortSignal.timeout(5000)).catch(() => undefined);
  }
}

import { z } from 'zod';
import * as options from '../agent/options';
import { PERIODS, poolReport, poolWorkflowId, type Period, type PoolReport } from '../core/budget/pool';
import { mistake } from '../core/errors';
import { isRecord } from '../core/json';
import { readPool } from '../history/pool';
import type { Store } from '../history/store';

export interface PoolOptions {
  usd: number;
  /** The limit renews with each of these, in UTC. `'total'` or `null` never renews. Left out, it stays as it was. */
  per?: Period | 'total' | null;
}

/** A pool's name, or a pool that is made on first use. One that exists keeps its own limit. */
export type PoolChoice = string | ({ name: string } & PoolOptions);

const poolOptions = z.strictObject({ usd: options.usd, per: z.enum([...PERIODS, 'total']).nullish() });

export async function setPool(store: Store, name: string, given: PoolOptions): Promise<void> {
  const workflowId = poolWorkflowId(options.parse(options.name, name, 'Cannot use that pool name'));
  const { usd: limit, per } = options.parse(poolOptions, given, `Cannot set the pool "${name}"`);
  await store.setPool(workflowId, { limit, per: per === 'total' ? null : per });
}

export function poolName(given: PoolChoice | undefined, subject: string): string | undefined {
  if (!isRecord(given)) return options.parse(options.name.optional(), given ?? undefined, `${subject}, pool`);
  return options.parse(poolOptions.extend({ name: options.name }), given, `${subject}, pool`).name;
}

export async function makePoolIfNew(store: Store, given: PoolChoice | undefined): Promise<void> {
  if (!given || typeof given === 'string') return;
  const { name, ...settings } = given;
  if ((await store.describe(poolWorkflowId(name)))?.status !== 'RUNNING')
    await setPool(store, name, settings);
}

export async function showPool(store: Store, name: string): Promise<PoolReport> {
  const pool = await store.describe(poolWorkflowId(name));
  if (pool?.status !== 'RUNNING') {
    throw mistake(`There is no pool "${name}":`, {
      code: `make it with client.setPool("${name}", { usd }).`,
      cli: `make it with loopfuse pool set ${name} --max-usd DOLLARS.`,
    });
  }
  return poolReport(name, await readPool(store, pool));
}

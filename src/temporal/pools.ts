import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { UsageError } from '../core/errors';
import {
  configured,
  EMPTY_POOL,
  isSettings,
  PERIODS,
  POOL_QUEUE,
  POOL_SIGNALS,
  POOL_WORKFLOW_TYPE,
  poolReport,
  poolWorkflowId,
  renewed,
  summaryOf,
  type LoanRequest,
  type Period,
  type PoolReport,
  type PoolSettings,
  type PoolSummary,
} from '../core/pool';
import * as options from '../options';
import { absent, described } from './executions';
import { History } from './history';

export interface PoolOptions {
  usd: number;
  /** The limit renews with each of these, in UTC. `null` makes it a total. Left out, it stays as it was. */
  per?: Period | null;
}

const poolOptions = z.strictObject({ usd: options.usd, per: z.enum(PERIODS).nullish() });

export async function setPool(client: Client, name: string, given: PoolOptions): Promise<void> {
  const workflowId = poolWorkflowId(options.parse(options.name, name, 'Cannot use that pool name'));
  const { usd: limit, per } = options.parse(poolOptions, given, `Cannot set the pool "${name}"`);
  const settings: PoolSettings = { limit, per };
  await client.workflow.signalWithStart(POOL_WORKFLOW_TYPE, {
    workflowId,
    taskQueue: POOL_QUEUE,
    signal: POOL_SIGNALS.set,
    signalArgs: [settings],
  });
}

/** Needs no worker: the memo has the figures, and settings that no worker has seen yet follow it in the history. */
export async function showPool(client: Client, name: string): Promise<PoolReport> {
  const pool = await described(client, poolWorkflowId(name));
  if (pool?.status.name !== 'RUNNING')
    throw new UsageError(
      `There is no pool "${name}": make it with loopfuse pool set ${name} --max-usd DOLLARS.`,
    );
  const history = new History(client, pool);
  const unseen: PoolSettings[] = [];
  let summary = (pool.memo?.pool as PoolSummary | undefined) ?? summaryOf(EMPTY_POOL);
  for await (const event of history.eventsBackwards()) {
    const memo = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.pool;
    if (memo) summary = await history.decode({ payloads: [memo] });
    if (memo) break;
    const signal = event.workflowExecutionSignaledEventAttributes;
    if (signal?.signalName === POOL_SIGNALS.set) unseen.unshift(await history.decode(signal.input));
  }
  const now = Date.now();
  return poolReport(
    name,
    unseen
      .filter(isSettings)
      .reduce<PoolSummary>((current, settings) => configured(current, settings, now), renewed(summary, now)),
  );
}

/** False if there is no such pool. The answer comes to the run as a signal. */
export async function requestLoan(client: Client, name: string, request: LoanRequest): Promise<boolean> {
  return (
    (await client.workflow
      .getHandle(poolWorkflowId(name))
      .signal(POOL_SIGNALS.borrow, request)
      .then(() => true, absent)) ?? false
  );
}

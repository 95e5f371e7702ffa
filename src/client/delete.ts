// Erases a run with all that it owns. It keeps no record of its own progress: each round looks at what is left.
import { sleep } from '../clock';
import { toNano } from '../core/budget/money';
import { POOL_SIGNALS, poolWorkflowId, type LoanRequest } from '../core/budget/pool';
import { UsageError } from '../core/errors';
import { isJob, runOf, WORKFLOW_TYPE } from '../core/ids';
import type { Memo } from '../core/run/display';
import { isOpen } from '../core/run/report';
import { plural } from '../core/text';
import { eachAtOnce } from '../history/job/jobs';
import { findNewest, unlessGone } from '../history/journal/executions';
import { Owned, readOwner, type Holding } from '../history/owned';
import { readExecution } from '../history/run/runs';
import type { Described, Store } from '../history/store';
import { claimedBy, eraseIfUnclaimed } from '../history/workspace/bases';

export interface Deleted {
  id: string;
  /** How many runs it erased something of: this one, its subagents and its items. Zero if nothing was stored. */
  runs: number;
  /** These are runs of their own, and keep their copy of what they were forked from. */
  forks: string[];
}

/** Between rounds. It also lets the index catch up with what was written at the last moment. */
const PAUSE_MS = { first: 1000, most: 5000 };
/** Temporal puts off erasing an execution that has just closed, on default settings by half a minute or more. */
const PATIENCE_MS = 300_000;
/** A run numbers its requests to a pool by the time, and adds one for each in the same millisecond. */
const SERIAL_LEAD = 100;

export async function deleteRun(store: Store, givenId: string): Promise<Deleted> {
  if (typeof givenId !== 'string' || runOf(givenId) === '')
    throw new UsageError('Cannot delete: give the id of a run, a conversation or a job.');
  const id = runOf(givenId);
  const { clock } = store;
  const owned = new Owned(store, id);
  let left = await owned.find();
  await refusePart(store, left[0]);

  const [asked, runs] = [new Set<string>(), new Set<string>()];
  const bases = new Set<string>();
  let pauseMs = owned.indexLags ? PAUSE_MS.most : PAUSE_MS.first;
  let [fewest, progressAt] = [Infinity, clock.now()];
  for (let count; (count = left.flatMap(partsOf).length) > 0; left = await owned.find()) {
    const fresh = left.map((holding) => without(holding, asked)).filter((one) => partsOf(one).length > 0);
    await erase(store, id, fresh);
    for (const holding of fresh) runs.add(holding.id);
    for (const base of fresh.flatMap(partsOf).flatMap(({ workflowId }) => claimedBy(workflowId) ?? []))
      bases.add(base);
    for (const { runId } of fresh.flatMap(partsOf)) asked.add(runId);

    if (fresh.length > 0 || count < fewest) [fewest, progressAt] = [count, clock.now()];
    if (clock.now() - progressAt > PATIENCE_MS)
      throw new Error(
        `Temporal has agreed to erase "${id}", but still shows ${plural(count, 'workflow')} of it. Delete it again later.`,
      );
    await sleep(clock, pauseMs);
    pauseMs = Math.min(pauseMs * 1.25, PAUSE_MS.most);
  }

  await eachAtOnce([...bases], (base) => eraseIfUnclaimed(store, base));

  const forks = new Set<string>();
  for await (const { workflowId } of store.search({ forkOf: id })) forks.add(runOf(workflowId));
  return { id, runs: runs.size, forks: [...forks] };
}

const partsOf = ({ executions, chunks }: Holding) => [...executions, ...chunks];

const without = ({ id, executions, chunks }: Holding, asked: Set<string>): Holding => ({
  id,
  executions: executions.filter(({ runId }) => !asked.has(runId)),
  chunks: chunks.filter(({ runId }) => !asked.has(runId)),
});

/** Reading the input also stops a client that lacks the run's payload codec, and so could not find its files. */
async function refusePart(store: Store, { id, executions }: Holding): Promise<void> {
  const newest = executions.at(-1);
  const { owner } = (newest && (await readOwner(store, newest))) ?? {};
  if (owner && (await findNewest(store, owner)))
    throw new UsageError(
      `Cannot delete "${id}": it is a part of "${owner}", which also holds its task and its answer. Delete "${owner}" instead.`,
    );
}

/**
 * Temporal finishes each erasure that it has agreed to, so only the order of asking matters. The run's newest
 * execution is the last to go: until then it says whose the run is, and keeps an older one from being resumed.
 */
async function erase(store: Store, id: string, holdings: Holding[]): Promise<void> {
  const [own, below] = [holdings.find((one) => one.id === id), holdings.filter((one) => one.id !== id)];
  if (own) await halt(store, own);
  await eachAtOnce(below, (holding) => halt(store, holding));
  const { executions = [], chunks = [] } = own ?? {};
  for (const parts of [below.flatMap(partsOf), [...chunks, ...executions.slice(0, -1)], executions.slice(-1)])
    await eachAtOnce(parts, (part) => store.erase(part));
}

/** Ends a run, so that it starts and spends nothing more, and settles with its pool. */
async function halt(store: Store, { executions }: Holding): Promise<void> {
  const workflowId = executions.at(-1)?.workflowId;
  if (!workflowId) return;
  let newest = await store.describe(workflowId);
  if (newest?.status === 'RUNNING') {
    // Temporal erases an open workflow at once, so one that is doing nothing is left open until then.
    if (await isAtRest(store, newest).catch(unlessGone(store))) return;
    await store.terminate(workflowId, 'It is being deleted.');
    newest = await store.describe(workflowId);
  }
  if (newest?.type === WORKFLOW_TYPE && newest.status !== 'COMPLETED')
    await repay(store, newest).catch(unlessGone(store));
}

/** An idle conversation with every bill known holds no loan. */
async function isAtRest(store: Store, description: Described): Promise<boolean> {
  const { status = 'running' } = description.memo as Memo;
  if (isJob(description) || isOpen({ status })) return false;
  const { report } = await readExecution(store, description, { text: false });
  return !isOpen(report) && (report.pool === undefined || report.spend.unconfirmedUsd === 0);
}

/** A pool that cannot read a run counts its whole loan as spent, so it is told first. */
async function repay(store: Store, description: Described): Promise<void> {
  const { state, report, closedItself } = await readExecution(store, description, { text: false });
  if (!state || closedItself) return;
  const { workflowId, closeTime } = description;
  const spent = toNano(report.spend.usd);
  const serial = (closeTime?.getTime() ?? store.clock.now()) + SERIAL_LEAD;
  // With `base` at `spent`, a pool that has closed the loan already books nothing more.
  const request: LoanRequest = {
    run: report.id,
    workflowId,
    serial,
    base: spent,
    spent,
    want: 0,
    atLeast: 0,
  };
  for (const pool of [state.rules.pool ?? [], state.poolsLeft ?? []].flat())
    await store.signal(poolWorkflowId(pool), POOL_SIGNALS.borrow, request);
}

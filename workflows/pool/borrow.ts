// A run's dealings with its pool. For a run that has none, these do nothing.
import { spent } from '../../src/core/budget/ledger';
import { formatNano, toUsd, type Nano } from '../../src/core/budget/money';
import type { LoanRequest } from '../../src/core/budget/pool';
import type { Fact } from '../../src/core/run/facts';
import { loanRoom } from '../../src/core/run/limits';
import { loanGranted, oldPoolsRepaid, spendReported } from '../../src/core/run/money';
import { waiting } from '../../src/core/run/report';
import type { Run } from '../run';
import type { Shielding } from '../runtime/runtime';
import { waitFor } from '../wait-for';

const PROMPT_MS = 3000;
/** Asking again also starts a worker for the pool, should the last one have died. */
const ASK_AGAIN_MS = 15_000;
/** Counted in requests and not by the clock, so that an outage does not use it up. */
const MOST_ASKS = 60;

type Terms = Pick<LoanRequest, 'want' | 'atLeast' | 'forLong'>;

/** Gets `want` if the pool has it, waiting while it is lent to others, or else what is left down to `atLeast`. */
export async function borrow(run: Run, terms: Terms): Promise<void> {
  const { pool, runtime } = run;
  const name = run.state.rules.pool;
  if (
    name === undefined ||
    loanRoom(run.state) >= terms.want ||
    pool.problem ||
    justRefused(run, terms.atLeast)
  )
    return;
  const send = request(run, name, terms);
  let asks = 1;
  const isOver = () => pool.isAnswered() || run.state.stop !== undefined;
  if ((await send()) && !(await runtime.until(isOver, PROMPT_MS))) {
    await waitFor(run, {
      standing: waiting({ code: 'waiting-for-pool', pool: name }),
      isOver,
      stretchMs: () => ASK_AGAIN_MS,
      async goOn() {
        if (pool.answer ?? run.state.stop) return false;
        if (asks++ < MOST_ASKS) return send();
        pool.problem = 'pool-busy';
        return false;
      },
    });
  }
  run.countWork(0);
  run.apply(loanGranted, pool.answer?.granted ?? 0);
}

/** Reports the spend and returns the rest, before a long wait or at the end. */
export async function repay(run: Run): Promise<void> {
  const { loan, ledger, rules } = run.state;
  const owesNothing = run.pool.serial === 0 && loan.upTo === loan.base && spent(ledger).nano === loan.base;
  if (rules.pool === undefined || owesNothing) return;
  const shielding = { evenIfCancelled: true };
  if (await request(run, rules.pool, { want: 0, atLeast: 0 })(shielding))
    await run.runtime.until(run.pool.isAnswered, PROMPT_MS, shielding);
}

/** A terminated run leaves its loan open, and that pool would go on to book what the run spends from its new one. */
export async function repayOldPools(run: Run): Promise<void> {
  for (const pool of run.state.poolsLeft ?? []) await request(run, pool, { want: 0, atLeast: 0 })();
  run.pool.forget(run.runtime.now());
  run.apply(oldPoolsRepaid);
}

/** Why the pool could not pay for a call. */
export function poolRefusal({ pool: { problem, answer }, state }: Run, needed: Nano): Fact {
  const { left = 0, limit = 0 } = answer ?? {};
  const pool = state.rules.pool!;
  if (problem) return { code: problem, pool } as Fact;
  return { code: 'pool-short', pool, leftUsd: toUsd(left), limitUsd: toUsd(limit), neededUsd: toUsd(needed) };
}

/** Spares a busy pool a request that its last answer has settled. */
function justRefused({ pool: { answer, answeredAt }, runtime }: Run, atLeast: Nano): boolean {
  return answer?.granted === 0 && answer.left < atLeast && runtime.now() - answeredAt < PROMPT_MS;
}

/** Gives a function that sends the request, as often as needed, and tells whether the pool exists. */
function request(run: Run, pool: string, terms: Terms): (shielding?: Shielding) => Promise<boolean> {
  const { workflowId, id: runId } = run.runtime.execution;
  // The pool forgets a run that returns its loan, so `base` tells it what has been counted.
  const { base, heldSince } = run.state.loan;
  run.apply(spendReported);
  const serial = run.pool.begin(run.runtime.now());
  const request = { run: run.id, workflowId, serial, base, spent: run.state.loan.base, heldSince, ...terms };
  const summary = terms.want > 0 ? `borrow ${formatNano(terms.want)} from ${pool}` : `repay ${pool}`;
  return async (shielding) => {
    const exists = await run.runtime.runFree('borrow', { runId, pool, request }, summary, shielding);
    if (!exists) run.pool.problem = 'pool-missing';
    return exists;
  };
}

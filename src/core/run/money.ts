// How a run's ledger, and its loans from a pool and a job, change.
import { NO_CHARGE, type Charge } from '../budget/cost';
import { hold, settle, spent, writeOff, type Amount, type Reservation } from '../budget/ledger';
import type { Nano } from '../budget/money';
import { invariant } from '../errors';
import type { JobLoan } from '../job/loan';
import { lossAdded } from '../model/outage';
import { ownRoom, roomOf } from './limits';
import type { ModelRoute } from './rules';
import { routeOf, type RunState } from './state';

/** Nothing is paid for that has not passed here. */
export function reserved(state: RunState, amount: Amount): RunState {
  invariant(amount.nano <= roomOf(state).nano, "a reservation fits the run's limit and its loans");
  return { ...state, ledger: hold(state.ledger, amount) };
}

export const settled = (state: RunState, reservation: Reservation, charge: Charge): RunState => ({
  ...state,
  ledger: settle(state.ledger, reservation, charge),
});

/** The bill will never be known. `promptTokens` is what the stream reported before it broke. */
export const writtenOff = (state: RunState, reservation: Reservation, promptTokens: number): RunState => ({
  ...state,
  ledger: writeOff(state.ledger, reservation, routeOf(state).price, promptTokens),
});

/** A failure of the provider's has been charged this much. */
export function lostToOutage(state: RunState, lost: Nano): RunState {
  return { ...state, losses: lossAdded(state.losses, lost, ownRoom(state).nano + lost) };
}

/** Keeps what the next call would have needed, for a resume to check. */
export const fellShort = (state: RunState, needed: Amount): RunState => ({ ...state, needed });

/** The pool has been told all that is spent, which returns the rest of the loan. */
export function spendReported(state: RunState): RunState {
  const { nano } = spent(state.ledger);
  return { ...state, loan: { base: nano, upTo: nano } };
}

export const loanGranted = (state: RunState, granted: Nano): RunState => ({
  ...state,
  loan: { ...state.loan, upTo: state.loan.upTo + granted },
});

/** The bill will never be known, but it is no more than this. */
export const capped = (state: RunState, reservation: Reservation, atMost: Amount): RunState => ({
  ...state,
  ledger: hold(settle(state.ledger, reservation, NO_CHARGE), atMost),
});

/** For a resume, whose `loan` already keeps the spend so far out of the new pool's books. */
export function movedToPool(state: RunState, pool: string): RunState {
  const { rules, poolsLeft = [] } = state;
  if (rules.pool === pool) return state;
  const left = rules.pool === undefined ? poolsLeft : [...new Set([...poolsLeft, rules.pool])];
  // The old pool has booked what is held for a stopped call, so the new one must not be refunded for it.
  return { ...state, rules: { ...rules, pool }, poolsLeft: left, billsDue: undefined };
}

/** For a job's resume, which has a new workflow id and sends batches of its own. */
export function movedToJob(state: RunState, job: JobLoan): RunState {
  const moved = (route: ModelRoute) => (route.batch ? { ...route, batch: job.id } : route);
  const { route, fallback } = state.rules;
  return {
    ...state,
    job,
    rules: { ...state.rules, route: moved(route), fallback: fallback && moved(fallback) },
  };
}

export const jobLent = (state: RunState, upTo: Nano): RunState => ({
  ...state,
  job: { ...state.job!, upTo },
});

/** Keeps what the item wanted at most, by which the job sizes its next loans. */
export function jobWanted(state: RunState, want: Nano): RunState {
  const wanted = Math.max(state.job!.wanted ?? 0, spent(state.ledger).nano + want);
  return { ...state, job: { ...state.job!, wanted } };
}

export const oldPoolsRepaid = (state: RunState): RunState => ({ ...state, poolsLeft: undefined });

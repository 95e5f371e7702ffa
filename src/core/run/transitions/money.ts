// How a run's ledger and its loan from a pool change.
import { NO_CHARGE, type Charge } from '../../budget/cost';
import { hold, settle, spent, writeOff, type Amount, type Reservation } from '../../budget/ledger';
import type { Nano } from '../../budget/money';
import { routeOf, type RunState } from '../state';

export const reserved = (state: RunState, amount: Amount): RunState => ({
  ...state,
  ledger: hold(state.ledger, amount),
});

export const settled = (state: RunState, reservation: Reservation, charge: Charge): RunState => ({
  ...state,
  ledger: settle(state.ledger, reservation, charge),
});

/** The bill will never be known. `promptTokens` is what the stream reported before it broke. */
export const writtenOff = (state: RunState, reservation: Reservation, promptTokens: number): RunState => ({
  ...state,
  ledger: writeOff(state.ledger, reservation, routeOf(state).price, promptTokens),
});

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
  return { ...state, rules: { ...rules, pool }, poolsLeft: left };
}

export const oldPoolsRepaid = (state: RunState): RunState => ({ ...state, poolsLeft: undefined });

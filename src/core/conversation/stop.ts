// A person stops a reply. Its model call is left to end on the worker, since only the end of a stream tells its bill.
import { NO_CHARGE, type Charge } from '../budget/cost';
import { settle } from '../budget/ledger';
import { isRecord } from '../json';
import { stopped, type Ending } from '../run/report';
import { bookOf, type RunState } from '../run/state';
import { oneLine } from '../text';
import { runnerNote } from '../transcript/authors';
import type { BillDue, Stop } from './messages';

/** The stop reason of a reply that holds only the text that had come when it was stopped. */
export const INTERRUPTED = 'interrupted';

/** A stream that goes on for longer has written about as much as closing it would be charged. */
export const BILL_WITHIN_MS = 120_000;

/** What a worker signals when that stream ends. There is no `charge` if it did not tell. */
export interface Bill {
  attempt: string;
  charge?: Charge;
}

/** Whatever else was typed into the Temporal UI, a stop is a stop. */
export const stopIn = (input: unknown): Stop =>
  isRecord(input) && typeof input.by === 'string' ? { by: oneLine(input.by, 200) } : {};

const isCharge = (given: unknown) =>
  isRecord(given) &&
  Object.keys(NO_CHARGE).every((key) => Number.isSafeInteger(given[key]) && Number(given[key]) >= 0);

export const isBill = (given: unknown): given is Bill =>
  isRecord(given) &&
  typeof given.attempt === 'string' &&
  (given.charge === undefined || isCharge(given.charge));

export const stoppedBy = ({ by }: Stop = {}): Ending =>
  stopped('interrupted', { code: 'interrupted', ...(by && { by }) });

/**
 * Stops the reply under way or, with none, the one that is about to begin. Messages that wait behind it keep their
 * replies. So a second stop means something only if a message has come since the first.
 */
export function stopAsked(state: RunState, stop: Stop): RunState {
  const { conversation } = state;
  const waiting = conversation?.waiting ?? [];
  if (!state.stop && !conversation?.between) return { ...state, stop: { ...stop, behind: waiting.length } };
  const from = Math.max(state.stop?.behind ?? 0, ...waiting.map((sent) => sent.stop?.behind ?? 0));
  if (!conversation || from >= waiting.length) return state;
  const marked = waiting.with(from, { ...waiting[from]!, stop: { ...stop, behind: waiting.length } });
  return { ...state, conversation: { ...conversation, waiting: marked } };
}

/** Without this, the model would take its next turn to finish what it was stopped in. */
export const stopTold = (state: RunState): RunState =>
  state.paused ? state : { ...state, pending: [...state.pending, runnerNote(bookOf(state).people.stopped)] };

export const billAwaited = (state: RunState, due: BillDue): RunState => ({
  ...state,
  billsDue: [...(state.billsDue ?? []), due],
});

/** Swaps what was held for the bill. One that is not due, as when it comes twice, changes nothing. */
export function billed(state: RunState, { attempt, charge }: Bill): RunState {
  const { billsDue = [], ledger, loan } = state;
  const due = billsDue.find((each) => each.attempt === attempt);
  if (!due) return state;
  return {
    ...state,
    billsDue: billsDue.length > 1 ? billsDue.filter((each) => each !== due) : undefined,
    ledger: charge ? settle(ledger, due.held, charge) : ledger,
    loan: { ...loan, heldSince: Math.min(loan.heldSince ?? Infinity, due.stoppedAt) },
  };
}

// Who gets a job's money. All that is spent or lent stays within its limit.
import type { Nano } from '../budget/money';
import { invariant } from '../errors';
import { isFailing } from './ending';
import type { Ask, Grant } from './loan';
import { markAt } from './marks';
import type { JobState, OpenItem } from './state';

/** An item is lent a little more than the others needed, which spares most items an ask. */
const HEADROOM = 1.1;
/** A few items that are too large for what is left need not end the job. */
const MOST_REFUSALS = 3;

const sumOver = ({ open, tally }: JobState, field: 'spent' | 'upTo') =>
  open.reduce((sum, item) => sum + item[field] - (item.before?.nano ?? 0), tally.nano);

/** What is known to be spent. */
export const spentBy = (state: JobState): Nano => sumOver(state, 'spent');

/** What is spent or lent, which is never below the bill. */
export const committedBy = (state: JobState): Nano => sumOver(state, 'upTo');

const leftIn = (state: JobState) => Math.max(0, state.plan.limit - spentBy(state));
const freeIn = (state: JobState) => Math.max(0, state.plan.limit - committedBy(state));

/** Takes back the rest of the item's loan, and queues its ask. */
export function asked(state: JobState, { workflowId, serial, spent, want, atLeast }: Ask): JobState {
  const open = state.open.map((item): OpenItem => {
    if (item.workflowId !== workflowId || serial < (item.serial ?? 0)) return item;
    if (serial === item.serial) return item.asks ? item : { ...item, untold: true };
    const known = Math.max(spent, item.spent);
    return { ...item, serial, spent: known, upTo: known, asks: { want, atLeast }, untold: undefined };
  });
  return { ...state, open };
}

/** Answers the asks in order. One waits as long as the money that it needs is only lent, not spent. */
export function lent(state: JobState): JobState {
  const left = leftIn(state);
  let free = freeIn(state);
  let isBlocked = false;
  const open = state.open.map((item): OpenItem => {
    if (!item.asks) return item;
    const { want, atLeast } = item.asks;
    let granted = left < atLeast ? 0 : Math.min(want, left);
    if (granted > 0 && (isBlocked ||= granted > free)) return item;
    // More than was asked saves the next few turns an ask.
    granted += Math.min(granted, Math.floor((free - granted) / state.open.length));
    free -= granted;
    invariant(free >= 0, 'a job lends only what it has');
    return { ...item, upTo: item.spent + granted, asks: undefined, untold: true };
  });
  return { ...state, open };
}

export function grantsDue(state: JobState): [workflowId: string, Grant][] {
  const left = leftIn(state);
  return state.open
    .filter(({ untold }) => untold)
    .map(({ workflowId, serial = 0, upTo }) => [workflowId, { serial, upTo, left }]);
}

export const told = (state: JobState): JobState => ({
  ...state,
  open: state.open.map((item) => (item.untold ? { ...item, untold: undefined } : item)),
});

/** Whether an item that had all that is left would stand a chance. */
export const canAffordOne = (state: JobState): boolean => freeIn(state) >= (state.needs?.least ?? 1);

export interface Start {
  at: number;
  share: Nano;
  /** It has run before, and goes on from there. */
  resumes?: true;
}

/**
 * The items to start now. Each gets enough to finish: its whole limit until one has answered, and then what those
 * needed. When less than that is free, they run one at a time on all that is left.
 */
export function startsDue(state: JobState, most: number): Start[] {
  const { plan, open, marks, round, needs, itemLimit = 0 } = state;
  const isHeldUp = round.halt || isFailing(state) || round.refusals >= MOST_REFUSALS;
  if (isHeldUp || open.some(({ asks }) => asks)) return [];

  const free = freeIn(state);
  const usual = Math.max(1, Math.min(itemLimit, Math.ceil((needs?.full ?? Infinity) * HEADROOM)));
  const affordable = Math.floor(free / usual) || Number(open.length === 0 && canAffordOne(state));
  const count = Math.min(affordable, plan.concurrency - open.length, most);
  const taken = new Set(open.map(({ at }) => at));
  const starts: Start[] = [];
  for (let at = round.next; at < marks.length && starts.length < count; at++) {
    const mark = markAt(marks, at);
    if (mark === 'answered' || taken.has(at)) continue;
    starts.push({ at, share: Math.min(usual, free), resumes: mark !== 'notStarted' || undefined });
  }
  return starts;
}

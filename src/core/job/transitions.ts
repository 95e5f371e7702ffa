// How a job's state changes as its items start and end. Its loans are in ./lending.
import type { Nano } from '../budget/money';
import { withoutUndefined } from '../json';
import { brief } from '../run/facts';
import { stopped, type Ending, type Report } from '../run/report';
import { withFact } from '../run/upgrade';
import type { Brake } from '../subagents/family';
import { oneLine } from '../text';
import { haltFor, isOfTheProvider } from './ending';
import type { Grant, ItemEnd, Needs } from './loan';
import { markAt, marked, type Mark } from './marks';
import {
  newRound,
  NO_TALLY,
  tallyOf,
  type JobPlan,
  type JobState,
  type OpenItem,
  type Round,
  type Tally,
  type Trouble,
} from './state';

const TROUBLES_KEPT = 10;
/** One dear item raises what the next are lent, and is forgotten over some tens of items. */
const FADING = 0.97;

export const checked = (state: JobState, itemLimit: Nano, index?: JobState['index']): JobState => ({
  ...state,
  itemLimit,
  index,
});

export const halted = (state: JobState, halt: Ending): JobState => ({
  ...state,
  round: { ...state.round, halt: state.round.halt ?? halt },
});

/** One item's call has cost more than its worst case, so no item's reservations can be trusted. */
export function braked(state: JobState, brake: Brake): JobState {
  if (state.round.brake) return state;
  const halt = stopped('budget', { code: 'job-braked', run: brake.run, cause: brake.cause });
  return { ...state, round: { ...state.round, halt, brake } };
}

export function itemStarted(
  state: JobState,
  { at, workflowId, before }: Pick<OpenItem, 'at' | 'workflowId' | 'before'>,
  share: Nano,
): JobState {
  const spent = before?.nano ?? 0;
  return {
    ...state,
    open: [...state.open, { at, workflowId, before, spent, upTo: spent + share }],
    round: { ...state.round, next: Math.max(state.round.next, at + 1) },
  };
}

/** For an item that turned out never to have begun. */
export const itemDropped = (state: JobState, workflowId: string): JobState => ({
  ...state,
  open: state.open.filter((item) => item.workflowId !== workflowId),
});

/** Swaps the item's loan for what it spent. News of an item that is not open has been heard before. */
export function itemEnded(state: JobState, { workflowId, report, needs }: ItemEnd): JobState {
  const item = state.open.find((each) => each.workflowId === workflowId);
  if (!item) return state;
  const [was, is] = [markAt(state.marks, item.at), report.status as Mark];
  const counts = { ...state.counts };
  counts[was] -= 1;
  counts[is] += 1;
  return {
    ...itemDropped(state, workflowId),
    marks: marked(state.marks, item.at, is),
    counts,
    tally: grown(state.tally, item.before ?? NO_TALLY, tallyOf(report)),
    soft: state.soft ?? (report.spend.soft || undefined),
    needs: is === 'answered' && needs ? learned(state.needs, needs) : state.needs,
    round: roundAfter(state.round, withFact(report), was === 'notStarted'),
  };
}

/** A resume that was refused before it began reports nothing, and must not take spend off the books. */
function grown(tally: Tally, before: Tally, after: Tally): Tally {
  if (after.nano < before.nano) return tally;
  const fields = Object.keys(tally) as (keyof Tally)[];
  return fields.reduce(
    (sum, field) => ({ ...sum, [field]: sum[field] + after[field] - before[field] }),
    tally,
  );
}

const learned = (known: Needs | undefined, { full, least }: Needs): Needs => ({
  full: Math.max(full, Math.floor((known?.full ?? 0) * FADING)),
  least: Math.min(least, known?.least ?? Infinity),
});

function roundAfter(before: Round, report: Report, isFirstTry: boolean): Round {
  const round = { ...before, ended: before.ended + 1 };
  const { id, status, reason } = report;
  if (status === 'answered')
    return { ...round, answered: round.answered + 1, streak: undefined, refusals: 0 };

  const trouble: Trouble = {
    id,
    status,
    reason,
    fact: brief(report.fact, 200),
    message: oneLine(report.message, 500),
  };
  const isNewKind = !round.troubles.some((each) => each.status === status);
  if (round.troubles.length < TROUBLES_KEPT || isNewKind) round.troubles = [...round.troubles, trouble];
  round.halt ??= haltFor(trouble);
  // Items that end as before must not keep every resume from reaching those after them.
  if (report.fact.code === 'job-short')
    return { ...round, wasShort: true, refusals: round.refusals + Number(isFirstTry) };
  if (status === 'cancelled' || !(isFirstTry || isOfTheProvider(trouble))) return round;
  const count = round.streak?.last.reason === reason ? (round.streak?.count ?? 0) + 1 : 1;
  return { ...round, streak: { count, last: trouble } };
}

/** For the reader of a terminated job. An item that has asked again since has handed this back. */
export const grantRecovered = (
  state: JobState,
  [workflowId, { serial, upTo }]: [string, Grant],
): JobState => ({
  ...state,
  open: state.open.map((item) =>
    item.workflowId === workflowId && item.serial === serial ? { ...item, upTo, asks: undefined } : item,
  ),
});

/** The state that a resume starts from. Its limit is a new total, and the tally goes on. */
export function resumed(state: JobState, changes: Partial<JobPlan>, now: number): JobState {
  const { plan, marks, counts, tally } = state;
  const limits = { ...plan.limits, ...withoutUndefined(changes.limits ?? {}) };
  return {
    ...state,
    plan: {
      ...plan,
      ...withoutUndefined(changes),
      limits,
      message: changes.message,
      resumedBy: changes.resumedBy,
    },
    // The agent may have changed, so a worker checks the items again.
    itemLimit: undefined,
    round: newRound(now, marks.length - counts.answered, tally.nano),
  };
}

export const cancelSigned = (state: JobState, cancelledBy: string): JobState => ({
  ...state,
  round: { ...state.round, cancelledBy },
});

import { toNano, type Nano } from '../budget/money';
import type { Searchable } from '../run/display';
import type { Execution, Limits } from '../run/input';
import type { Labels } from '../run/labels';
import type { Ending, Report } from '../run/report';
import { withFact } from '../run/upgrade';
import type { Brake } from '../subagents/family';
import type { ColumnStyle, Places } from './items';
import type { Ask, Needs } from './loan';
import { noMarks, packed, unpacked, type Mark } from './marks';

/** The items of a job, which are stored apart from its history. */
export interface ItemsRef {
  sha256: string;
  /** How many items each page holds. */
  pages: number[];
  /** The vars were cells of a table, so the agent's schema decides which are numbers or booleans. */
  cells?: true;
  columns?: Record<string, ColumnStyle>;
  places?: Places;
}

export interface JobPlan {
  agent: string;
  items: ItemsRef;
  limit: Nano;
  concurrency: number;
  batch?: boolean;
  labels?: Labels;
  /** These four are for each item. */
  limits?: Limits;
  agentLimits?: Limits;
  pool?: string;
  outageMs?: number;
  /** For each item that a resume goes on with. */
  message?: string;
  /** Who last resumed it, for the logs of the items that go on. */
  resumedBy?: string;
}

export interface Tally {
  nano: Nano;
  unconfirmed: Nano;
  turns: number;
  toolCalls: number;
  workingMs: number;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

export interface OpenItem {
  at: number;
  workflowId: string;
  /** What it had used before a resume, which the job's tally has already. */
  before?: Tally;
  /** These two count all that it has ever spent. */
  spent: Nano;
  upTo: Nano;
  /** Of its latest ask. */
  serial?: number;
  /** Set while it waits for money that is lent to others. */
  asks?: Pick<Ask, 'want' | 'atLeast'>;
  /** It has yet to hear the answer to its ask. */
  untold?: true;
}

export type Trouble = Pick<Report, 'id' | 'status' | 'reason' | 'fact' | 'message'>;

/** One pass over the items. Each resume begins another. */
export interface Round {
  startedAt: number;
  /** The first item that has not been looked at. */
  next: number;
  /** How many items it set out to run, and how many of those have ended, and answered. */
  planned: number;
  ended: number;
  answered: number;
  /** The job's spend when it began. */
  spentBefore: Nano;
  /** The latest items in a row that ended unanswered for one reason, and the last of them. */
  streak?: { count: number; last: Trouble };
  /** Items in a row that the job could not pay for. */
  refusals: number;
  /** There has been one of those. */
  wasShort?: true;
  /** The first few items that did not answer. */
  troubles: Trouble[];
  /** Set when nothing more may start. */
  halt?: Ending;
  cancelledBy?: string;
  /** Set when the items at work must stop too. */
  brake?: Brake;
}

export interface JobState {
  readonly plan: JobPlan;
  /** The most that one item may spend. A worker tells it, once it has checked the items. */
  readonly itemLimit?: Nano;
  /** Found at the same time. Absent in a job that an earlier release checked. */
  readonly index?: Searchable;
  readonly marks: string;
  readonly counts: Record<Mark, number>;
  /** Of the items that have ended. */
  readonly tally: Tally;
  readonly soft?: true;
  /** Oldest first, so that a short job finishes some items instead of half-finishing all. */
  readonly open: OpenItem[];
  /** What the items that have answered needed: the most of late in `full`, and the least ever in `least`. */
  readonly needs?: Needs;
  readonly round: Round;
}

/** The input of `agentJob`. */
export interface JobInput {
  agent: string;
  state: JobState;
  /** After a rollover: the execution before. */
  from?: Execution;
}

export const NO_TALLY: Tally = {
  nano: 0,
  unconfirmed: 0,
  turns: 0,
  toolCalls: 0,
  workingMs: 0,
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
};

export function tallyOf({ spend, turns, toolCalls, workingMs }: Report): Tally {
  const { usd, unconfirmedUsd, inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = spend;
  const tokens = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
  return { nano: toNano(usd), unconfirmed: toNano(unconfirmedUsd), turns, toolCalls, workingMs, ...tokens };
}

export const totalOf = ({ pages }: ItemsRef): number => pages.reduce((sum, items) => sum + items, 0);

export const newRound = (startedAt: number, planned: number, spentBefore: Nano): Round => ({
  startedAt,
  planned,
  spentBefore,
  next: 0,
  ended: 0,
  answered: 0,
  refusals: 0,
  troubles: [],
});

export function newJob(plan: JobPlan, now: number): JobState {
  const total = totalOf(plan.items);
  return {
    plan,
    marks: noMarks(total),
    counts: { answered: 0, stopped: 0, failed: 0, cancelled: 0, notStarted: total },
    tally: NO_TALLY,
    open: [],
    round: newRound(now, total, 0),
  };
}

/** A state passes through these on its way into a history, and out of it. */
export const stored = (state: JobState): JobState => ({ ...state, marks: packed(state.marks) });
export function restored({ marks, round, ...rest }: JobState): JobState {
  return {
    ...rest,
    marks: unpacked(marks),
    round: { ...round, ...(round.halt && { halt: withFact(round.halt) }) },
  };
}

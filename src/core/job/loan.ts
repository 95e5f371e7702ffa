// How an item of a job is paid for. The job lends it money, it asks when it needs more, and it says when it has ended.
import type { Nano } from '../budget/money';
import { isRecord } from '../json';
import { brief } from '../run/facts';
import { isOpen, type Report } from '../run/report';
import { withFact } from '../run/upgrade';
import { oneLine, sizeOf } from '../text';

export const JOB_SIGNALS = { ask: 'ask', answer: 'jobLoan', ended: 'ended' } as const;

/** How much an item had to be lent, counting what it spent. */
export interface Needs {
  /** To reserve each call with all of its `max_tokens`. */
  full: Nano;
  /** To finish on the shortest useful calls. */
  least: Nano;
}

export interface JobLoan {
  /** The job's workflow id. */
  id: string;
  /** The item's whole spend may reach this. */
  upTo: Nano;
  /** The most that it has wanted `upTo` to be. */
  wanted?: Nano;
}

/** With this, the item hands back all of its loan that it has not spent. */
export interface Ask {
  workflowId: string;
  /** Rises with each of an item's asks, so that one which arrives twice is booked once. */
  serial: number;
  spent: Nano;
  want: Nano;
  atLeast: Nano;
}

export interface Grant {
  serial: number;
  upTo: Nano;
  /** What the job has not yet spent. */
  left: Nano;
}

export interface ItemEnd {
  workflowId: string;
  report: Report;
  /** The report was too large to send whole, and only the item's own history has its answer. */
  isCut?: true;
  needs?: Needs;
}

/** A job's history holds the reports of some hundred items. */
const MOST_REPORT_BYTES = 16 * 1024;

export const itemEndOf = (workflowId: string, report: Report): ItemEnd =>
  sizeOf(report) <= MOST_REPORT_BYTES ? { workflowId, report } : cutEnd(workflowId, report);

/** Only what the job's books need. A thousand of these fit in one payload. */
export function cutEnd(workflowId: string, report: Report): ItemEnd {
  const { id, agent, status, reason, turns, toolCalls, workingMs, spend } = report;
  const figures = { turns, toolCalls, workingMs, spend };
  const why = { fact: brief(withFact(report).fact, 100), message: oneLine(report.message, 300) };
  return { workflowId, report: { id, agent, status, reason, ...why, text: '', ...figures }, isCut: true };
}

// Anyone can type a signal into the Temporal UI, and a bad one must not break the job's books.
export const isAsk = (given: unknown): given is Ask =>
  isRecord(given) &&
  [given.serial, given.spent, given.want, given.atLeast].every(
    (n) => Number.isSafeInteger(n) && Number(n) >= 0,
  );

export function isItemEnd(given: unknown): given is ItemEnd {
  const report = (given as Partial<ItemEnd> | undefined)?.report;
  return typeof report?.message === 'string' && report.spend?.usd >= 0 && !isOpen(report);
}

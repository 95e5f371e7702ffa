// A shared budget that lends to runs and takes back. All that is spent or lent stays within its limit.
import { isRecord } from '../json';
import { toUsd, type Nano } from './money';

export const PERIODS = ['hour', 'day', 'month'] as const;

export type Period = (typeof PERIODS)[number];

export interface PoolSettings {
  limit: Nano;
  /** The limit renews with each of these, in UTC. `null` makes it a total, and undefined leaves it as it is. */
  per?: Period | null;
}

export interface LoanRequest {
  /** `spent` may be below `base`, since a call that was stopped at this time cost less than was held for it. */
  heldSince?: number;
  run: string;
  /** Where to send the answer. */
  workflowId: string;
  /** Rises with each request of a run, so that one which arrives twice or late does nothing. */
  serial: number;
  /** The part of `spent` that earlier requests have reported. */
  base: Nano;
  /** All that the run has spent. Whatever else it was lent is hereby returned. */
  spent: Nano;
  /** Zero only returns. */
  want: Nano;
  atLeast: Nano;
  /** The loan is for subagents and will be held for long, so it gets at most half of what other such loans leave. */
  forLong?: boolean;
}

export interface LoanAnswer {
  serial: number;
  /** What the run may spend beyond what it reported. Zero is a refusal. */
  granted: Nano;
  /** What the pool has not yet spent, and its limit. */
  left: Nano;
  limit: Nano;
}

/** What the pool knows of one run. */
export interface Loan {
  run: string;
  serial: number;
  spent: Nano;
  granted: Nano;
  forLong?: boolean;
  /** Set while the run waits for money that is lent to others. */
  waiting?: LoanRequest;
}

export interface Pool extends PoolSettings {
  /** The period that `spent` belongs to. */
  period: string;
  spent: Nano;
  /** Oldest run first, so that a short pool finishes some runs instead of half-finishing all. */
  loans: Loan[];
  /** The latest loans that were returned, so that a repayment which arrives twice is booked once. */
  repaid?: Pick<Loan, 'run' | 'serial'>[];
}

export interface PoolReport {
  name: string;
  limitUsd: number;
  per: Period | null;
  spentUsd: number;
  /** Held by runs, and perhaps spent since they last reported. */
  lentUsd: number;
  availableUsd: number;
  runs: number;
  waiting: number;
}

export const POOL_WORKFLOW_TYPE = 'budgetPool';
export const POOL_QUEUE = 'loopfuse-pools';
export const POOL_SIGNALS = { set: 'set', borrow: 'borrow', answer: 'loan' } as const;
export const poolWorkflowId = (name: string): string => `loopfuse-pool.${name}`;

const isAmount = (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0;

// Anyone can type a signal into the Temporal UI, and a bad one must neither stall the pool nor lift its limit.
export const isSettings = (given: unknown): given is PoolSettings =>
  isRecord(given) && isAmount(given.limit) && (!given.per || PERIODS.includes(given.per as Period));

export const isRequest = (given: unknown): given is LoanRequest =>
  isRecord(given) &&
  typeof given.run === 'string' &&
  typeof given.workflowId === 'string' &&
  [given.serial, given.base, given.spent, given.want, given.atLeast].every(isAmount);

export const EMPTY_POOL: Pool = { limit: 0, period: '', spent: 0, loans: [] };

const periodOf = (per: Pool['per'], now: number) =>
  new Date(now).toISOString().slice(0, per ? { hour: 13, day: 10, month: 7 }[per] : 0);

/** Loans outlive a period and count against the next, since they may be spent in either. */
export function renewed<T extends Omit<Pool, 'loans'>>(pool: T, now: number): T {
  const period = periodOf(pool.per, now);
  return period > pool.period ? { ...pool, period, spent: 0 } : pool;
}

export function configured<T extends Omit<Pool, 'loans'>>(
  pool: T,
  { limit, per = pool.per }: PoolSettings,
  now: number,
): T {
  return { ...renewed(pool, now), limit, per, period: periodOf(per, now) };
}

const MOST_REPAID = 500;

const lent = (loans: Loan[]) => loans.reduce((sum, { granted }) => sum + granted, 0);

/** Books what a run has spent, takes back the rest of its loan, and queues its request. */
export function requested(pool: Pool, request: LoanRequest): Pool {
  const { run, serial, base, spent } = request;
  const loan = pool.loans.find((each) => each.run === run);
  const last = loan ?? pool.repaid?.findLast((each) => each.run === run);
  if (last && serial <= last.serial) return pool;
  const known = loan?.spent ?? base;
  const refund = refundIn(pool, request);
  const next = { run, serial, spent: Math.max(known - refund, spent), granted: 0, waiting: request };
  const loans = loan ? pool.loans.map((each) => (each === loan ? next : each)) : [...pool.loans, next];
  return { ...pool, spent: Math.max(0, pool.spent + next.spent - known), loans };
}

/** What an earlier period has booked is not this one's to give back. */
function refundIn({ per, period }: Pool, { base, spent, heldSince }: LoanRequest): Nano {
  const isOfPeriod = isAmount(heldSince) && heldSince! < 8e15 && periodOf(per, heldSince!) === period;
  return isOfPeriod ? Math.max(0, base - spent) : 0;
}

/** Closes the loan of a run that has ended without returning it. `spent` counts its calls in flight in full. */
export function recovered(pool: Pool, { run, serial }: Loan, spent: Nano): Pool {
  const loan = pool.loans.find((each) => each.run === run && each.serial === serial);
  if (!loan) return pool;
  return {
    ...pool,
    spent: pool.spent + Math.max(0, spent - loan.spent),
    loans: pool.loans.filter((each) => each !== loan),
  };
}

/** Answers the waiting requests in order. One waits as long as the money that it needs is only lent, not spent. */
export function serve(pool: Pool): { pool: Pool; answers: [workflowId: string, LoanAnswer][] } {
  const left = Math.max(0, pool.limit - pool.spent);
  const alone = pool.loans.filter(({ waiting }) => waiting).length === 1;
  let free = left - lent(pool.loans);
  let heldLong = lent(pool.loans.filter(({ forLong }) => forLong));
  let blocked = false;
  const answers: [string, LoanAnswer][] = [];
  const repaid = [...(pool.repaid ?? [])];

  const loans = pool.loans.flatMap(({ waiting, ...loan }): Loan | [] => {
    if (!waiting) return loan;
    const { want, atLeast, forLong } = waiting;
    const most = forLong ? Math.max(atLeast, Math.floor((left - heldLong) / 2)) : left;
    let granted = left < atLeast ? 0 : Math.min(want, most);
    if (granted > 0 && (blocked ||= granted > free)) return { ...loan, waiting };
    // A little more than was asked saves the next few turns a request.
    if (granted > 0 && alone) granted += Math.min(granted, Math.floor((free - granted) / 10));
    free -= granted;
    if (forLong) heldLong += granted;
    answers.push([waiting.workflowId, { serial: loan.serial, granted, left, limit: pool.limit }]);
    if (want > 0) return { ...loan, granted, forLong };
    repaid.push({ run: loan.run, serial: loan.serial });
    return [];
  });
  return { pool: { ...pool, loans, repaid: repaid.slice(-MOST_REPAID) }, answers };
}

/** A pool without its loans, as its memo shows it. */
export interface PoolSummary extends Omit<Pool, 'loans' | 'repaid'> {
  lent: Nano;
  runs: number;
  waiting: number;
}

export function summaryOf(pool: Pool): PoolSummary {
  const { loans, repaid, ...rest } = pool;
  return {
    ...rest,
    lent: lent(loans),
    runs: loans.filter(({ granted }) => granted > 0).length,
    waiting: loans.filter(({ waiting }) => waiting).length,
  };
}

export function poolReport(
  name: string,
  { limit, per = null, spent, lent, runs, waiting }: PoolSummary,
): PoolReport {
  const availableUsd = toUsd(Math.max(0, limit - spent - lent));
  return {
    name,
    limitUsd: toUsd(limit),
    per,
    spentUsd: toUsd(spent),
    lentUsd: toUsd(lent),
    availableUsd,
    runs,
    waiting,
  };
}

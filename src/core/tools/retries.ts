import type { ErrorClass, Fault } from './error-classes';

/** A count for each error class: retries allowed, or retries used by one call. */
export type Retries = Partial<Record<ErrorClass, number>>;

export interface Retry {
  waitMs: number;
  /** For people: "rate_limit 1/3". */
  label: string;
  /** The counts to pass with this call's next fault. */
  used: Retries;
}

const DEFAULT_RETRIES: Retries = { rate_limit: 3, transient: 2, worker_lost: 5 };
const LONGEST_BACKOFF_MS = 30_000;

/** The defaults with each layer of overrides on top. A run keeps the result, so that it outlives new defaults. */
export function retryTable(...overrides: (Retries | undefined)[]): Retries {
  return Object.assign({}, DEFAULT_RETRIES, ...overrides) as Retries;
}

/** Undefined when the class's retries are used up. `jitter` is a random number from 0 to 1. */
export function nextRetry(table: Retries, used: Retries, fault: Fault, jitter: number): Retry | undefined {
  const { errorClass } = fault;
  const allowed = table[errorClass] ?? 0;
  const count = (used[errorClass] ?? 0) + 1;
  if (count > allowed) return undefined;
  // Noticing a lost worker has already taken seconds, and it is no sign of a busy server.
  const first = errorClass === 'worker_lost' ? 100 : 1000;
  const backoff = Math.min(first * 2 ** (count - 1), LONGEST_BACKOFF_MS) * (0.5 + jitter / 2);
  return {
    waitMs: Math.max(1, Math.ceil(fault.retryAfterMs ?? backoff)),
    label: `${errorClass} ${count}/${allowed}`,
    used: { ...used, [errorClass]: count },
  };
}

export interface PollRules {
  everyMs: number;
  forMs: number;
}

/** For each polled call: its last answer, when that was first given, and when it was last asked for. */
export type Polls = Record<string, { result: string; since: number; last: number }>;

const MOST_POLLS = 100;

export function pollWait(polls: Polls, key: string, { everyMs }: PollRules, now: number): number {
  const poll = polls[key];
  return poll ? Math.max(0, poll.last + everyMs - now) : 0;
}

/** Whether the call may still get an unchanged answer without troubling the guard. */
export function withinPollWindow(polls: Polls, key: string, { forMs }: PollRules, now: number): boolean {
  return now - (polls[key]?.since ?? now) < forMs;
}

export function polled(polls: Polls, key: string, result: string, now: number): Polls {
  const { [key]: before, ...others } = polls;
  const since = before?.result === result ? before.since : now;
  return Object.fromEntries([
    ...Object.entries(others).slice(-MOST_POLLS),
    [key, { result, since, last: now }],
  ]);
}

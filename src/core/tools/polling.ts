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

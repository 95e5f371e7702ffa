// When a job gives up, and what it says at its end.
import { toUsd } from '../budget/money';
import { withoutUndefined } from '../json';
import type { Counts, Fact } from '../run/facts';
import { isPoolStop } from '../run/limits';
import { said, stopped, type Ending, type Report } from '../run/report';
import { markAt } from './marks';
import type { JobState, Trouble } from './state';

/** So many items in a row must end alike: when none has answered yet, and when the provider is at fault. */
const STREAK = { first: 5, later: 20 };

export const isOfTheProvider = ({ reason = 'unknown' }: Trouble): boolean =>
  ['auth', 'permission', 'billing', 'rate_limit', 'transient'].includes(reason);

/** Nothing starts while this holds. An item that is still at work may yet answer, and so lift it. */
export function isFailing({ round: { streak, answered } }: JobState): boolean {
  if (!streak) return false;
  if (answered === 0 && streak.count >= STREAK.first) return true;
  return streak.count >= STREAK.later && isOfTheProvider(streak.last);
}

export const countsIn = ({ counts, marks }: Pick<JobState, 'counts' | 'marks'>): Counts => ({
  total: marks.length,
  ...counts,
});

const like = ({ status, reason }: Pick<Report, 'status' | 'reason'>, fact: Fact) =>
  withoutUndefined({ status, reason, ...said(fact) }) as Ending;

function hasUntried({ marks, round }: JobState): boolean {
  for (let at = round.next; at < marks.length; at++) if (markAt(marks, at) !== 'answered') return true;
  return false;
}

/** For a job that has nothing at work, and nothing that it can start. */
export function endingOf(state: JobState, isCancelled: boolean): Ending {
  const { round, plan, tally } = state;
  const counts = countsIn(state);
  if (counts.answered === counts.total) return like({ status: 'answered' }, { code: 'job-counts', counts });
  const by = round.cancelledBy;
  if (isCancelled) return like({ status: 'cancelled' }, { code: 'job-cancelled', counts, ...(by && { by }) });
  if (round.halt)
    return like(round.halt, {
      code: 'job-halted',
      cause: round.halt.fact,
      ...(round.ended > 0 && { counts }),
    });

  if (round.streak && isFailing(state) && hasUntried(state)) {
    const { count: times, last } = round.streak;
    return like(last, { code: 'job-failing', times, status: last.status, text: last.message, counts });
  }
  if (round.wasShort || hasUntried(state)) {
    const sum = { spentUsd: toUsd(tally.nano), limitUsd: toUsd(plan.limit) };
    return stopped('budget', { code: 'job-out-of-money', ...sum, counts });
  }
  const worst = ['failed', 'stopped', 'cancelled']
    .map((status) => round.troubles.find((trouble) => trouble.status === status))
    .find(Boolean);
  return like(worst ?? { status: 'failed', reason: 'unknown' }, { code: 'job-counts', counts });
}

/** The next items would only meet the same pool. */
export const haltFor = (trouble: Trouble): Ending | undefined =>
  isPoolStop(trouble) ? like(trouble, trouble.fact) : undefined;

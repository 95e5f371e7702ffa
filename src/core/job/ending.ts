// When a job gives up, and what it says at its end.
import { formatNano } from '../budget/money';
import { isPoolStop } from '../run/pool-stop';
import { stopped, type Ending } from '../run/report';
import { oneLine, plural, sentence } from '../text';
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

export function countsText({ counts, marks }: Pick<JobState, 'counts' | 'marks'>): string {
  const { answered, notStarted, ...others } = counts;
  const rest = Object.entries({ ...others, 'not started': notStarted }).filter(([, count]) => count > 0);
  const parts = rest.map(([what, count]) => `, ${count} ${what}`);
  return `${answered} of ${plural(marks.length, 'item')} answered${parts.join('')}`;
}

const like = ({ status, reason }: Trouble, message: string) => ({ status, reason, message }) as Ending;

function hasUntried({ marks, round }: JobState): boolean {
  for (let at = round.next; at < marks.length; at++) if (markAt(marks, at) !== 'answered') return true;
  return false;
}

/** For a job that has nothing at work, and nothing that it can start. */
export function endingOf(state: JobState, isCancelled: boolean): Ending {
  const { counts, marks, round, plan, tally } = state;
  const summary = `${countsText(state)}.`;
  if (counts.answered === marks.length) return { status: 'answered', message: summary };
  if (isCancelled) return { status: 'cancelled', message: `The job was cancelled. ${summary}` };
  if (round.halt)
    return { ...round.halt, message: `${round.halt.message}${round.ended ? ` ${summary}` : ''}` };

  if (round.streak && isFailing(state) && hasUntried(state)) {
    const { count, last } = round.streak;
    const why = `${count} items in a row ${last.status} the same way, so no more were started.`;
    return like(last, `${why} The last said: ${sentence(oneLine(last.message, 500))} ${summary}`);
  }
  if (round.wasShort || hasUntried(state)) {
    const sum = `${formatNano(tally.nano)} of ${formatNano(plan.limit)} is spent`;
    return stopped(
      'budget',
      `The job's money ran short: ${sum}, and what is left cannot cover the other items. ${summary}`,
    );
  }
  const worst = ['failed', 'stopped', 'cancelled']
    .map((status) => round.troubles.find((trouble) => trouble.status === status))
    .find(Boolean);
  return like(worst ?? { id: '', status: 'failed', reason: 'unknown', message: '' }, summary);
}

/** The next items would only meet the same pool. */
export const haltFor = (trouble: Trouble): Ending | undefined =>
  isPoolStop(trouble) ? like(trouble, trouble.message) : undefined;

export const isShortOfMoney = ({ message }: { message: string }): boolean =>
  message.startsWith("The job's money ran short");

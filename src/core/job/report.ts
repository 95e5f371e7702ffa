// What a person sees of a job.
import { formatUsd, toNano, toUsd } from '../budget/money';
import { usdPerFinished } from '../finishing/value';
import { withoutUndefined } from '../json';
import { spendText, type Memo } from '../run/display';
import {
  isOpen,
  running,
  said,
  stopped,
  waiting,
  type Ending,
  type ItemCounts,
  type Report,
  type Standing,
} from '../run/report';
import { blankReport } from '../run/state';
import { formatDuration, plural } from '../text';
import { countsIn } from './ending';
import { committedBy, spentBy } from './lending';
import { markAt } from './marks';
import { totalOf, type JobPlan, type JobState, type Trouble } from './state';

export type JobReport = Report & { items: ItemCounts };

export interface JobMemo extends Memo {
  job?: JobReport;
  unanswered?: Trouble[];
  resumedBy?: string;
}

/** An open item counts as running, whatever it was before. */
function countsOf({ counts, open, marks }: JobState): JobState['counts'] {
  const rest = { ...counts };
  for (const { at } of open) rest[markAt(marks, at)] -= 1;
  return rest;
}

/** At the pace so far, until the items or the money run out. */
function msLeft({ round, plan, tally }: JobState, now: number): number | undefined {
  if (round.answered === 0) return undefined;
  const affordable = ((plan.limit - tally.nano) * round.ended) / Math.max(1, tally.nano - round.spentBefore);
  const items = Math.max(0, Math.min(round.planned - round.ended, affordable));
  return Math.round((items * (now - round.startedAt)) / round.ended);
}

/** Money that is only held for items at work is not yet a cost. */
export function withValue<Items extends Pick<ItemCounts, 'total' | 'answered'>>(
  items: Items,
  { usd, heldUsd = 0 }: Report['spend'],
) {
  const { total, answered } = items;
  const finishedShare = answered / (total || 1);
  return { ...items, finishedShare, usdPerFinished: usdPerFinished(toNano(usd) - toNano(heldUsd), answered) };
}

export function jobReport(id: string, state: JobState, now: number, ending?: Ending): JobReport {
  const { plan, marks, open, tally, soft } = state;
  const { nano, unconfirmed, turns, toolCalls, workingMs, ...tokens } = tally;
  const counts = countsOf(state);
  const committed = committedBy(state);
  const standing: Standing = ending ?? running({ code: 'job-counts', counts: countsIn({ counts, marks }) });
  const spend = {
    usd: toUsd(committed),
    unconfirmedUsd: toUsd(unconfirmed + committed - spentBy(state)),
    ...(committed > spentBy(state) && { heldUsd: toUsd(committed - spentBy(state)) }),
    limitUsd: toUsd(plan.limit),
    ...tokens,
    ...(soft && { soft }),
  };
  const left = ending ? undefined : msLeft(state, now);
  const items = withoutUndefined({ total: marks.length, ...counts, running: open.length, msLeft: left });
  const totals = { text: '', turns, toolCalls, workingMs, spend };
  return withoutUndefined({
    id,
    agent: plan.agent,
    ...standing,
    ...totals,
    pool: plan.pool,
    labels: plan.labels,
    items: withValue(items, spend),
  });
}

/** One line, with the spend that is certain apart from what running items hold. */
export function progressText({ items, spend, status }: JobReport): string {
  const { total, answered, running, stopped, failed, cancelled, notStarted, msLeft } = items;
  const unanswered = stopped + failed + cancelled;
  const isHeldBack =
    answered > 0 && notStarted > 0 && spend.limitUsd - spend.usd < spend.unconfirmedUsd / running;
  const held = spend.unconfirmedUsd > 0 ? ` (+${formatUsd(spend.unconfirmedUsd)} held)` : '';
  const parts = [
    `${answered} of ${total} answered`,
    unanswered > 0 && `${unanswered} unanswered`,
    running > 0 && `${running} running${isHeldBack ? ', all that the budget covers' : ''}`,
    `${formatUsd(Number((spend.usd - spend.unconfirmedUsd).toFixed(9)))} of ${formatUsd(spend.limitUsd)}${held}`,
    isOpen({ status }) && msLeft !== undefined && `about ${formatDuration(msLeft)} left`,
  ];
  return parts.filter(Boolean).join(' · ');
}

export function jobMemo(job: JobReport, now: number): JobMemo {
  const { status, reason, turns, spend } = job;
  const message = isOpen(job) ? progressText(job) : job.message;
  return {
    status,
    reason,
    message,
    turns,
    spend: spendText(spend),
    job,
    updatedAt: new Date(now).toISOString(),
  };
}

export function jobStartOptions({ agent, items, limit, batch, labels, resumedBy }: JobPlan) {
  const task = `a job of ${plural(totalOf(items), 'item')}`;
  const how = `for at most ${formatUsd(toUsd(limit))}${batch ? ', in message batches' : ''}`;
  return {
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    memo: { agent, task, isJob: true, ...withoutUndefined({ labels, resumedBy }) } satisfies JobMemo,
    staticSummary: `This is ${task}, ${how}. Each item is a child workflow, and a cancel ends them all.`,
  } as const;
}

/** The report of an item that its job has not come to. */
export function unstartedReport(id: string, job: JobReport): Report {
  const standing: Standing = isOpen(job)
    ? waiting({ code: 'item-not-started' })
    : job.fact.code === 'job-out-of-money'
      ? stopped('budget', { code: 'item-unpaid' })
      : job.reason === 'budget'
        ? stopped('budget', { code: 'item-after-budget-stop' })
        : { status: 'cancelled', ...said({ code: 'item-after-end', status: job.status }) };
  return { ...blankReport(id, job.agent, standing), job: job.id };
}

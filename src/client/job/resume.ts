import { formatNano } from '../../core/budget/money';
import { mistake, UsageError } from '../../core/errors';
import { canAffordOne, committedBy } from '../../core/job/lending';
import { stored, type JobPlan } from '../../core/job/state';
import { resumed } from '../../core/job/transitions';
import type { Memo } from '../../core/run/display';
import { isCarried, type Carried, type JobItem, type Limits } from '../../core/run/input';
import { movedToJob } from '../../core/run/money';
import { isOpen } from '../../core/run/report';
import type { JobView } from '../../history/job/jobs';
import type { RunView } from '../../history/run/runs';
import type { Store } from '../../history/store';
import { checkBy, checkMessage } from '../control';
import { showPool } from '../pools';
import { resumption } from '../resume';
import { planOf, type JobOptions } from './start';

export type JobChanges = Pick<JobOptions, 'itemUsd' | 'concurrency' | 'pool' | 'outage' | 'taskQueue'> & {
  limits?: Limits;
  message?: string;
  by?: string;
};

/** Goes on with the items that did not answer, and starts those that never began. */
export async function resumeJob(store: Store, view: JobView, changes: JobChanges): Promise<void> {
  const { report, description, nextWorkflowId } = view;
  const { message, taskQueue = description.taskQueue } = changes;
  const cannot = `Cannot resume "${report.id}"`;
  if (message !== undefined) checkMessage(message);
  const plan = planOf(changes, cannot);
  if (plan.pool !== undefined) await showPool(store, plan.pool);
  if (isOpen(report)) throw new UsageError(`${cannot}: it has not ended. Wait for it, or cancel it.`);
  if (report.status === 'answered') throw new UsageError(`${cannot}: every item has answered.`);

  const state = resumed(
    view.state,
    { ...plan, message, resumedBy: checkBy(changes.by, cannot) },
    store.clock.now(),
  );
  const [committed, { limit }] = [committedBy(state), state.plan];
  if (state.open.length > 0 ? limit < Math.min(committed, view.state.plan.limit) : !canAffordOne(state)) {
    const raise = (name: string) =>
      `Raise ${name}. It covers the whole job, including what is already spent.`;
    throw mistake(
      `${cannot}: ${formatNano(committed)} of ${formatNano(limit)} is spent, and the rest cannot cover an item.`,
      {
        code: raise('limits.usd'),
        cli: raise('--max-usd'),
      },
    );
  }
  // Of two that race, Temporal lets only one have this id.
  if (!(await store.startJob(nextWorkflowId, taskQueue, { agent: report.agent, state: stored(state) })))
    throw new UsageError(`${cannot}: someone else has just resumed it.`);
}

/** How an item goes on with a new loan. Undefined if it would only stop again on a limit of its own. */
export async function itemResumption(
  store: Store,
  view: RunView,
  { limits, message, pool, outageMs, resumedBy: by }: JobPlan,
  loopfuseJob: JobItem['loopfuseJob'],
): Promise<{ workflowId: string; input: JobItem | Carried; task: string } | undefined> {
  if (view.report.status === 'answered') return undefined;
  const next = await resumption(store, view, { limits, message, pool, outageMs, by }).catch((error) => {
    if (!(error instanceof UsageError)) throw error;
  });
  if (!next) return undefined;
  const { id, upTo } = loopfuseJob;
  const input = isCarried(next)
    ? { ...next, state: movedToJob(next.state, { id, upTo }) }
    : { ...next, loopfuseJob };
  return { workflowId: view.nextWorkflowId, input, task: (view.description.memo as Memo).task ?? '' };
}

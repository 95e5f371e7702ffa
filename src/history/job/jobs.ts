// A job as its history tells it. Reading one needs no worker.
import pLimit from 'p-limit';
import { isJob, resumesOf, runOf, workflowIdOf } from '../../core/ids';
import { countsIn } from '../../core/job/ending';
import { asked } from '../../core/job/lending';
import { cutEnd, type ItemEnd } from '../../core/job/loan';
import { jobReport, withValue, type JobMemo, type JobReport } from '../../core/job/report';
import { restored, type JobInput, type JobState, type Trouble } from '../../core/job/state';
import { grantRecovered, itemDropped, itemEnded, itemStarted } from '../../core/job/transitions';
import type { Execution } from '../../core/run/input';
import type { OutputOf } from '../../core/run/protocol';
import { failed, waiting, type Ending } from '../../core/run/report';
import { withFact } from '../../core/run/upgrade';
import type { JournalEvent } from '../journal/events';
import { newestOfAnyKind } from '../journal/executions';
import { Journal } from '../journal/journal';
import { readExecution, type RunView } from '../run/runs';
import type { Described, Store } from '../store';

export interface JobView {
  description: Described;
  /** The last execution whose books are true. */
  journal: Journal;
  report: JobReport;
  /** For an open job, as it was when this execution began. */
  state: JobState;
  /** The first few items that did not answer. */
  unanswered: Trouble[];
  nextWorkflowId: string;
  noWorker: boolean;
}

const AT_ONCE = 20;

/** Undefined if the id is that of a run. */
export async function findJob(store: Store, id: string): Promise<JobView | undefined> {
  const description = await newestOfAnyKind(store, id);
  return isJob(description) ? readJob(store, description) : undefined;
}

export async function readRunOrJob(
  store: Store,
  id: string,
  want = { text: true },
): Promise<RunView | JobView> {
  const description = await newestOfAnyKind(store, id);
  return isJob(description) ? readJob(store, description) : readExecution(store, description, want);
}

export const isJobView = (view: RunView | JobView): view is JobView => isJob(view.description);

export async function readJob(store: Store, description: Described): Promise<JobView> {
  const id = runOf(description.workflowId);
  const { journal, input, wasReset } = await unrewound(store, description);
  const view = {
    description,
    journal,
    nextWorkflowId: workflowIdOf(id, resumesOf(description.workflowId) + 1),
  };
  const now = store.clock.now();

  if (description.status === 'RUNNING' && !wasReset) {
    const state = restored(input.state);
    const { job: noted = jobReport(id, state, now), unanswered = [] } = description.memo as JobMemo;
    // The memo of an earlier release has only the counts.
    const job = { ...noted, items: withValue(noted.items, noted.spend) };
    const idle = await description.missingWorker(job.agent);
    const report: JobReport = idle
      ? { ...job, ...waiting({ code: 'no-worker', text: idle }) }
      : withFact(job);
    return { ...view, state, report, unanswered, noWorker: Boolean(idle) };
  }
  const end = await recordedEnd(journal);
  const state = end ? restored(end.state) : await recovered(store, journal, restored(input.state));
  const ending = end?.ending ?? abruptEnding(description, state, wasReset);
  const report = jobReport(id, state, now, ending);
  return { ...view, state, report, unanswered: state.round.troubles, noWorker: false };
}

export async function startOf(journal: Journal) {
  const start = await journal.start();
  return { ...start, input: start.input as unknown as JobInput };
}

/** A reset lends nothing, so the execution that it replaced has the true books. */
async function unrewound(store: Store, { workflowId, runId }: Execution) {
  let journal = new Journal(store, { workflowId, runId });
  let start = await startOf(journal);
  let wasReset = false;
  for (;;) {
    const { originalId = journal.execution.runId, previousId, input } = start;
    const replaced =
      originalId !== journal.execution.runId ? originalId : previousId !== input.from?.runId && previousId;
    const next = replaced || (wasReset && (await journal.end())?.nextId);
    if (!next) return { journal, input, wasReset };
    wasReset = true;
    journal = new Journal(store, { workflowId, runId: next });
    start = await startOf(journal);
  }
}

async function recordedEnd(journal: Journal) {
  const activity = await journal.last();
  return activity?.kind === 'jobEnded' ? activity.input() : undefined;
}

/** The state of a job that did not close itself: every loan that it may have made, settled by the items' own histories. */
async function recovered(store: Store, journal: Journal, first: JobState): Promise<JobState> {
  let state = first;
  for await (const event of journal.forwards()) {
    const ask = event.kind === 'itemAsked' && (await event.ask());
    if (ask) state = asked(state, ask);
    // Retention may have deleted these items since.
    state = (await endsIn(event)).reduce(itemEnded, state);
    if (event.kind === 'itemsDispatched') state = (await event.input()).grants.reduce(grantRecovered, state);
    if (event.kind !== 'finished' || event.activity.kind !== 'itemsDispatched') continue;
    const { starts } = await event.activity.input();
    for (const [nth, item] of ((await event.activity.output()) ?? []).entries()) {
      state = itemStarted(state, item, starts[nth]!.share);
      if ('report' in item) state = itemEnded(state, item);
    }
  }
  const workflowIds = state.open.map(({ workflowId }) => workflowId);
  const { ended, missing } = await lookUpItems(store, workflowIds);
  return missing.reduce(itemDropped, ended.reduce(itemEnded, state));
}

export async function endsIn(event: JournalEvent): Promise<ItemEnd[]> {
  if (event.kind === 'itemEnded') return [(await event.end()) ?? []].flat();
  if (event.kind !== 'finished' || event.activity.kind !== 'itemsLookedUp') return [];
  return (await event.activity.output())?.ended ?? [];
}

function abruptEnding({ status }: Described, state: JobState, wasReset: boolean): Ending {
  const as = wasReset ? 'reset' : status.toLowerCase();
  const fact = {
    code: 'job-closed',
    as,
    hasOpenItems: state.open.length > 0,
    counts: countsIn(state),
  } as const;
  return failed(as === 'reset' || as === 'terminated' ? as : 'unknown', fact);
}

/** Finds which of these executions of items have closed, and which never began. */
export async function lookUpItems(store: Store, workflowIds: string[]): Promise<OutputOf<'lookUpItems'>> {
  const found: OutputOf<'lookUpItems'> = { ended: [], missing: [] };
  await eachAtOnce(workflowIds, async (workflowId) => {
    const description = await store.describe(workflowId);
    if (!description) found.missing.push(workflowId);
    if (!description || description.status === 'RUNNING') return;
    found.ended.push(cutEnd(workflowId, (await readExecution(store, description, { text: false })).report));
  });
  return found;
}

export async function eachAtOnce<T>(all: T[], work: (one: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(AT_ONCE);
  await Promise.all(all.map((one) => limit(() => work(one))));
}

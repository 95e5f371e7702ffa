// The reports of a job's items. Most are in the job's own history, where one read gives many.
import { resumesOf, runOf, workflowIdOf } from '../../core/ids';
import { itemRunId, type ItemId } from '../../core/job/items';
import { cutEnd, type ItemEnd } from '../../core/job/loan';
import { markAt } from '../../core/job/marks';
import { unstartedReport } from '../../core/job/report';
import type { JobInput } from '../../core/job/state';
import type { Execution } from '../../core/run/input';
import { isOpen, said, type Report, type Standing } from '../../core/run/report';
import { blankReport } from '../../core/run/state';
import { sizeOf } from '../../core/text';
import { findNewest, unlessGone } from '../journal/executions';
import { Journal } from '../journal/journal';
import { readExecution } from '../run/runs';
import type { Store } from '../store';
import { readPage } from './items';
import { eachAtOnce, endsIn, startOf, type JobView } from './jobs';

export interface ItemResult {
  /** As it was given. The id of the item's run is in its report. */
  id: ItemId;
  report: Report;
}

/** Past this, answers are not held in memory, and each is read from its own run. */
const MOST_HELD_BYTES = 100 * 1024 * 1024;

/** One for each item, in the order in which they were given. */
export async function* jobResults(store: Store, view: JobView): AsyncGenerator<ItemResult> {
  const { report: job, state } = view;
  const ends = await latestEnds(store, view);
  const open = new Set(state.open.map(({ at }) => at));
  // An open job's marks are behind it, by at most what one execution starts.
  const reached = isOpen(job) ? Math.max(state.round.next, job.items.total - job.items.notStarted) : 0;

  async function reportOf(id: string, at: number): Promise<Report> {
    const [end, mark] = [ends.get(id), markAt(state.marks, at)];
    const isLatest =
      end?.report.status === 'answered' || (end?.report.status === mark && !open.has(at) && !isOpen(job));
    if (end && isLatest && !end.isCut) return end.report;
    if (mark === 'notStarted' && !open.has(at) && at >= reached) return unstartedReport(id, job);
    const description = await findNewest(store, id);
    if (description) return (await readExecution(store, description)).report;
    if (mark === 'notStarted') return unstartedReport(id, job);
    return blankReport(id, job.agent, { status: mark, ...said({ code: 'item-deleted' }) } as Standing);
  }

  let first = 0;
  for (const page of state.plan.items.pages.keys()) {
    const items = await readPage(store, job.id, state.plan.items, page);
    const results: ItemResult[] = [];
    await eachAtOnce([...items.entries()], async ([nth, { id }]) => {
      results[nth] = { id, report: await reportOf(itemRunId(job.id, id), first + nth) };
    });
    yield* results;
    first += items.length;
  }
}

/** By the id of each item's run. */
async function latestEnds(store: Store, view: JobView): Promise<Map<string, ItemEnd>> {
  const ends = new Map<string, ItemEnd>();
  let bytes = 0;
  for await (const end of itemEnds(store, view)) {
    const known = ends.get(end.report.id);
    const isOlder = known && resumesOf(end.workflowId) < resumesOf(known.workflowId);
    if (isOlder || (end.isCut && end.workflowId === known?.workflowId)) continue;
    bytes += sizeOf(end);
    ends.set(end.report.id, bytes > MOST_HELD_BYTES ? cutEnd(end.workflowId, end.report) : end);
  }
  return ends;
}

/** In the order in which the job heard of them, and some twice. With `follow`, it goes on until the job closes. */
export async function* itemEnds(store: Store, view: JobView, follow?: boolean): AsyncGenerator<ItemEnd> {
  const executions = await executionsOf(store, view);
  for (const execution of executions)
    for await (const event of new Journal(store, execution).forwards({ follow })) {
      if (event.kind === 'ended' && event.nextId && execution === executions.at(-1))
        executions.push({ ...execution, runId: event.nextId });
      yield* await endsIn(event);
    }
}

/** Every execution of the job that Temporal still has, oldest first. */
async function executionsOf(store: Store, { journal }: JobView): Promise<Execution[]> {
  const chain: Execution[] = [];
  for (let execution: Execution | undefined = journal.execution; execution;) {
    const { workflowId }: Execution = execution;
    const start: { input: JobInput } | undefined = await startOf(new Journal(store, execution)).catch(
      unlessGone(store),
    );
    if (!start) break;
    chain.unshift(execution);
    const resumes = resumesOf(workflowId);
    execution =
      start.input.from ??
      (resumes > 0 ? await store.describe(workflowIdOf(runOf(workflowId), resumes - 1)) : undefined);
  }
  return chain;
}

import type { Agent } from '../../agent/define';
import type { Untyped } from '../../agent/hooks';
import { checkOptions } from '../../agent/slips';
import { sleep } from '../../clock';
import { UsageError } from '../../core/errors';
import { isJob } from '../../core/ids';
import type { JobMemo, JobReport } from '../../core/job/report';
import { requestIn } from '../../core/people/decisions';
import { isOpen, type Ended, type Report } from '../../core/run/report';
import type { Content } from '../../core/transcript/content';
import { eachAtOnce, readJob, type JobView } from '../../history/job/jobs';
import { jobResults } from '../../history/job/results';
import { newestOfAnyKind } from '../../history/journal/executions';
import { readRun } from '../../history/run/runs';
import type { Described, Store } from '../../history/store';
import { itemsOf, type Row } from './rows';
import { checkJob, JOB_OPTIONS, startJob, type JobOptions } from './start';

export interface JobWaitOptions {
  /** Ends the wait, not the job. */
  signal?: AbortSignal;
  /** Called when the job starts to wait for a worker, or one of its items for a person. */
  onWaiting?: (report: Report) => void;
  /** Called with the job's report, about once a second while that changes. */
  onProgress?: (report: JobReport) => void;
}

const LOOK_EVERY_MS = 1000;
/** Finding the items that wait takes a search, so it is done at every so many looks. */
const LOOKS_A_SEARCH = 3;

export async function waitForJob(store: Store, id: string, options: JobWaitOptions = {}): Promise<JobView> {
  const done = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, done.signal]) : done.signal;
  if (options.onProgress || options.onWaiting) void watch(store, id, options, signal);
  try {
    for (;;) {
      await store.closed((await newestOfAnyKind(store, id)).workflowId, signal);
      signal.throwIfAborted();
      const view = await readJob(store, await newestOfAnyKind(store, id));
      // It is open again if someone has resumed it meanwhile.
      if (!isOpen(view.report)) return view;
    }
  } finally {
    done.abort();
  }
}

async function watch(
  store: Store,
  id: string,
  { onProgress, onWaiting }: JobWaitOptions,
  signal: AbortSignal,
) {
  let shown: string | undefined;
  let told = new Set<string>();
  for (let looks = 1; await sleep(store.clock, LOOK_EVERY_MS, signal); looks++) {
    // A failed look is no reason to give up the wait.
    const description = await newestOfAnyKind(store, id).catch(() => undefined);
    const { job, updatedAt } = (description?.memo ?? {}) as JobMemo;
    if (job && isOpen(job) && updatedAt !== shown && !signal.aborted) onProgress?.(job);
    shown = updatedAt;
    if (!onWaiting || !description || !isJob(description) || looks % LOOKS_A_SEARCH !== 0) continue;
    const waiting = await waitsOf(store, id, description).catch(() => undefined);
    if (!waiting || signal.aborted) continue;
    const about = (report: Report) => JSON.stringify([report.id, requestIn(report) ?? report.message]);
    for (const report of waiting) if (!told.has(about(report))) onWaiting(report);
    told = new Set(waiting.map(about));
  }
}

async function waitsOf(store: Store, id: string, description: Described): Promise<Report[]> {
  const isIdle = await description.missingWorker(String(description.memo.agent));
  if (isIdle)
    return [(await readJob(store, description)).report].filter(({ status }) => status === 'waiting');
  return (await waitingItems(store, id)).forPerson;
}

/** The items that wait for a person, and why one other waits, if any does. */
export async function waitingItems(
  store: Store,
  job: string,
): Promise<{ forPerson: Report[]; other?: string }> {
  const ids: string[] = [];
  let other;
  for await (const indexed of store.search({ idPrefix: `${job}/`, statuses: ['RUNNING'] })) {
    const memo = await indexed.memo();
    if (memo?.pendingApprovals?.length || memo?.pendingCalls?.length) ids.push(indexed.workflowId);
    else if (memo?.status === 'waiting') other = memo.message;
  }
  const forPerson: Report[] = [];
  await eachAtOnce(ids, async (id) => {
    const { report, state } = await readRun(store, id, { text: false });
    // An item speaks for its subagents.
    if (requestIn(report) && !state?.parentWorkflow) forPerson.push(report);
  });
  return { forPerson, other };
}

export interface MapItem<Vars = Untyped> {
  /** Default: its place among the items, from 1. */
  id?: string | number;
  task: Content;
  vars?: Vars;
}

export interface MapOptions extends JobOptions, JobWaitOptions {}

export interface MapResult<Output = unknown> {
  /** Of the whole job. It is `answered` only if every item is. */
  report: JobReport;
  /** In the order in which they were given. */
  items: { id: string | number; report: Ended<Output> }[];
}

function* rowsOf(items: Iterable<unknown>): Generator<Row> {
  if (typeof items === 'string' || typeof items?.[Symbol.iterator] !== 'function')
    throw new UsageError('Cannot use those items: give a list, such as [{ id: "a", task: "..." }].');
  let at = 0;
  for (const value of items) yield { where: `items[${at++}]`, value };
}

export async function mapItems(
  store: Store,
  agent: string | Agent,
  given: Iterable<MapItem>,
  options: MapOptions,
): Promise<MapResult> {
  checkOptions(options ?? {}, [...JOB_OPTIONS, 'signal', 'onWaiting', 'onProgress'], 'Cannot start the job');
  const job = await checkJob(agent, await itemsOf(rowsOf(given), 'those items'), options ?? {});
  await startJob(store, job);
  const view = await waitForJob(store, job.id, options);
  const items = [];
  for await (const result of jobResults(store, view)) items.push(result);
  return { report: view.report, items };
}

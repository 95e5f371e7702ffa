import type { Agent } from '../../agent/define';
import type { Untyped } from '../../agent/hooks';
import { checkOptions } from '../../agent/slips';
import { UsageError } from '../../core/errors';
import type { JobReport } from '../../core/job/report';
import type { Ended } from '../../core/run/report';
import type { Content } from '../../core/transcript/content';
import { jobResults } from '../../history/job/results';
import type { Store } from '../../history/store';
import { itemsOf, type Row } from './rows';
import { checkJob, JOB_OPTIONS, startJob, type JobOptions } from './start';
import { waitForJob, type JobWaitOptions } from './wait';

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
  const job = await checkJob(agent, itemsOf(rowsOf(given), 'those items'), options ?? {});
  await startJob(store, job);
  const view = await waitForJob(store, job.id, options);
  const items = [];
  for await (const result of jobResults(store, view)) items.push(result);
  return { report: view.report, items };
}

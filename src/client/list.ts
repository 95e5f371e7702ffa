import { z } from 'zod';
import { UsageError } from '../core/errors';
import { STOP_REASONS } from '../core/guard/diagnosis';
import { privateQueue } from '../core/ids';
import { isRecord } from '../core/json';
import { taskLine, type Memo } from '../core/run/display';
import type { RunInput } from '../core/run/input';
import { hasLabels, labelsIn, labelsProblem, type Labels } from '../core/run/labels';
import { FAILURE_REASONS, isOpen, STATUSES, type Report, type Status } from '../core/run/report';
import { varsHash } from '../core/run/vars';
import { formatDuration } from '../core/text';
import { isJobView, readRunOrJob, type JobView } from '../history/job/jobs';
import { poolNow, readRun, varsHashOf, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { candidates, updatedAt, type Reach } from './candidates';
import { isWithin, periodOf, type Moment } from './period';

export interface ListOptions {
  status?: Status;
  agent?: string;
  reason?: string;
  /** Only runs that are on this pool now, or ended on it. */
  pool?: string;
  /** Only the subagents of this run, at any depth, or the items of this job. */
  parent?: string;
  /** Only the forks of this run. */
  forkOf?: string;
  /** Only runs that have all of these, subagents and items included. */
  labels?: Labels;
  /** Only runs whose `updatedAt` is at or after this. */
  since?: Moment;
  /** Only runs whose `updatedAt` is before this. A day with no time counts whole. */
  until?: Moment;
  /** Only open runs that are warned, retrying, long silent or without a worker. */
  stuck?: boolean;
  /** Default 30. */
  limit?: number;
  /** Hears of each run that is left out because it was written through another payload codec. */
  onUnreadable?: (id: string) => void;
}

export interface ListedRun extends Omit<Report, 'text'> {
  labels: Labels;
  /** The start of its task, or of a conversation's first message, in one line. */
  title: string;
  startedAt: string;
  /** When it ended or, while it is open, last did something. */
  updatedAt: string;
  /** Why the run may need a person, if it may. */
  stuck?: string;
}

const someText = z.string('text').regex(/\S/, 'text that is not empty');
const oneOf = (values: readonly string[]) => z.enum(values, `one of ${values.join(', ')}`);

/** Each one's error says what it must be. Labels and times have checks of their own. */
const OPTIONS: Record<keyof ListOptions, z.ZodType> = {
  status: oneOf(STATUSES),
  agent: someText,
  reason: oneOf([...new Set([...STOP_REASONS, ...FAILURE_REASONS])]),
  pool: someText,
  parent: someText,
  forkOf: someText,
  labels: z.unknown(),
  since: z.unknown(),
  until: z.unknown(),
  stuck: z.boolean('true or false'),
  limit: z.custom(
    (limit) => limit === Infinity || z.int().min(1).safeParse(limit).success,
    'a whole number from 1',
  ),
  onUnreadable: z.custom((listener) => typeof listener === 'function', 'a function'),
};

/** A filter that was ignored would list runs that the caller may then cancel or resume. */
export function checkFilters(given: unknown): void {
  const refuse = (problem: string) => new UsageError(`Cannot list runs: ${problem}.`);
  if (!isRecord(given)) throw refuse('give the filters as an object, such as { status: "failed" }');
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(OPTIONS, key))
      throw refuse(`there is no filter "${key}". The options are ${Object.keys(OPTIONS).join(', ')}`);
    const { error } = OPTIONS[key as keyof ListOptions].optional().safeParse(value);
    if (error) throw refuse(`${key} must be ${error.issues[0]!.message}`);
  }
  const problem = given.labels !== undefined && labelsProblem(given.labels);
  if (problem) throw refuse(problem);
}

/** How many executions a filter may look through, which keeps a list quick when little matches. */
const MOST_SCANNED = 5000;
const AT_ONCE = 10;
export const SILENT_MS = 5 * 60_000;

/**
 * Open runs first, then idle conversations, then the newest that have ended; or, with labels or a period, the latest to
 * change first. Temporal's index finds candidates, and each one's history has the last word. A job stands for its
 * items, except where the filter asks for labels, or who needs a person.
 */
export async function listRuns(store: Store, options: ListOptions = {}): Promise<ListedRun[]> {
  checkFilters(options);
  const { parent, stuck, status, labels, since, until } = options;
  const withItems = Boolean(parent ?? labels ?? stuck) || status === 'waiting';
  const byDate = Boolean(labels ?? since ?? until);
  const reach = { mostScanned: byDate ? Infinity : MOST_SCANNED, withItems, byDate };
  const runs = await findRuns(store, options, reach, (run) => run);
  // The index lags, so its order is only nearly right.
  return byDate ? runs.sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt)) : runs;
}

/** As `listRuns`, but gives what `pick` makes of each run. One that it makes nothing of does not count. */
export async function findRuns<Found>(
  store: Store,
  options: ListOptions,
  reach: Reach,
  pick: (run: ListedRun, view: RunView | JobView) => Found | undefined,
): Promise<Found[]> {
  const { limit = 30, status, agent, reason, pool, stuck } = options;
  const period = periodOf(options, store.clock.now(), 'Cannot list runs');
  const labels = labelsIn(options);
  const found: Found[] = [];
  let batch: string[] = [];
  const confirm = async () => {
    for (const view of await Promise.all(batch.map((id) => readRunOrJob(store, id, { text: false })))) {
      const run = listed(view, store.clock.now());
      const fits =
        (!status || run.status === status) &&
        (!agent || run.agent === agent) &&
        (!reason || run.reason === reason) &&
        (!pool || (isJobView(view) ? run.pool : poolNow(view)) === pool) &&
        hasLabels(run.labels, labels) &&
        isWithin(Date.parse(run.updatedAt), period);
      const picked = fits && (!stuck || run.stuck) ? pick(run, view) : undefined;
      if (picked) found.push(picked);
    }
    batch = [];
  };

  for await (const id of candidates(
    store,
    { ...options, since: period.since, until: period.until, labels },
    reach,
  )) {
    batch.push(id);
    if (batch.length >= Math.min(AT_ONCE, limit - found.length)) await confirm();
    if (found.length >= limit) break;
  }
  await confirm();
  return found;
}

function listed(view: RunView | JobView, now: number): ListedRun {
  const { description } = view;
  const { text, ...report } = view.report;
  return {
    ...report,
    labels: report.labels ?? {},
    title: (description.memo as Memo).task ?? '',
    startedAt: description.startTime.toISOString(),
    updatedAt: new Date(updatedAt(description, description.memo)).toISOString(),
    stuck: isOpen(report) ? trouble(view, now) : undefined,
  };
}

function trouble({ report, description, noWorker }: RunView | JobView, now: number): string | undefined {
  const { retrying, updatedAt }: Memo = description.memo;
  const silentMs = now - Date.parse(updatedAt ?? '');
  if (noWorker) return 'no worker';
  if (retrying) return `retrying: ${retrying}`;
  if (report.lastWarning) return `warned: ${report.lastWarning}`;
  // Any other is silent because it waits, or is a job, whose items speak for themselves.
  return silentMs > SILENT_MS && report.fact.code === 'working'
    ? `silent for ${formatDuration(silentMs)}`
    : undefined;
}

/** An open run that the `run` command began with this agent, task and vars, such as one whose process has died. */
export async function openTwin(store: Store, { agent, task, vars }: RunInput): Promise<string | undefined> {
  const wanted = taskLine(task);
  for await (const indexed of store.search({ statuses: ['RUNNING'], queuePrefix: privateQueue('') })) {
    const memo = await indexed.memo();
    if (memo?.agent !== agent || memo.task !== wanted || memo.conversation) continue;
    const view = await readRun(store, indexed.workflowId, { text: false });
    if (varsHashOf(view) === varsHash(vars)) return view.report.id;
  }
  return undefined;
}

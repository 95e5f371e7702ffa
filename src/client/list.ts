import { z } from 'zod';
import { UsageError } from '../core/errors';
import { STOP_REASONS } from '../core/guard/diagnosis';
import { privateQueue, runOf } from '../core/ids';
import { isRecord } from '../core/json';
import { startOptions, type Memo } from '../core/run/display';
import { poolOf, type RunInput } from '../core/run/input';
import { FAILURE_REASONS, isOpen, STATUSES, type Report, type Status } from '../core/run/report';
import { varsHash } from '../core/run/vars';
import { formatDuration } from '../core/text';
import { isJobView, readRunOrJob, type JobView } from '../history/job/jobs';
import { readRun, varsHashOf, type RunView } from '../history/run/runs';
import type { ExecutionStatus, IndexFilter, Store } from '../history/store';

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
  /** Only open runs that are warned, retrying, long silent or without a worker. */
  stuck?: boolean;
  /** Default 30. */
  limit?: number;
  /** Hears of each run that is left out because it was written through another payload codec. */
  onUnreadable?: (id: string) => void;
}

export interface ListedRun extends Omit<Report, 'text'> {
  startedAt: string;
  /** Why the run may need a person, if it may. */
  stuck?: string;
}

const someText = z.string('text').regex(/\S/, 'text that is not empty');
const oneOf = (values: readonly string[]) => z.enum(values, `one of ${values.join(', ')}`);

/** Each one's error says what it must be. */
const OPTIONS: Record<keyof ListOptions, z.ZodType> = {
  status: oneOf(STATUSES),
  agent: someText,
  reason: oneOf([...new Set([...STOP_REASONS, ...FAILURE_REASONS])]),
  pool: someText,
  parent: someText,
  forkOf: someText,
  stuck: z.boolean('true or false'),
  limit: z.custom(
    (limit) => limit === Infinity || z.int().min(1).safeParse(limit).success,
    'a whole number from 1',
  ),
  onUnreadable: z.custom((listener) => typeof listener === 'function', 'a function'),
};

/** A filter that was ignored would list runs that the caller may then cancel or resume. */
function checkFilters(given: unknown): void {
  const refuse = (problem: string) => new UsageError(`Cannot list runs: ${problem}.`);
  if (!isRecord(given)) throw refuse('give the filters as an object, such as { status: "failed" }');
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(OPTIONS, key))
      throw refuse(`there is no filter "${key}". The options are ${Object.keys(OPTIONS).join(', ')}`);
    const { error } = OPTIONS[key as keyof ListOptions].optional().safeParse(value);
    if (error) throw refuse(`${key} must be ${error.issues[0]!.message}`);
  }
}

/** How many executions a filter may look through, which keeps a list quick when little matches. */
const MOST_SCANNED = 5000;
const AT_ONCE = 10;
/** How many of the latest jobs have their items left out. Each lengthens the query. */
const MOST_JOBS = 50;
const SILENT_MS = 5 * 60_000;
/** A run that has refreshed its memo this lately has a worker. */
const FRESH_MS = 15_000;

const IN_TEMPORAL: Record<Status, ExecutionStatus[]> = {
  running: ['RUNNING'],
  waiting: ['RUNNING'],
  answered: ['COMPLETED', 'RUNNING'],
  stopped: ['FAILED', 'RUNNING'],
  failed: ['FAILED', 'TERMINATED', 'TIMED_OUT', 'RUNNING'],
  cancelled: ['CANCELLED'],
};

const ALL_BUT_ROLLOVERS = [...new Set(Object.values(IN_TEMPORAL).flat())];

/**
 * Open runs first, then idle conversations, then the newest that have ended. Temporal's index finds candidates, and
 * each one's history has the last word. A job stands for its items, except where the filter asks who needs a person.
 */
export async function listRuns(store: Store, options: ListOptions = {}): Promise<ListedRun[]> {
  checkFilters(options);
  const withItems = Boolean(options.parent ?? options.stuck) || options.status === 'waiting';
  return findRuns(store, options, { mostScanned: MOST_SCANNED, withItems }, (run) => run);
}

interface Reach {
  mostScanned: number;
  withItems?: boolean;
}

async function itemPrefixes(store: Store): Promise<string[]> {
  const prefixes = new Set<string>();
  const statuses = ALL_BUT_ROLLOVERS;
  for await (const { workflowId } of store.search({ onlyJobs: true, statuses }))
    if (prefixes.add(`${runOf(workflowId)}/`).size >= MOST_JOBS) break;
  return [...prefixes];
}

/** As `listRuns`, but gives what `pick` makes of each run. One that it makes nothing of does not count. */
export async function findRuns<Found>(
  store: Store,
  options: ListOptions,
  reach: Reach,
  pick: (run: ListedRun, view: RunView | JobView) => Found | undefined,
): Promise<Found[]> {
  const { limit = 30, status, agent, reason, pool, stuck } = options;
  const found: Found[] = [];
  let batch: string[] = [];
  const confirm = async () => {
    for (const view of await Promise.all(batch.map((id) => readRunOrJob(store, id, { text: false })))) {
      const run = listed(view, store.clock.now());
      const fits =
        (!status || run.status === status) &&
        (!agent || run.agent === agent) &&
        (!reason || run.reason === reason) &&
        (!pool || (isJobView(view) ? run.pool : poolOf(view.input)) === pool);
      const picked = fits && (!stuck || run.stuck) ? pick(run, view) : undefined;
      if (picked) found.push(picked);
    }
    batch = [];
  };

  for await (const id of candidates(store, options, reach)) {
    batch.push(id);
    if (batch.length >= Math.min(AT_ONCE, limit - found.length)) await confirm();
    if (found.length >= limit) break;
  }
  await confirm();
  return found;
}

/** Temporal counts an idle conversation as open, so those are held back, or they would crowd out the runs at work. */
async function* candidates(
  store: Store,
  options: ListOptions,
  { mostScanned, withItems }: Reach,
): AsyncGenerator<string> {
  const notIdPrefixes = withItems ? [] : await itemPrefixes(store);
  const seen = new Set<string>();
  const idle: string[] = [];
  const maybeWoken: string[] = [];
  for await (const indexed of store.search({ ...filterFor(options), notIdPrefixes })) {
    if (seen.size >= mostScanned) break;
    const id = runOf(indexed.workflowId);
    if (seen.has(id)) continue;
    seen.add(id);
    const memo = await indexed.memo();
    if (!memo) options.onUnreadable?.(id);
    if (!memo || !mayFit(indexed.failed, memo, options, store.clock.now())) continue;
    if (indexed.open && !mayHaveEnded(memo, options)) continue;
    if (indexed.open && isIdle(memo) && (!options.status || isOpen({ status: options.status }))) {
      if (options.status) maybeWoken.push(indexed.workflowId);
      else idle.push(id);
      continue;
    }
    if (memo.status && !isOpen({ status: memo.status })) yield* idle.splice(0);
    yield id;
  }
  yield* idle;
  yield* woken(store, maybeWoken);
}

/** Of conversations that were idle, those that have had a message since. Asking is far cheaper than reading each. */
async function* woken(store: Store, workflowIds: string[]): AsyncGenerator<string> {
  for (let at = 0; at < workflowIds.length; at += AT_ONCE) {
    const some = await Promise.all(workflowIds.slice(at, at + AT_ONCE).map((id) => store.describe(id)));
    for (const each of some) if (each && (each.hasNews || !isIdle(each.memo))) yield runOf(each.workflowId);
  }
}

const isIdle = ({ conversation, status = 'running' }: Memo) =>
  conversation && status !== 'cancelled' && !isOpen({ status });

/** Of open workflows, only a conversation can have stopped or failed, and its memo says so. */
function mayHaveEnded(memo: Memo, { status, reason }: ListOptions): boolean {
  if (status !== 'stopped' && status !== 'failed' && !reason) return true;
  return (
    Boolean(isIdle(memo)) &&
    memo.status === (status ?? memo.status) &&
    memo.reason === (reason ?? memo.reason)
  );
}

function filterFor({ status, agent, reason, stuck, parent, forkOf }: ListOptions): IndexFilter {
  const only = stuck ? 'running' : (status ?? (reason ? 'failed' : undefined));
  const statuses = only ? IN_TEMPORAL[only] : ALL_BUT_ROLLOVERS;
  return {
    statuses,
    agent,
    reason,
    idPrefix: parent && `${runOf(parent)}/`,
    forkOf: forkOf && runOf(forkOf),
  };
}

/** False only when the memo rules the run out. */
function mayFit(
  failed: boolean,
  memo: Memo,
  { status, agent, reason, pool, stuck }: ListOptions,
  now: number,
): boolean {
  // This may be a refused duplicate, whose memo says nothing of the run that has its id.
  if (memo.turns === 0 && (memo.reason === 'validation' || memo.status === 'cancelled')) return true;
  const ended = failed && memo.reason;
  const quiet = !(now - Date.parse(memo.updatedAt ?? '') < FRESH_MS);
  if (agent && memo.agent && memo.agent !== agent) return false;
  if (pool && memo.pool && memo.pool !== pool) return false;
  if (ended && ((status && memo.status !== status) || (reason && memo.reason !== reason))) return false;
  // Only a worker changes the memo, so it says nothing of a message that none has taken yet.
  if (isIdle(memo) && status && isOpen({ status })) return true;
  if (status === 'answered' && memo.status && isOpen({ status: memo.status })) return false;
  if (status === 'waiting' && memo.status !== 'waiting' && !quiet) return false;
  return !stuck || quiet || Boolean(memo.lastWarning ?? memo.retrying);
}

function listed(view: RunView | JobView, now: number): ListedRun {
  const { text, ...report } = view.report;
  return {
    ...report,
    startedAt: view.description.startTime.toISOString(),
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
  const wanted = startOptions(agent, task).memo;
  for await (const indexed of store.search({ statuses: ['RUNNING'], queuePrefix: privateQueue('') })) {
    const memo = await indexed.memo();
    if (memo?.agent !== agent || memo.task !== wanted.task || memo.conversation) continue;
    const view = await readRun(store, indexed.workflowId, { text: false });
    if (varsHashOf(view) === varsHash(vars)) return view.report.id;
  }
  return undefined;
}

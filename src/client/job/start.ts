import { z } from 'zod';
import { varsProblems, type Origin } from '../../agent/cell-vars';
import type { Agent } from '../../agent/define';
import { checkLabels } from '../../agent/labels';
import * as options from '../../agent/options';
import { checkPassedAgent } from '../../agent/slips';
import { mistake, UsageError } from '../../core/errors';
import { agentQueue, isJob } from '../../core/ids';
import { itemRunId, problemsText } from '../../core/job/items';
import { newJob, stored, type JobPlan } from '../../core/job/state';
import { withoutUndefined } from '../../core/json';
import type { Duration, Limits } from '../../core/run/input';
import type { Labels } from '../../core/run/labels';
import { isOpen } from '../../core/run/report';
import { writeFiles } from '../../history/files/files';
import { paged, writePages } from '../../history/job/items';
import { readJob } from '../../history/job/jobs';
import { findNewest } from '../../history/journal/executions';
import type { Store } from '../../history/store';
import { showPool } from '../pools';
import { checkId } from '../start';
import type { GivenItem } from './rows';

export interface JobOptions {
  /** The same id with the same agent and items attaches to that job, so it is never billed twice. */
  id: string;
  /** `usd` is the most that all items together may be billed. The other limits are for each item. */
  limits: Limits & { usd: number };
  /** The most that one item may be billed. Default: its agent's limit. */
  itemUsd?: number;
  /** How many items run at once, as far as the money covers them. Default 10, or 1,000 with `batch`. */
  concurrency?: number;
  /** Sends the model calls through Message Batches, at half the price. A turn may then take up to a day. */
  batch?: boolean;
  /** A shared budget, made with `setPool`, that must also cover each item. */
  pool?: string;
  /** Short text to find the job and its items by. It is not encrypted. */
  labels?: Labels;
  /** How long an item waits for a provider that is down. Default: its agent's `timeouts.outage`, or else 6 hours. */
  outage?: Duration | false;
  /** For an agent that your own Temporal worker serves. Default `loopfuse.<agent>`. */
  taskQueue?: string;
}

export const JOB_OPTIONS = [
  'id',
  'limits',
  'itemUsd',
  'concurrency',
  'batch',
  'pool',
  'labels',
  'outage',
  'taskQueue',
];

const CONCURRENCY = { plain: 10, batch: 1000, most: 1000 };
/** The ids of its items, and of their subagents, begin with it. */
const LONGEST_ID_BYTES = 120;

const settings = z.object({
  limits: z.looseObject({ usd: options.usd.optional() }).optional(),
  itemUsd: options.usd.optional(),
  concurrency: options.count(1, CONCURRENCY.most).optional(),
  batch: z.boolean().optional(),
  pool: options.name.optional(),
  outage: options.outage.optional(),
});

/** What the options of a start or a resume set of a job's plan. */
export function planOf(
  given: Omit<Partial<JobOptions>, 'limits'> & { limits?: Limits },
  subject: string,
): Partial<JobPlan> {
  options.parse(options.limits, given.limits ?? {}, `${subject}, limits`);
  const { limits, concurrency, batch, pool, outage } = options.parse(settings, given, subject);
  const forEach = withoutUndefined({ ...given.limits, usd: given.itemUsd });
  return withoutUndefined({
    limit: limits?.usd,
    limits: forEach,
    concurrency,
    batch,
    pool,
    labels: checkLabels(given.labels, subject),
    outageMs: outage,
  });
}

export interface CheckedJob {
  id: string;
  taskQueue: string;
  plan: JobPlan;
  pages: Buffer[];
  items: GivenItem[];
}

/** Refuses all that can be refused without Temporal. */
export async function checkJob(
  agent: string | Agent,
  items: GivenItem[],
  given: JobOptions,
  origin: Origin = {},
): Promise<CheckedJob> {
  const {
    name,
    limits: agentLimits,
    vars: schema,
  }: Partial<Agent> = typeof agent === 'string' ? { name: agent } : agent;
  const subject = `Cannot run "${name}"`;
  const agentName = options.parse(options.name, name, 'Cannot use that agent name');
  if (typeof agent !== 'string') checkPassedAgent(agent, subject);
  const { id, taskQueue = agentQueue(agentName) } = given;
  if (typeof id !== 'string')
    throw new UsageError(`${subject}: a job needs an id, by which it is found again.`);
  checkId(id);
  if (Buffer.byteLength(id) > LONGEST_ID_BYTES)
    throw new UsageError(`Cannot use that id: a job's may take ${LONGEST_ID_BYTES} bytes.`);
  const { limit, ...rest } = planOf(given, subject);
  if (limit === undefined)
    throw new UsageError(`${subject}: a job needs limits.usd, the most that it may be billed.`);

  const problems = schema ? await varsProblems(schema, items, origin) : [];
  if (problems.length > 0) throw new UsageError(problemsText(`Some vars do not fit "${name}"`, problems));
  const { ref, pages } = paged(items.map(({ files, ...item }) => item));
  const concurrency = CONCURRENCY[rest.batch ? 'batch' : 'plain'];
  return {
    id,
    taskQueue,
    pages,
    items,
    plan: { agent: agentName, agentLimits, items: { ...ref, ...origin }, limit, concurrency, ...rest },
  };
}

/** Starts the job, or attaches to the one that has this id, agent and items. True if it started one. */
export async function startJob(store: Store, job: CheckedJob): Promise<boolean> {
  const { id, taskQueue, plan, pages } = job;
  if (plan.pool !== undefined) await showPool(store, plan.pool);
  const workflowId = await freeWorkflowId(store, job);
  if (workflowId === undefined) return false;
  // The job starts only once all of its items are stored, so a client that dies here has only to try again.
  await writePages(store, id, plan.items, pages);
  for (const item of job.items) if (item.files) await writeFiles(store, itemRunId(id, item.id), item.files);
  const state = stored(newJob(plan, store.clock.now()));
  return (await store.startJob(workflowId, taskQueue, { agent: plan.agent, state })) || startJob(store, job);
}

/** Undefined if this very job exists. */
async function freeWorkflowId(store: Store, { id, plan }: CheckedJob): Promise<string | undefined> {
  const found = await findNewest(store, id);
  if (!found) {
    for await (const { workflowId } of store.search({ idPrefix: `${id}/` }))
      throw new UsageError(
        `The items of "${id}" would get ids like that of the run "${workflowId}": choose another id.`,
      );
    return id;
  }
  if (!isJob(found)) throw new UsageError(`The id "${id}" belongs to a run: choose another id.`);
  const { state, report, nextWorkflowId } = await readJob(store, found);
  // One that its worker refused has done nothing, so its id is free for the mended file.
  if (!isOpen(report) && report.reason === 'validation' && report.items.notStarted === report.items.total)
    return nextWorkflowId;
  if (state.plan.agent !== plan.agent)
    throw new UsageError(
      `The id "${id}" belongs to a job with agent "${state.plan.agent}": choose another id.`,
    );
  if (state.plan.items.sha256 === plan.items.sha256) return undefined;
  throw mistake(`The id "${id}" belongs to a job with different`, {
    code: 'items: pass the same ones to attach to it, or choose another id.',
    cli: 'items than this file has: give the same file to attach to it, or choose another --id.',
  });
}

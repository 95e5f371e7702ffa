// What a person can do from the console. Each names one run, and takes nothing that could reach beyond it.
import { z } from 'zod';
import type { DecidedCall } from '../client/decide';
import type { Report } from '../core/run/report';
import { isJobView, type JobView } from '../history/job/jobs';
import { parentOf, readRun, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { Declined, type Visit } from './access';

const on = <Name extends string, Shape extends z.ZodRawShape>(action: Name, shape: Shape) =>
  z.strictObject({ action: z.literal(action), id: z.string(), ...shape });

/** `expiresAt` tells the request that the person saw from a later one with the same name. */
const request = { call: z.string(), expiresAt: z.string().optional() };
const message = z.string().optional();
const limits = z
  .strictObject({ usd: z.number(), turns: z.number(), tokens: z.number(), time: z.number() })
  .partial()
  .optional();

const actions = z.discriminatedUnion('action', [
  on('approve', { ...request, input: z.unknown().optional() }),
  on('deny', { ...request, reason: z.string().optional() }),
  on('answer', { ...request, result: z.unknown(), isError: z.boolean().optional() }),
  on('cancel', {}),
  on('stop', {}),
  on('steer', { message: z.string() }),
  on('resume', { message, limits }),
  on('fork', { turn: z.number(), message, limits }),
  on('delete', {}),
]);

export type Action = z.infer<typeof actions>;

export interface Done {
  /** The run that a fork made. */
  fork?: string;
  /** It is stored, but no worker has acted on it yet. */
  awaitsWorker?: boolean;
}

export function actionOf(body: unknown): Action {
  const { data, error } = actions.safeParse(body);
  if (data) return data;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  throw new Declined(400, 'refused', `That is not an action: ${path.join('.') || 'the body'}: ${message}.`);
}

export async function act(visit: Visit, asked: Action, record: () => void): Promise<Done> {
  visit.need('call' in asked ? 'decide' : 'operate');
  const view = await visit.open(asked.id);
  // A delete that is cut short has still erased something.
  if (asked.action === 'delete') record();
  const done = await perform(visit, view, asked);
  if (asked.action !== 'delete') record();
  return done;
}

async function perform(
  { client, store, viewer: { by } }: Visit,
  view: RunView | JobView,
  asked: Action,
): Promise<Done> {
  const { report, noWorker, description } = view;
  const { id } = report;
  if ('call' in asked) refuseIfReplaced(report, asked);
  const decided = ({ confirmed }: DecidedCall) => ({ awaitsWorker: !confirmed });

  switch (asked.action) {
    case 'approve':
      return decided(await client.approve(id, asked.call, { input: asked.input, by }));
    case 'deny':
      return decided(await client.deny(id, asked.call, asked.reason, { by }));
    case 'answer':
      return decided(await client.answer(id, asked.call, asked.result, { isError: asked.isError, by }));
    case 'fork': {
      const { turn, message, limits } = asked;
      // It stays on its source's pool, or forking would be a way round that budget.
      const pool = await payingPool(store, view);
      return { fork: await client.fork(id, { turn, message, limits, pool, by }) };
    }
    case 'delete':
      await client.delete(id);
      return {};
    case 'cancel':
      if (description.status !== 'RUNNING') throw new Declined(409, 'lost', 'It had already ended.');
      await client.cancel(id, { by });
      break;
    case 'stop':
      if (!(await client.stop(id, { by }))) throw new Declined(409, 'lost', 'The reply had already ended.');
      break;
    case 'steer':
      await client.steer(id, asked.message, { by });
      break;
    case 'resume':
      await client.resume(id, { message: asked.message, limits: asked.limits, by });
  }
  return { awaitsWorker: noWorker };
}

/** A subagent has no pool of its own: the run at the top of its family borrows for it. */
async function payingPool(store: Store, view: RunView | JobView): Promise<string | undefined> {
  const parent = !isJobView(view) && parentOf(view);
  return parent ? payingPool(store, await readRun(store, parent, { text: false })) : view.report.pool;
}

function refuseIfReplaced(report: Report, seen: { call: string; expiresAt?: string }): void {
  const { pendingApprovals = [], pendingCalls = [] } = report;
  const now = [...pendingApprovals, ...pendingCalls].find(({ id }) => id === seen.call);
  if (now && seen.expiresAt && now.expiresAt !== seen.expiresAt)
    throw new Declined(409, 'lost', 'That request has been replaced by another. Read the new one first.');
}

// Starts a new run that asks for one of another run's turns again.
import { z } from 'zod';
import { checkLabels } from '../agent/labels';
import * as options from '../agent/options';
import { varsToSend } from '../agent/vars';
import { UsageError } from '../core/errors';
import { agentQueue, privateQueue } from '../core/ids';
import { withoutUndefined } from '../core/json';
import type { Memo } from '../core/run/display';
import { forThisFormat } from '../core/run/format';
import type { Forked, Limits } from '../core/run/input';
import type { Labels } from '../core/run/labels';
import { rescoped, type Effects } from '../core/tools/effects';
import { copyFiles, forkCopies } from '../history/files/files';
import { recordOf, writeRecord } from '../history/files/fork-record';
import { findNewest } from '../history/journal/executions';
import { everyEffect } from '../history/run/recover';
import { parentOf, readRun, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { readTurn } from '../history/transcript/turn';
import { forkFiles } from '../history/workspace/layers';
import { callerSpan } from './caller';
import { checkBy, checkMessage } from './control';
import { showPool } from './pools';
import { checkSubmission, newId } from './start';

export interface ForkOptions {
  /** The turn to ask for again, from 1. */
  turn: number;
  /** Is added to that turn's request. */
  message?: string;
  /** The id of the new run. */
  id?: string;
  /** The name of the agent to run it with. Default: the source's. */
  agent?: string;
  /** Each replaces the agent's own. Nothing that the source used counts. */
  limits?: Limits;
  pool?: string;
  /** Default: the source's. */
  vars?: object;
  /** Are added to the source's, and replace those of the same name. */
  labels?: Labels;
  /** Calls with an effect really run, with no approval but their own. The source's `once` calls still do not. */
  liveTools?: boolean;
  /** Default: the source's queue or, for another agent, that agent's. */
  taskQueue?: string;
  /** Who forked it. The new run's step log records it. */
  by?: string;
}

export async function forkRun(store: Store, source: string, given: ForkOptions): Promise<string> {
  const { turn, message, limits, pool } = given;
  const subject = `Cannot fork "${source}"`;
  const by = checkBy(given.by, subject);
  const liveTools =
    options.parse(z.boolean().optional(), given.liveTools, `${subject}, liveTools`) || undefined;
  if (message !== undefined) checkMessage(message);
  if (pool !== undefined)
    await showPool(store, options.parse(options.name, pool, 'Cannot use that pool name'));
  const view = await readRun(store, source, { text: false });
  const { attempt, context } = await readTurn(store, view, turn);
  const { checkpoint, messages } = attempt;
  const { agent = view.report.agent, id = newId(agent) } = given;
  const { vars } = view.state!;
  const task = (view.description.memo as Memo).task || view.report.id;
  const input: Forked = withoutUndefined<Forked>({
    agent,
    // A worker of 0.1.0 refuses a list. It would take plain text for a new task, and repeat the source's effects.
    task: [{ type: 'text', text: task }],
    limits,
    pool,
    ...callerSpan(),
    vars: varsToSend(given.vars, subject) ?? ((vars?.given ?? vars?.value) as object | undefined),
    labels: checkLabels({ ...view.report.labels, ...checkLabels(given.labels, subject) }, subject),
    fork: {
      of: { id: view.report.id, turn },
      by,
      context: checkpoint.context,
      size: checkpoint.size,
      reminded: checkpoint.reminded,
      pending: messages,
      inbox: message === undefined ? [] : [message],
      effects: rescoped(await effectsAround(store, view), checkpoint.message?.number ?? 1),
    },
  });
  checkSubmission(id, input);

  const taken = new UsageError(`Cannot fork "${view.report.id}": the id "${id}" is taken. Choose another.`);
  if (await findNewest(store, id)) throw taken;
  const inherited = [...context.messages, ...messages];
  await copyFiles(store, inherited, view.report.id, id);
  const made = await recordOf(store, view.report.id, turn);
  if (view.state!.rules.context.pageResults) await forkCopies(store, [inherited, made], view.report.id, id);
  input.fork.rules = { record: made.length > 0 ? await writeRecord(store, id, made) : undefined, liveTools };
  if (checkpoint.files)
    input.fork = {
      ...input.fork,
      files: await forkFiles(store, checkpoint.files, id),
      lender: view.state!.lender,
    };
  const taskQueue = given.taskQueue ?? queueFor(view, agent);
  if (!(await store.start(id, taskQueue, forThisFormat(id, input), task))) throw taken;
  return id;
}

/** The runs above a subagent share its record, and may have added to it since. */
async function effectsAround(store: Store, view: RunView): Promise<Effects> {
  const parent = parentOf(view);
  const above =
    parent && (await findNewest(store, parent)) && (await readRun(store, parent, { text: false }));
  return { ...(above && (await effectsAround(store, above))), ...(await everyEffect(store, view)) };
}

/** Nobody serves the queue of a run that `loopfuse run` began. */
function queueFor({ description: { taskQueue }, report }: RunView, agent: string): string {
  return agent === report.agent && !taskQueue.startsWith(privateQueue('')) ? taskQueue : agentQueue(agent);
}

import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { isNamed, resolveNamed } from '../agent/escalate';
import * as options from '../agent/options';
import { takenUpWith, type Resumption } from '../core/conversation/resumption';
import { mistake, UsageError } from '../core/errors';
import { withoutUndefined } from '../core/json';
import type { Memo } from '../core/run/display';
import { forThisFormat } from '../core/run/format';
import {
  isForked,
  isOpening,
  type Duration,
  type Forked,
  type Limits,
  type Restarted,
  type RunInput,
  type WorkflowInput,
} from '../core/run/input';
import { wouldStopAgain } from '../core/run/limits';
import { isOpen } from '../core/run/report';
import { SIGNALS } from '../core/run/signals';
import type { Content } from '../core/transcript/content';
import { unreadSteers } from '../history/conversation/messages';
import { markResume } from '../history/journal/resumes';
import { recover } from '../history/run/recover';
import { jobOf, parentOf, readRun, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { callerSpan } from './caller';
import { checkBy, checkMessage, sign } from './control';
import { showPool } from './pools';
import { deliver, openingAfter } from './send';

export interface ResumeOptions {
  /** These cover the whole run, including what it has used. */
  limits?: Limits;
  /** Tells the agent something. An answered run needs one to go on. */
  message?: string;
  /** Default: the queue that the run was on. */
  taskQueue?: string;
  /** Moves the run to this pool, which counts only what the run spends from now on. */
  pool?: string;
  /** Sets the run's `timeouts.outage`. A run that has begun does not take that from its agent. */
  outage?: Duration | false;
  /** Goes on with this model. After a stop that `escalate` is for, it begins again as an escalation does. */
  model?: string;
  /** Who resumed it. The step log records it. */
  by?: string;
}

const FLAGS: Partial<Record<keyof Limits, string>> = {
  usd: '--max-usd',
  tokens: '--max-tokens',
  turns: '--max-turns',
  time: '--max-time',
};

export async function resumeRun(
  store: Store,
  givenId: string,
  { limits = {}, message, taskQueue, pool, outage, model, by: givenBy }: ResumeOptions = {},
): Promise<void> {
  const by = checkBy(givenBy, `Cannot resume "${givenId}"`);
  if (message !== undefined) checkMessage(message);
  options.parse(options.limits, limits, 'Cannot use those limits');
  const outageMs = options.parse(options.outage.optional(), outage, 'Cannot use that outage');
  if (pool !== undefined)
    await showPool(store, options.parse(options.name, pool, 'Cannot use that pool name'));
  const view = await readRun(store, givenId);
  const { report, description } = view;
  const cannot = `Cannot resume "${report.id}":`;
  const parent = parentOf(view);
  if (parent) {
    throw new UsageError(
      `${cannot} it is a subagent, and its unspent budget was returned to its parent. Resume or steer "${parent}" instead.`,
    );
  }
  const job = jobOf(view);
  if (job)
    throw new UsageError(`${cannot} it is an item of a job, which pays for it. Resume "${job}" instead.`);
  if (isOpen(report)) throw new UsageError(`${cannot} it has not ended. Steer or cancel it instead.`);
  if (report.status === 'answered' && message === undefined)
    throw new UsageError(`${cannot} it has answered. Add a message to go on from there.`);

  if (model !== undefined) checkModel(model, view);

  const changes = { limits, message, pool, outageMs, model, by };
  const isMoved = taskQueue !== undefined && taskQueue !== description.taskQueue;
  let closed = view;
  if (description.status === 'RUNNING' && !view.replaced) {
    const isChanged = isMoved || pool !== undefined || outage !== undefined || model !== undefined;
    if (report.status === 'answered' && isChanged)
      throw new UsageError(
        `${cannot} it is an open conversation. To change its queue, pool, outage or model, cancel it first.`,
      );
    // This refuses what would only stop again.
    if (report.status !== 'answered') await resumption(store, view, changes);
    if (message !== undefined && !isChanged) {
      await sign(store, description.workflowId, { did: 'resumed', by });
      return void (await deliver(store, report.id, {
        agent: report.agent,
        task: message,
        limits,
        taskQueue: '',
      }));
    }
    const signal = { ...changesOf(changes), ...callerSpan() };
    // The queue that it leaves may have no worker to take a signal.
    if (isMoved) await store.terminate(description.workflowId, `Resumed on the task queue ${taskQueue}.`);
    else if (await store.signal(description.workflowId, SIGNALS.resume, signal)) return;
    closed = { ...(await readRun(store, report.id)), report, nextWorkflowId: view.nextWorkflowId };
  }

  const input = await resumption(store, closed, changes);
  const task = (description.memo as Memo).task ?? '';
  await markResume(store, view.nextWorkflowId);
  // Of two that race, Temporal lets only one have this id.
  if (!(await store.start(view.nextWorkflowId, taskQueue ?? description.taskQueue, input, task)))
    throw new UsageError(`${cannot} someone else has just resumed it.`);
}

/** The worker has the last word, since only it knows its keys. */
function checkModel(model: string, { report, state }: RunView): void {
  const subject = `Cannot resume "${report.id}"`;
  options.parse(z.string(NOT_MODEL).regex(/^\S*[^\s:]$/, NOT_MODEL), model, `${subject}, model`);
  if (!state)
    throw new UsageError(
      `${subject} on another model: it never began. Change the agent's model, and resume it.`,
    );
  const { route, fallback = route, escalate = [] } = state.rules;
  const own = [route, fallback, ...escalate.map((entry) => entry.route)];
  if (!own.some((each) => isNamed(each, model))) resolveNamed(model, subject);
}

const NOT_MODEL = 'must be a Claude id, openai:ID, google:ID, or the id of a model that the agent has';

type Changes = Omit<ResumeOptions, 'outage'> & { outageMs?: number };

const changesOf = ({ limits = {}, message, pool, outageMs, model, by }: Changes): Resumption => ({
  limits: options.parse(options.limits, limits, 'Cannot use those limits'),
  message: message === undefined ? undefined : { messageId: randomUUID(), content: message },
  pool,
  outageMs,
  model,
  by,
});

/** The input of the execution that takes up a closed run. Throws a `UsageError` if that would only stop again. */
export async function resumption(
  store: Store,
  view: RunView,
  { limits = {}, message, pool, outageMs, model, by }: Changes,
): Promise<WorkflowInput> {
  if (!view.state) {
    const changes: Partial<Restarted> = withoutUndefined({ pool, resumedOutageMs: outageMs });
    const input = { ...(await afresh(view, limits, message)), ...changes, resumedBy: by };
    // A worker of format 2 would refuse the key.
    return by ? forThisFormat(view.nextWorkflowId, input) : input;
  }
  const { report } = view;
  const cannot = `Cannot resume "${report.id}":`;
  const { state: before } = await recover(store, view, view.state);
  const { conversation, inbox } = before;
  if (
    conversation?.between === 'answered' &&
    !conversation.waiting.length &&
    !inbox.length &&
    message === undefined
  )
    throw new UsageError(`${cannot} it has answered every message. Add one to go on from there.`);
  const state = takenUpWith(before, report, changesOf({ limits, message, pool, outageMs, model }));
  const again = wouldStopAgain(state);
  if (again) {
    const raise = (limit?: string) =>
      `Raise ${limit}. It covers the whole run, including what is already used.`;
    throw mistake(`${cannot} ${again.why}`, {
      code: raise(`limits.${again.limit}`),
      cli: raise(FLAGS[again.limit]),
    });
  }
  return { agent: state.agent, state, from: view.journal.execution, resumedBy: by, ...callerSpan() };
}

/** A run that ended before it began has nothing to carry but what people have said. */
async function afresh(view: RunView, limits: Limits, message?: string): Promise<RunInput> {
  const { input, journal } = view;
  const first = input as RunInput;
  if (isOpening(input)) {
    const said = message === undefined ? [] : [{ messageId: randomUUID(), content: message }];
    return openingAfter(view, withoutUndefined(limits), said);
  }
  const said = [...(await unreadSteers(journal, [])), message ?? ''].filter(Boolean);
  const withLimits = { ...first, limits: { ...first.limits, ...withoutUndefined(limits) } };
  if (isForked(first))
    return { ...withLimits, fork: { ...first.fork, inbox: [...first.fork.inbox, ...said] } } as Forked;
  const task: Content = Array.isArray(first.task)
    ? [...first.task, ...said.map((text) => ({ type: 'text', text }) as const)]
    : [first.task, ...said].filter(Boolean).join('\n\n');
  return { ...withLimits, task };
}

// What a person can do to a run. Signals wait in the history, so none of these needs a worker to be up.
import type { Client } from '@temporalio/client';
import { UsageError } from '../core/errors';
import { resumesOf, workflowIdOf } from '../core/ids';
import { withoutUndefined } from '../core/json';
import { textProblem } from '../core/limits';
import { decisionOf, MAX_MESSAGE_BYTES, SIGNALS, type Decision } from '../core/operator';
import type { Limits, RunInput, WorkflowInput } from '../core/protocol';
import { isOpen, type PendingApproval } from '../core/report';
import { resumed, wouldStopAgain } from '../core/resume';
import * as options from '../options';
import { absent, newest } from './executions';
import { recover, unreadSteers } from './recover';
import { readRun, type RunView } from './runs';
import { startExecution } from './start';

function checkMessage(text: string): void {
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  if (problem) throw new UsageError(problem);
}

/** False when the run has ended. */
const signal = (client: Client, workflowId: string, name: string, input: unknown) =>
  client.workflow
    .getHandle(workflowId)
    .signal(name, input)
    .then(() => true, absent);

export async function cancelRun(client: Client, id: string): Promise<void> {
  const { workflowId, status } = await newest(client, id);
  if (status.name === 'RUNNING') await client.workflow.getHandle(workflowId).cancel().catch(absent);
}

export async function steerRun(client: Client, id: string, text: string): Promise<void> {
  checkMessage(text);
  if (await signal(client, (await newest(client, id)).workflowId, SIGNALS.steer, text)) return;
  throw new UsageError(
    `The run "${id}" has ended: to go on with a message, use loopfuse resume ${id} MESSAGE.`,
  );
}

export async function decide(
  client: Client,
  id: string,
  verdict: 'approve' | 'deny',
  decision: Decision,
): Promise<PendingApproval> {
  const { report, description, state } = await readRun(client, id, { text: false });
  const pending = report.pendingApprovals ?? [];
  const { call, reason } = decisionOf(decision, pending);
  const approval = pending.find((each) => each.id === call);
  if (
    approval &&
    (await signal(client, description.workflowId, SIGNALS[verdict], { call, reason, at: Date.now() }))
  )
    return approval;

  const choices = pending.map((each) => `${each.id} (${each.tool})`).join(', ');
  if (pending.length === 0 && isOpen(report) && state?.rules.tools.some(({ subagent }) => subagent)) {
    throw new UsageError(
      `Nothing in "${id}" itself is waiting for approval. A subagent's call is decided under its own id: see loopfuse list --status waiting.`,
    );
  }
  if (approval || pending.length === 0) {
    throw new UsageError(
      `Nothing in "${id}" is waiting for approval: any request has been decided or has expired, or the run has ended.`,
    );
  }
  throw new UsageError(
    decision.call
      ? `No call "${decision.call}" is waiting for approval: choose from ${choices}.`
      : `Several calls are waiting: name one of ${choices}.`,
  );
}

export interface ResumeOptions {
  /** New totals, for the whole run. */
  limits?: Limits;
  /** Tells the agent something. An answered run needs one to go on. */
  message?: string;
  /** Default: the queue that the run was on. */
  taskQueue?: string;
}

export async function resumeRun(
  client: Client,
  givenId: string,
  { limits = {}, message, taskQueue }: ResumeOptions = {},
): Promise<void> {
  if (message !== undefined) checkMessage(message);
  const totals = options.parse(options.limits, limits, 'Cannot use those limits');
  const view = await readRun(client, givenId);
  const { report, description } = view;
  const refuse = (why: string) => new UsageError(`Cannot resume "${report.id}": ${why}`);
  const parent = view.state?.parent ?? (view.input && 'parent' in view.input && view.input.parent.id);
  if (parent)
    throw refuse(
      `it is a subagent, and what it left of its limit has gone back to its parent. Resume or steer "${parent}" instead.`,
    );
  if (isOpen(report)) throw refuse('it has not ended. Steer or cancel it instead.');
  if (report.status === 'answered' && message === undefined)
    throw refuse('it has answered. Add a message to go on from there.');

  let input: WorkflowInput;
  if (view.state) {
    const state = resumed((await recover(client, view, view.state)).state, report, totals, message);
    const again = wouldStopAgain(state);
    if (again) throw refuse(again);
    input = { agent: state.agent, state, from: view.history.execution };
  } else {
    input = await afresh(view, limits, message);
  }
  // Of two that race, Temporal lets only one have this id.
  const workflowId = workflowIdOf(report.id, resumesOf(description.workflowId) + 1);
  const task = (description.memo?.task as string | undefined) ?? '';
  if (!(await startExecution(client, workflowId, taskQueue ?? description.taskQueue, input, task)))
    throw refuse('someone else has just done so.');
}

/** A run that ended before it began has nothing to carry but what people have said. */
async function afresh({ input, history }: RunView, limits: Limits, message?: string): Promise<RunInput> {
  const first = input as RunInput;
  const task = [first.task, ...(await unreadSteers(history, [])), message].filter(Boolean).join('\n\n');
  return { ...first, task, limits: { ...first.limits, ...withoutUndefined(limits) } };
}

import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { runIdOf } from '../core/ids';
import { decisionOf, SIGNALS } from '../core/operator';
import type { Milestone, WorkflowInput } from '../core/protocol';
import { saidIn } from '../core/replies';
import {
  ANSWERED,
  CANCELLED,
  failed,
  isOpen,
  RESET,
  RUNNING,
  type Report,
  type Standing,
} from '../core/report';
import { blankReport, initialState, progressOf, reportOf, type RunState } from '../core/state';
import { genuine, newest } from './executions';
import { checkpointOf, type History, type HistoryEvent } from './history';
import { missingWorker } from './workers';

/** A run as its history tells it. Reading one needs no worker. */
export interface RunView {
  report: Report;
  description: WorkflowExecutionDescription;
  history: History;
  input?: WorkflowInput;
  /** Whole for a run that closed itself; otherwise its start, with the progress of its last checkpoint. */
  state?: RunState;
  closedItself: boolean;
  noWorker: boolean;
}

/** Finding the last text can mean reading far back, so a caller that does not need it can say so. */
export async function readRun(client: Client, givenId: string, want = { text: true }): Promise<RunView> {
  const id = runIdOf(givenId);
  const description = await newest(client, id);
  const { history, input, replaced } = await genuine(client, description);
  const { progress, milestone, text } = await readTail(history, want.text);
  const first = milestone?.state ?? (await firstState(history, input));
  const state = first && { ...first, ...progress, text: text ?? first.text };
  const agent = String(input?.agent);

  let standing =
    replaced && description.status.name !== 'COMPLETED'
      ? RESET
      : await standingOf(description, history, milestone);
  if ('pendingApprovals' in standing) standing = await stillPending(history, standing, milestone?.activityId);
  const idle = isOpen(standing) && (await missingWorker(client, description, agent));
  if (idle) standing = { ...standing, status: 'waiting', reason: undefined, message: idle };
  const report = state ? reportOf(id, state, standing) : blankReport(id, agent, standing);
  return {
    report,
    description,
    history,
    input,
    state,
    noWorker: Boolean(idle),
    closedItself: milestone?.state !== undefined,
  };
}

/** The last checkpoint, and the last thing that the model said. */
async function readTail(history: History, wantText: boolean) {
  let progress, milestone, text;
  for await (const activity of history.activitiesBackwards()) {
    if (!progress) {
      const checkpoint = await checkpointOf(activity);
      progress = checkpoint && progressOf(checkpoint);
      if (activity.name === 'recordMilestone')
        milestone = { ...(await activity.input()), activityId: activity.activityId };
      if (progress && (!wantText || milestone?.state?.text === '')) break;
    }
    if (activity.name !== 'callModel') continue;
    const outcome = await activity.output();
    // Only a summary has a size, and it is not something that the model said to the user.
    text = (outcome && 'reply' in outcome && !outcome.reply.size && saidIn(outcome.reply)) || undefined;
    if (text) break;
  }
  return { progress, milestone, text };
}

async function firstState(history: History, input: WorkflowInput | undefined): Promise<RunState | undefined> {
  if (!input || 'state' in input) return input?.state;
  let scheduled: HistoryEvent | undefined;
  for await (const event of history.events()) {
    if (event.activityTaskScheduledEventAttributes) scheduled = event;
    if (!scheduled || !event.activityTaskCompletedEventAttributes) continue;
    const activity = history.activityOf(scheduled, event);
    const frozen = activity?.name === 'freezeAgent' ? await activity.output() : undefined;
    return frozen && 'rules' in frozen ? initialState(input, frozen) : undefined;
  }
  return undefined;
}

async function standingOf(
  { status }: WorkflowExecutionDescription,
  history: History,
  milestone?: Milestone,
): Promise<Standing> {
  switch (status.name) {
    case 'COMPLETED':
      return milestone?.standing ?? ANSWERED;
    case 'CANCELLED':
      return CANCELLED;
    case 'TERMINATED':
      return failed('terminated', 'The workflow was terminated. Any call in flight counts as fully billed.');
    case 'TIMED_OUT':
      return failed(
        'timed_out',
        'The workflow met a Temporal timeout. Any call in flight counts as fully billed.',
      );
    case 'FAILED': {
      if (milestone?.state) return milestone.standing;
      const failure = (await history.lastEvent())?.workflowExecutionFailedEventAttributes?.failure;
      const report = await history.decode<Report | undefined>(failure?.applicationFailureInfo?.details);
      const { status, reason, message } =
        report ?? failed('unknown', `The workflow failed: ${failure?.message}`);
      return { status, reason, message } as Standing;
    }
    default:
      return milestone && isOpen(milestone.standing) ? milestone.standing : RUNNING;
  }
}

/** Leaves out what has expired, or been decided by a signal that no worker has acted on yet. */
async function stillPending(
  history: History,
  standing: Extract<Standing, { pendingApprovals?: unknown }>,
  recordedBy?: string,
): Promise<Standing> {
  const signals = [];
  for await (const event of history.eventsBackwards()) {
    // The run may have moved on since that record was read.
    if (event.activityTaskScheduledEventAttributes?.activityId === recordedBy) break;
    const signal = event.workflowExecutionSignaledEventAttributes;
    if (signal?.signalName === SIGNALS.approve || signal?.signalName === SIGNALS.deny)
      signals.unshift(await history.decode(signal.input));
  }
  let pending =
    standing.pendingApprovals?.filter(({ expiresAt }) => Date.now() < Date.parse(expiresAt)) ?? [];
  for (const signal of signals) {
    const { call } = decisionOf(signal, pending);
    pending = pending.filter(({ id }) => id !== call);
  }
  return pending.length > 0 ? { ...standing, pendingApprovals: pending } : RUNNING;
}

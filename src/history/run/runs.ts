import { billed } from '../../core/conversation/stop';
import { messageTaken, passedOver } from '../../core/conversation/transitions';
import { resumesOf, runOf, workflowIdOf } from '../../core/ids';
import { pendingOf, requestIn, waitingFor } from '../../core/people/decisions';
import {
  isCarried,
  isDelegated,
  jobLoanOf,
  labelsOf,
  poolOf,
  type WorkflowInput,
} from '../../core/run/input';
import { labelsIn } from '../../core/run/labels';
import type { Checkpoint, Milestone } from '../../core/run/protocol';
import {
  ANSWERED,
  CANCELLED,
  failed,
  isOpen,
  RESET,
  RUNNING,
  waiting,
  type Report,
  type Standing,
  type Step,
} from '../../core/run/report';
import { blankReport, reportOf, withUnreadSteers, type RunState } from '../../core/run/state';
import { caughtUp, restored, started, steered } from '../../core/run/transitions';
import { varsHash } from '../../core/run/vars';
import { pendingBelow } from '../../core/subagents/family';
import { saidIn } from '../../core/transcript/messages';
import { filesChanged } from '../../core/workspace/transitions';
import { sentAmong, unreadSteers } from '../conversation/messages';
import {
  among,
  billIn,
  checkpointIn,
  filesIn,
  milestoneIn,
  replyOf,
  resumeIn,
  steerIn,
  stepsIn,
  type JournalEvent,
} from '../journal/events';
import { genuine, newest, type Genuine } from '../journal/executions';
import type { Journal } from '../journal/journal';
import type { Described, Store } from '../store';
import { decisionsIn } from './decisions';

/** A run as its journal tells it. Reading one needs no worker. */
export interface RunView extends Genuine {
  report: Report;
  /** The workflow id that the next resume must take. */
  nextWorkflowId: string;
  /** Whole for a run that closed itself; otherwise its start, with the progress of its last checkpoint. */
  state?: RunState;
  /** When its last checkpoint was written. For a run that waits, that is when it began to. */
  checkpointAt?: number;
  closedItself: boolean;
  noWorker: boolean;
}

/** Finding the last text can mean reading far back, so a caller that does not need it can say so. */
export async function readRun(store: Store, givenId: string, want = { text: true }): Promise<RunView> {
  return readExecution(store, await newest(store, runOf(givenId)), want);
}

/** The run as it stood with this execution, whatever has taken it up since. */
export async function readExecution(
  store: Store,
  latest: Described,
  want = { text: true },
): Promise<RunView> {
  const id = runOf(latest.workflowId);
  const found = await genuine(store, latest);
  const { description, journal, input, replaced } = found;
  const { checkpoint, checkpointAt, milestone, since, text } = await readTail(journal, want.text);
  const first = await (milestone?.state ? lastState(milestone.state, since) : firstState(journal, input));
  // A message may have added labels since the start.
  const labels = labelsIn(checkpoint?.message && description.memo) ?? first?.labels ?? labelsOf(input);
  const state =
    first && (await among(since, billIn)).reduce(billed, caughtUp({ ...first, labels }, checkpoint, text));
  const agent = String(input?.agent);

  let standing =
    replaced && description.status !== 'COMPLETED'
      ? RESET
      : ((await closedStanding(description, journal, milestone)) ??
        (await openStanding(store, id, milestone, since)));
  const idle = isOpen(standing) && (await description.missingWorker(agent));
  if (idle) standing = { ...standing, ...waiting({ code: 'no-worker', text: idle }), reason: undefined };
  let report = state ? reportOf(id, state, standing) : blankReport(id, agent, standing);
  if (state && description.status !== 'RUNNING' && (milestone?.state || want.text)) {
    const inbox = milestone?.state ? state.inbox : await unreadSteers(journal, state.inbox);
    report = withUnreadSteers(report, { ...state, inbox, steering: milestone?.state?.steering });
  }
  return {
    ...found,
    report: labels ? { ...report, labels } : report,
    nextWorkflowId: workflowIdOf(id, resumesOf(latest.workflowId) + 1),
    state,
    checkpointAt,
    noWorker: Boolean(idle),
    closedItself: milestone?.state !== undefined,
  };
}

/** The run that this one is a subagent of. */
export const parentOf = ({ state, input }: RunView): string | undefined =>
  state?.parent ?? (isDelegated(input) ? input.parent.id : undefined);

/** The job that this run is an item of. */
export function jobOf({ description, input }: RunView): string | undefined {
  const loan = jobLoanOf(description.workflowId, input);
  return loan && runOf(loan.id);
}

export const poolNow = ({ state, input }: RunView): string | undefined => state?.rules.pool ?? poolOf(input);

export const varsHashOf = ({ input }: Pick<Genuine, 'input'>): string =>
  isCarried(input) ? (input.state.vars?.hash ?? varsHash(undefined)) : varsHash(input?.vars);

/**
 * The last checkpoint, what has been written since, and the last thing that the model said to that message. With
 * `wanted`, the same for the last milestone that it picks.
 */
export async function readTail(
  journal: Journal,
  wantText: boolean,
  wanted?: (milestone: Milestone) => boolean,
) {
  let checkpoint, checkpointAt, milestone, text;
  const since: JournalEvent[] = [];
  for await (const event of journal.backwards()) {
    if (!checkpoint) {
      const found = await milestoneIn(event);
      if (wanted && !(found && wanted(found))) continue;
      milestone = found;
      checkpoint = await checkpointIn(event);
      checkpointAt = checkpoint && event.time;
      if (checkpoint?.files) checkpoint = await withFilesLeft(checkpoint, [event, ...since.toReversed()]);
      if (!checkpoint) since.push(event);
      else if (!wantText || milestone?.state?.text === '') break;
    }
    if (event.kind !== 'modelCall') continue;
    const message = checkpoint?.message;
    if (message && ((await event.input()).checkpoint.message?.number ?? 1) !== message.number) break;
    const reply = await replyOf(event);
    // Only a summary has a size, and it is not something that the model said to the user.
    text = (reply && !reply.size && saidIn(reply)) || undefined;
    if (text) break;
  }
  return { checkpoint, checkpointAt, milestone, since: since.reverse(), text };
}

/** A call's changes count from when its result is written, which is before the next checkpoint. */
async function withFilesLeft(checkpoint: Checkpoint, events: JournalEvent[]): Promise<Checkpoint> {
  return (await among(events, filesIn)).reduce(filesChanged, checkpoint);
}

/** A run that is terminated as it closes has not recorded the messages that came at the last moment. */
async function lastState(recorded: RunState, since: JournalEvent[]): Promise<RunState> {
  const state = (await among(since, steerIn)).reduce(steered, restored(recorded));
  return (await sentAmong(since)).reduce(
    (so, sent) => (passedOver(so, sent) ? so : messageTaken(so, sent)),
    state,
  );
}

export async function firstState(
  journal: Journal,
  input: WorkflowInput | undefined,
): Promise<RunState | undefined> {
  if (isCarried(input)) return restored(input.state);
  const opening = await journal.opening();
  return input && opening && 'rules' in opening ? started(input, opening) : undefined;
}

async function closedStanding(
  { status }: Described,
  journal: Journal,
  milestone?: Milestone,
): Promise<Standing | undefined> {
  switch (status) {
    case 'COMPLETED':
      return milestone?.standing ?? ANSWERED;
    case 'CANCELLED':
      return CANCELLED;
    case 'TERMINATED':
      return failed('terminated', { code: 'terminated' });
    case 'TIMED_OUT':
      return failed('timed_out', { code: 'timed-out' });
    case 'FAILED': {
      if (milestone?.state) return milestone.standing;
      const failure = (await journal.end())?.failure;
      const report = await failure?.report();
      if (!report) return failed('unknown', { code: 'workflow-failed', text: String(failure?.message) });
      const { status, reason, fact, message } = report;
      return { status, reason, fact, message } as Standing;
    }
    default:
      return undefined;
  }
}

/** How an open execution stands, by its last milestone and what has come since. */
async function openStanding(
  store: Store,
  id: string,
  milestone: Milestone | undefined,
  since: JournalEvent[],
): Promise<Standing> {
  if (!milestone || milestone.state || milestone.more) return RUNNING;
  const { standing, messages, subagents } = milestone;
  const hasNewMessage = async () =>
    (await sentAmong(since)).some(({ messageId }) => !messages?.includes(messageId));
  if (subagents) return (await hasNewMessage()) ? RUNNING : standingBelow(store, id, subagents);
  const request = requestIn(standing);
  if (request) {
    const { undecided, over } = await decisionsIn(milestone, since);
    const pending = over
      ? []
      : undecided.filter(({ expiresAt }) => store.clock.now() < Date.parse(expiresAt));
    return pending.length > 0 ? waitingFor(pendingOf(request.wanted, pending)) : RUNNING;
  }
  if (isOpen(standing)) return standing;
  if (standing.status !== 'answered' && (await among(since, resumeIn)).length > 0) return RUNNING;
  // A conversation is idle until someone says something new.
  return (await hasNewMessage()) || (await among(since, steerIn)).length > 0 ? RUNNING : standing;
}

/** A decision goes straight to the subagent, which may not have told its parent yet. */
async function standingBelow(store: Store, id: string, subagents: string[]): Promise<Standing> {
  const views = await Promise.all(subagents.map((child) => readRun(store, child, { text: false })));
  const pending = pendingBelow(
    id,
    views.map(({ report }) => ({ ...report, run: report.id })),
  );
  return pending ? waitingFor(pending) : RUNNING;
}

/** For a run that ended without writing a last step of its own, such as by termination. */
export async function closingStep(store: Store, id: string): Promise<Step | undefined> {
  const { report, journal, description, state, closedItself } = await readRun(store, id, { text: false });
  if (isOpen(report) || description.status === 'RUNNING') return undefined;
  const last = (await latestSteps(journal, 0)).at(-1);
  // In a conversation, that step may be the end of an earlier reply.
  if (last?.decision === 'stop' && (closedItself || !state?.message)) return undefined;
  const time = new Date(store.clock.now()).toISOString();
  return {
    ...(last ?? { last_tool: null, last_result_hash: null, time }),
    kind: 'run',
    loop_iteration: report.turns,
    tool_calls_count: report.toolCalls,
    error_class: null,
    decision: 'stop',
    fact: report.fact,
    message: report.message,
    spend: report.spend,
  };
}

/** The newest steps of one execution, oldest first, back to `count` model calls. */
export async function latestSteps(journal: Journal, count: number): Promise<Step[]> {
  const steps: Step[] = [];
  for await (const event of journal.backwards()) {
    steps.unshift(...(await stepsIn(event)));
    if (steps.filter(({ kind }) => kind === 'model').length > count) break;
  }
  return steps;
}

import { saidIn } from '../core/conversation/replies';
import { resumesOf, runOf, workflowIdOf } from '../core/ids';
import { isCarried, type WorkflowInput } from '../core/run/input';
import type { Milestone } from '../core/run/protocol';
import {
  ANSWERED,
  CANCELLED,
  failed,
  isOpen,
  RESET,
  RUNNING,
  type PendingApproval,
  type Report,
  type Standing,
} from '../core/run/report';
import { callMeant, isVerdict, SIGNALS, steerOf, waitingForApproval } from '../core/run/signals';
import { blankReport, reportOf, type RunState } from '../core/run/state';
import { caughtUp, restored, started, steered } from '../core/run/transitions/lifecycle';
import { genuine, newest, type Genuine } from './executions';
import { checkpointOf, type Journal } from './journal';
import type { Described, Store } from './store';

/** A run as its journal tells it. Reading one needs no worker. */
export interface RunView extends Genuine {
  report: Report;
  /** The workflow id that the next resume must take. */
  nextWorkflowId: string;
  /** Whole for a run that closed itself; otherwise its start, with the progress of its last checkpoint. */
  state?: RunState;
  closedItself: boolean;
  noWorker: boolean;
}

/** Finding the last text can mean reading far back, so a caller that does not need it can say so. */
export async function readRun(store: Store, givenId: string, want = { text: true }): Promise<RunView> {
  const id = runOf(givenId);
  const latest = await newest(store, id);
  const found = await genuine(store, latest);
  const { description, journal, input, replaced } = found;
  const { checkpoint, milestone, signals, text } = await readTail(journal, want.text);
  const first = milestone?.state ? lastState(milestone.state, signals) : await firstState(journal, input);
  const state = first && caughtUp(first, checkpoint, text);
  const agent = String(input?.agent);

  let standing =
    replaced && description.status !== 'COMPLETED'
      ? RESET
      : await standingOf(description, journal, milestone);
  if ('pendingApprovals' in standing)
    standing = stillPending(standing.pendingApprovals ?? [], signals, store.clock.now());
  const idle = isOpen(standing) && (await description.missingWorker(agent));
  if (idle) standing = { ...standing, status: 'waiting', reason: undefined, message: idle };
  return {
    ...found,
    report: state ? reportOf(id, state, standing) : blankReport(id, agent, standing),
    nextWorkflowId: workflowIdOf(id, resumesOf(latest.workflowId) + 1),
    state,
    noWorker: Boolean(idle),
    closedItself: milestone?.state !== undefined,
  };
}

type Signals = { name: string; input: unknown }[];

/** The last checkpoint, the signals that have come since, and the last thing that the model said. */
async function readTail(journal: Journal, wantText: boolean) {
  let checkpoint, milestone, text;
  const signals: Signals = [];
  for await (const entry of journal.backwards()) {
    if (!checkpoint && entry.kind === 'signal')
      signals.unshift({ name: entry.name, input: await entry.input() });
    if (entry.kind !== 'activity') continue;
    if (!checkpoint) {
      if (entry.name === 'recordMilestone') milestone = await entry.input();
      checkpoint = milestone?.checkpoint ?? (await checkpointOf(entry));
      if (checkpoint && (!wantText || milestone?.state?.text === '')) break;
    }
    if (entry.name !== 'callModel') continue;
    const outcome = await entry.output();
    // Only a summary has a size, and it is not something that the model said to the user.
    text = (outcome && 'reply' in outcome && !outcome.reply.size && saidIn(outcome.reply)) || undefined;
    if (text) break;
  }
  return { checkpoint, milestone, signals, text };
}

/** A run that is terminated as it closes has not recorded the messages that came at the last moment. */
function lastState(recorded: RunState, signals: Signals): RunState {
  const said = signals.flatMap(({ name, input }) => (name === SIGNALS.steer ? steerOf(input) : []));
  return said.reduce<RunState>(
    (state, steer) => ('text' in steer ? steered(state, steer.text) : state),
    restored(recorded),
  );
}

async function firstState(journal: Journal, input: WorkflowInput | undefined): Promise<RunState | undefined> {
  if (isCarried(input)) return restored(input.state);
  const opening = await journal.opening();
  return input && opening && 'rules' in opening ? started(input, opening) : undefined;
}

async function standingOf({ status }: Described, journal: Journal, milestone?: Milestone): Promise<Standing> {
  switch (status) {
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
      const failure = (await journal.end())?.failure;
      const report = (await failure?.report()) as Report | undefined;
      const { status, reason, message } =
        report ?? failed('unknown', `The workflow failed: ${failure?.message}`);
      return { status, reason, message } as Standing;
    }
    default:
      return milestone && isOpen(milestone.standing) ? milestone.standing : RUNNING;
  }
}

/** Leaves out what has expired, or has been decided since the request was recorded. */
function stillPending(asked: PendingApproval[], signals: Signals, now: number): Standing {
  let pending = asked.filter(({ expiresAt }) => now < Date.parse(expiresAt));
  for (const { name, input } of signals) {
    const call = isVerdict(name) && callMeant(input, pending, name);
    pending = pending.filter(({ id }) => id !== call);
  }
  return pending.length > 0 ? waitingForApproval(pending) : RUNNING;
}

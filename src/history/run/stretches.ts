// Cuts a run's journals into stretches, at the milestones where it ends, waits or rolls over. The worker that records
// such a milestone sends the stretch before it, so each is sent once, and workers need share nothing.
import { EMPTY_LEDGER, type Ledger } from '../../core/budget/ledger';
import type { Nano } from '../../core/budget/money';
import type { Execution, WorkflowInput } from '../../core/run/input';
import type { Milestone } from '../../core/run/protocol';
import { isOpen, type Standing } from '../../core/run/report';
import type { RunState } from '../../core/run/state';
import { unpack } from '../../core/run/step-log';
import type { JournalEvent, ModelCall } from '../journal/events';
import { journalsBack } from '../journal/executions';
import type { Journal } from '../journal/journal';
import type { Store } from '../store';
import { firstState, readExecution } from './runs';

/** Where a stretch ends. */
export interface Mark extends Pick<Milestone, 'endings' | 'callers'> {
  time: number;
  standing: Standing;
  ledger: Ledger;
  turns: number;
  /** Set once a message has changed the run's budget. */
  limit?: Nano;
  /** An invocation ends here. An ending that is recorded a second time ends none. */
  ends: boolean;
  /** The execution closed with no milestone, as by termination, so no worker has sent this stretch. */
  cutOff?: true;
}

export interface Stretch {
  journal: Journal;
  input?: WorkflowInput;
  /** As the execution began. Undefined if it was refused. */
  state?: RunState;
  /** Oldest first. */
  events: JournalEvent[];
  mark: Mark;
  /** When it began, and what was spent by then. */
  since: { time: number; ledger: Ledger };
  /** Set if an invocation begins with it. */
  opens?: 'execution' | 'reply';
  /** If it begins in the middle of a turn: that turn's model call. */
  turn?: ModelCall;
}

/**
 * Of the waits, only those for a person or an outage count. One for a batch or a subagent would part a call from
 * its outcome. A rollover records `RUNNING` itself.
 */
export const endsStretch = ({ standing, subagents }: Milestone): boolean =>
  standing.status === 'waiting'
    ? !subagents && Boolean(standing.pendingApprovals ?? standing.pendingCalls ?? standing.waitingSince)
    : standing.status !== 'running' || standing.fact.code === 'working';

/** Newest first, and read only as far as they are asked for. With `activityId`, from that milestone back. */
export async function* stretchesBefore(
  store: Store,
  last: Execution & { activityId?: string },
): AsyncGenerator<Stretch> {
  for await (const [journal, start] of journalsBack(store, last)) {
    const activityId = journal.execution.runId === last.runId ? last.activityId : undefined;
    const { input } = start;
    const common = { journal, input, state: await firstState(journal, input) };
    let mark = activityId === undefined ? await cutOffMark(store, journal.execution) : undefined;
    let events: JournalEvent[] = [];
    // These wait to learn which turn they began in.
    let held: Stretch[] = [];

    for await (const event of journal.backwards()) {
      const milestone = await boundaryIn(event);
      if (milestone && (mark || (activityId ?? milestone.activityId) === milestone.activityId)) {
        const before = markOf(milestone, event.time);
        if (mark) {
          if (mark.cutOff) mark.endings ??= (before.endings ?? 0) + (isOpen(before.standing) ? 0 : 1);
          const opens = isOpen(before.standing) ? undefined : 'reply';
          held.push({ ...common, events: events.reverse(), mark, since: before, opens });
          if (opens) yield* held.splice(0);
        }
        [mark, events] = [before, []];
      }
      if (mark) events.push(event);
      if (event.kind === 'modelCall') {
        yield* held.map((stretch) => ({ ...stretch, turn: event }));
        held = [];
      }
    }
    yield* held;
    if (mark) {
      if (mark.cutOff) mark.endings ??= common.state?.endings;
      const since = { time: start.time, ledger: common.state?.ledger ?? EMPTY_LEDGER };
      const opens = start.previousId ? undefined : 'execution';
      yield { ...common, events: events.reverse(), mark, since, opens };
    }
  }
}

async function boundaryIn(event: JournalEvent) {
  if (event.kind !== 'milestone') return undefined;
  const milestone = await event.input();
  return endsStretch(milestone) ? { ...milestone, activityId: event.activityId } : undefined;
}

function markOf({ standing, checkpoint, endings, callers }: Milestone, time: number): Mark {
  const ends = !isOpen(standing) && checkpoint.steps.some((step) => unpack(step).decision === 'stop');
  const { ledger, turns, message } = checkpoint;
  return { time, standing, ledger, turns, limit: message?.limits?.nano, endings, callers, ends };
}

async function cutOffMark(store: Store, { workflowId, runId }: Execution): Promise<Mark | undefined> {
  const description = await store.describe(workflowId, runId);
  if (!description || ['RUNNING', 'CONTINUED_AS_NEW'].includes(description.status)) return undefined;
  const { report, state, closedItself } = await readExecution(store, description, { text: false });
  if (closedItself) return undefined;
  return {
    time: (description.closeTime ?? description.startTime).getTime(),
    standing: report as Standing,
    ledger: state?.ledger ?? EMPTY_LEDGER,
    turns: report.turns,
    ends: true,
    cutOff: true,
  };
}

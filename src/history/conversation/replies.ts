import { hasTaken, isUnanswered, type Current } from '../../core/conversation/messages';
import { INTERRUPTED } from '../../core/conversation/stop';
import { runOf } from '../../core/ids';
import { isCarried, type Execution } from '../../core/run/input';
import { isOpen, type Report } from '../../core/run/report';
import { reportOf, type RunState } from '../../core/run/state';
import { caughtUp } from '../../core/run/transitions';
import type { ContextRef } from '../../core/transcript/context';
import { checkpointIn, isActivity, replyOf, type JournalEvent } from '../journal/events';
import { journalsBack } from '../journal/executions';
import { Journal } from '../journal/journal';
import type { Place } from '../journal/journal';
import { firstState, readExecution, readTail, type RunView } from '../run/runs';
import type { Store } from '../store';
import { withMessages } from './messages';

/** The report with which the reply to a message last ended, if it has ended and Temporal still has that. */
export async function readReply(
  store: Store,
  latest: Execution,
  messageId: string,
): Promise<Report | undefined> {
  try {
    for (let execution: Execution | undefined = latest; execution;) {
      const journal: Journal = new Journal(store, execution);
      const [{ input }, { milestone, text }] = await Promise.all([
        journal.start(),
        readTail(
          journal,
          true,
          ({ messages, standing }) => !isOpen(standing) && Boolean(messages?.includes(messageId)),
        ),
      ]);
      const first = milestone && (milestone.state ?? (await firstState(journal, input)));
      if (first)
        return reportOf(
          runOf(execution.workflowId),
          caughtUp(first, milestone.checkpoint, text),
          milestone.standing,
        );
      execution = isCarried(input) ? input.from : undefined;
    }
  } catch (error) {
    if (!store.isGone(error)) throw error;
  }
  return undefined;
}

/** For a message whose reply never ended: the report of the execution that was terminated in the middle of it. */
export async function readCutOff(
  store: Store,
  latest: Execution,
  messageId: string,
): Promise<Report | undefined> {
  for await (const [{ execution }] of journalsBack(store, latest)) {
    const description = await store.describe(execution.workflowId, execution.runId);
    if (!description || ['RUNNING', 'CONTINUED_AS_NEW'].includes(description.status)) continue;
    const view = await readExecution(store, description);
    const [before, after] = [view.state?.conversation, await conversationOf(view)];
    const cameHere = !hasTaken(before, messageId) && hasTaken(after, messageId);
    if (cameHere || isUnanswered(before, messageId)) return view.report;
  }
  return undefined;
}

/** With the messages that the execution has taken since it began. */
export async function conversationOf({
  state,
  closedItself,
  journal,
}: RunView): Promise<RunState['conversation']> {
  return (state && !closedItself ? await withMessages(journal, state) : state)?.conversation;
}

/** The messages that a reply is to. It is named after the first. A steer, or a plain task, has only a number. */
export type Addressees = [string, ...string[]];

export const addresseesOf = ({ id, number = 1, others = [] }: Partial<Current> = {}): Addressees => [
  id ?? `#${number}`,
  ...others,
];

const KEPT = ['tool_use', 'end_turn', 'stop_sequence', 'pause_turn', 'compaction', INTERRUPTED];

/** A model call whose text, if it had any, is no part of the conversation. */
export async function isDiscarded(event: JournalEvent): Promise<boolean> {
  if (event.kind !== 'modelCall') return false;
  const reply = await replyOf(event);
  return !reply || (!KEPT.includes(reply.stopReason) && !(await event.input()).aside);
}

/** Whether a stop has come since this activity was scheduled. */
export async function wasStoppedSince(store: Store, activity: ContextRef): Promise<boolean> {
  for await (const event of new Journal(store, activity).backwards()) {
    if (event.kind === 'stop') return true;
    if (isActivity(event) && event.activityId === activity.activityId) break;
  }
  return false;
}

export interface Found {
  /** Just before the reply begins. */
  place: Place;
  /** Some of its text may have been streamed and then discarded. */
  retried: boolean;
}

/** The reply to a message, or else the latest, up to a place. It reads back no further than that reply. */
export async function findReply(
  store: Store,
  { at: end = Infinity, ...last }: Execution & { at?: number },
  { to, onlyLatest }: { to?: string; onlyLatest?: boolean } = {},
): Promise<Found | undefined> {
  let found: (Found & { number?: number }) | undefined;
  try {
    for (let execution: Execution | undefined = last; execution;) {
      const journal: Journal = new Journal(store, execution);
      execution = undefined;
      for await (const event of journal.backwards()) {
        const input = event.kind === 'began' && (await event.input());
        if (isCarried(input)) execution = input.from;
        if (event.at > end && journal.execution.runId === last.runId) continue;
        const checkpoint = await checkpointIn(event);
        if (!checkpoint) continue;
        const { message } = checkpoint;
        if (found && found.number !== message?.number) return found;
        if (to !== undefined && !addresseesOf(message).includes(to)) {
          if (onlyLatest) return undefined;
          continue;
        }
        const retried = found?.retried || (await isDiscarded(event));
        found = { place: { ...journal.execution, at: event.at - 1 }, retried, number: message?.number };
      }
    }
  } catch (error) {
    if (!store.isGone(error)) throw error;
  }
  return found;
}

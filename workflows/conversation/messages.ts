// A run that takes messages answers them one at a time, and waits for the next with no worker.
import { receiptKey, sentIn, turnedAway, unknownKeyOf } from '../../src/core/conversation/messages';
import { rewindDue } from '../../src/core/conversation/replace';
import { endingOf, resumptionIn, takenUpWith } from '../../src/core/conversation/resumption';
import { stopTold } from '../../src/core/conversation/stop';
import {
  hasNews,
  messagesBegun,
  messagesRead,
  messageTaken,
  passedOver,
  replyEnded,
} from '../../src/core/conversation/transitions';
import type { Fact } from '../../src/core/run/facts';
import type { Milestone } from '../../src/core/run/protocol';
import { CANCELLED, RUNNING, type Ending } from '../../src/core/run/report';
import { resultsIn } from '../../src/core/transcript/authors';
import { refreshAgent } from './refresh';
import { rollOver, type Rollover } from '../rollover';
import type { Run } from '../run';
import { showStopping, stopIfReplaced } from './stop';

/** Takes the signal `send`. It gives what is wrong with one that is no message. */
export function takeMessage(run: Run, input: unknown): Fact | undefined {
  const sent = sentIn(input);
  if ('problem' in sent) return { code: 'invalid', text: sent.problem };
  const refused = unknownKeyOf(input);
  const receipt = refused && run.isCurrent ? turnedAway(refused) : passedOver(run.state, sent);
  if (receipt) run.acknowledge({ of: receiptKey(sent), ...receipt });
  else {
    run.apply(messageTaken, sent);
    stopIfReplaced(run);
    run.family.withdraw();
  }
  return receipt?.fact;
}

/** Takes the signal `resume`. Of two that race, the first counts. */
export function takeResume(run: Run, input: unknown): void {
  const resumption = resumptionIn(input);
  const { between, idles } = run.state.conversation ?? {};
  if (resumption && idles && between === 'ended') run.resumption ??= resumption;
  else run.ignore({ code: 'ignored-resume', why: resumption ? 'not-ended' : 'unreadable' });
}

/** Whether a conversation that is between two replies has been given something to do. */
export const isWoken = (run: Run): boolean => hasNews(run.state) || run.resumption !== undefined;

/** Waits for that. False if `timeouts.conversation` passes first. A cancel makes it throw. */
export async function isWokenInTime(run: Run): Promise<boolean> {
  const { conversationMs: idleMs } = run.state.rules.timeouts;
  if (idleMs === undefined || isWoken(run)) return true;
  if (await run.runtime.until(() => isWoken(run), idleMs, { summary: 'idle' })) return true;
  run.note({ code: 'idle-too-long', idleMs });
  return false;
}

const FIRST_PAUSE_MS = 10_000;

/**
 * A failure between two replies is no message's own, as when Temporal cannot be read. It is tried again at longer and
 * longer intervals, or as soon as someone says something. A cancel is left for the loop to meet.
 */
export async function pauseAfter(run: Run, { fact }: Ending, earlier: number): Promise<void> {
  const { conversation, inbox } = run.state;
  const hasChanged = () => run.state.conversation !== conversation || run.state.inbox !== inbox;
  run.note(fact, 'retry');
  await run.runtime
    .until(hasChanged, FIRST_PAUSE_MS * 2 ** earlier, { summary: 'try again' })
    .catch(() => false);
}

export const hasWaitingMessage = ({ state }: Run): boolean => Boolean(state.conversation?.waiting.length);

/** Waits for the next message, and comes to it. A cancel makes it throw. */
export async function nextMessage(run: Run): Promise<Ending | Rollover | undefined> {
  if (!isWoken(run)) await run.runtime.until(() => isWoken(run));
  run.skipTime();
  // A brake, and a pool that was of no use, hold for one execution.
  const startsAfresh = (run.resumption ?? run.family.braked ?? run.pool.problem) && run.isCurrent;
  if (startsAfresh || run.rolloverDue()) {
    const rollover = await rollOver(run);
    if (rollover) return withResumption(run, rollover);
    if (run.resumption) return CANCELLED;
  }
  run.savingForWrapUp = run.state.rules.wrapUp;
  return beginMessages(run, 1);
}

/** A resume begins an execution, as that of a closed run does, so readers find its changes in an input. */
function withResumption({ resumption }: Run, { next }: Rollover): Rollover {
  if (!resumption) return { next };
  const state = takenUpWith(next.state, endingOf(next.state), resumption);
  return { next: { ...next, state, traceparent: resumption.traceparent, resumedBy: resumption.by } };
}

/** Comes to this many of the waiting messages. */
export function beginMessages(run: Run, count: number): Promise<Ending | undefined> {
  const { pool } = run.state.rules;
  run.apply(messagesBegun, count);
  if (run.state.rules.pool !== pool) run.pool.forget(run.runtime.now());
  run.show(RUNNING);
  return refreshAgent(run);
}

/** Adds the messages that the run has come to, to the next request. What they replace must have gone first. */
export function readMessages(run: Run): void {
  const { conversation, paused, message } = run.state;
  if (!conversation?.unread || paused || rewindDue(run.state)) return;
  run.apply(messagesRead);
  run.note({ code: 'message-read', number: message?.number });
}

/** Whether the workflow stays open after this ending. */
export function goesOn(run: Run, { status }: Ending): boolean {
  const { conversation } = run.state;
  // An ending between two messages is the execution's own, and would only come again.
  if (!conversation || conversation.between || status === 'cancelled') return false;
  // Retention would delete a closed workflow, and with it the spend and the record of effects.
  if (conversation.idles && run.isCurrent) return true;
  if (run.family.braked) return false;
  return hasWaitingMessage(run) || (status === 'answered' && conversation.idles === true);
}

/** Ends the reply that is under way, if one is, and says which messages it was to. */
export function endReply(run: Run, ending: Ending): Pick<Milestone, 'messages' | 'callers' | 'unsent'> {
  const { conversation } = run.state;
  if (!conversation || conversation.between) return {};
  const isStopped = ending.reason === 'interrupted';
  const unsent = isStopped ? run.state.pending.filter((message) => resultsIn(message).length > 0) : undefined;
  if (isStopped) {
    // Even a message that no request has carried was said, and has had its reply.
    readMessages(run);
    run.apply(stopTold);
  }
  if (run.state.stop) showStopping(run, null);
  run.apply(replyEnded, ending);
  const callers = conversation.answering.flatMap(({ traceparent }) => traceparent ?? []);
  return {
    messages: conversation.answering.map(({ messageId }) => messageId),
    callers: callers.length > 0 ? callers : undefined,
    unsent,
  };
}

// Where a conversation's messages stood in an execution that did not close itself, as when it was terminated.
import type { Ending } from '../run/report';
import type { RunState } from '../run/state';
import { hasTaken, type Sent } from './messages';
import { rewindDue, stands } from './replace';
import { stopTold } from './stop';
import { changed, hasOtherVars, messagesRead, messageTaken, replyEnded, talkOf } from './transitions';

/** What the execution's journal shows. */
export interface Traces {
  /** The messages that it was sent, and has not turned away. */
  sent: Sent[];
  /** How many messages had been read by its last request, if it made one. */
  read?: number;
  /** The ids of the messages whose replies it ended. */
  replied: string[];
  /** How the latest reply ended, if it did, and to which messages. One to a steer has none. */
  ended?: { standing: Ending; messages?: string[] };
}

/** No worker may have been there to refuse it. */
const isFutile = (state: RunState, sent: Sent) =>
  hasOtherVars(state, sent) ||
  hasTaken(state.conversation, sent.messageId) ||
  (sent.replaces !== undefined && !stands(state.conversation, sent.replaces));

/** `state` is that of the execution's start, with the progress of its last checkpoint. */
export function messagesRecovered(state: RunState, { sent, replied, ended, ...traces }: Traces): RunState {
  const first = talkOf(state);
  const { read = first.read } = traces;
  const all = talkOf(sent.reduce((so, each) => (isFutile(so, each) ? so : messageTaken(so, each)), state));
  const before = all.answering.slice(0, all.answering.length - first.unread);
  const queue = [...all.answering.slice(before.length), ...all.waiting];
  const isReplied = ({ messageId }: Sent) => replied.includes(messageId);
  const isInHand = ({ messageId }: Sent) => messageId === state.message?.id;

  const carried = queue.slice(0, read - first.read);
  // A message whose reply ended before any request carried it gets no other. It goes with the next request.
  const passed = Math.max(
    carried.length,
    first.between ? first.unread : 0,
    queue.findLastIndex(isReplied) + 1,
    queue.findIndex(isInHand),
  );
  const [unread, waiting] = [queue.slice(carried.length, passed), queue.slice(passed)];
  // One reply is to several messages if the later ones withdrew its calls.
  const open = [...(first.between ? [] : before), ...carried].filter((each) => !isReplied(each));
  const isUnmoved = !ended && carried.length === 0;
  const last = [...before, ...carried].filter(
    (each) => isUnmoved || ended?.messages?.includes(each.messageId),
  );
  // The run had come to the next message and no further, so it comes to it again.
  const notBegun = open.length === 0 && waiting.some(isInHand);
  const recovered = changed(state, {
    taken: all.taken,
    retired: all.retired,
    waiting,
    answering: [...(open.length > 0 ? open : last), ...unread],
    unread: unread.length,
    read,
    between: notBegun ? 'answered' : carried.length > 0 ? undefined : first.between,
  });
  return {
    ...(ended && !notBegun ? replyEnded(recovered, ended.standing) : recovered),
    // What the model was last told is not known, so the next message says it again.
    instructions: (state.message?.number ?? 1) > 1 ? state.instructions && { hash: '' } : state.instructions,
  };
}

/** What a stop adds to the next request, which no journal has until that request is made. */
export const stopRecovered = (state: RunState): RunState =>
  stopTold(talkOf(state).unread > 0 && !rewindDue(state) ? messagesRead(state) : state);

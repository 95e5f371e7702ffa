// A message can take the place of an earlier one, and of all that followed that one.
import type { Rulebook } from '../rulebook';
import type { Rewound } from '../run/protocol';
import { bookOf, type RunState } from '../run/state';
import { cut } from '../text';
import type { ToolResult } from '../tools/results';
import { personSays, quoted, runnerNote } from '../transcript/authors';
import type { Message } from '../transcript/messages';
import { hasTaken, markOf, NO_MESSAGES, type Conversation, type Held, type Sent } from './messages';

/** The id by which people know a message. Every version of it has the same. */
export const placeOf = ({ messageId, replaces }: Sent): string => replaces ?? messageId;

/** Whether some version of the message is still part of the conversation. */
export const stands = (conversation: Conversation | undefined, id: string): boolean =>
  conversation?.taken.includes(markOf(id)) ?? false;

/** Whether the run has come to the message, and put it in a request. */
export function hasRead(conversation: Conversation | undefined, id: string): boolean {
  const { answering, unread, waiting } = conversation ?? NO_MESSAGES;
  const ahead = [...answering.slice(answering.length - unread), ...waiting];
  return hasTaken(conversation, id) && !ahead.some(({ messageId }) => messageId === id);
}

/** Makes way for a message that replaces `id`. What is under way or waiting keeps its turn, so its sender is answered. */
export function withoutMessagesFrom(conversation: Conversation, id: string, by: string): Conversation {
  const { taken, retired = [], waiting, answering } = conversation;
  const at = taken.indexOf(markOf(id));
  if (at < 0) return { ...conversation, taken: [...taken, markOf(id)], retired: [...retired, markOf(by)] };
  const gone = new Set(taken.slice(at));
  const marked = (held: Held): Held => (gone.has(markOf(placeOf(held))) ? { ...held, replaced: true } : held);
  return {
    ...conversation,
    taken: taken.slice(0, at + 1),
    retired: [...retired, ...taken.slice(at + 1), markOf(by)],
    waiting: waiting.map(marked),
    answering: answering.map(marked),
  };
}

/** The ids of those that a later one has replaced, among a conversation's latest messages in their order. */
export function replacedAmong(messages: Sent[]): Set<string> {
  const gone = new Set<string>();
  let until: string | undefined;
  for (const { messageId, replaces } of messages.toReversed()) {
    if (until !== undefined) gone.add(messageId);
    until = messageId === until ? undefined : (until ?? replaces);
  }
  return gone;
}

export function unreplaced(messages: Held[]): Held[] {
  const gone = replacedAmong(messages);
  return messages.filter(({ messageId }) => !gone.has(messageId));
}

/** The message for which the context must be cut before the next request. Any later one replaces only what is unread. */
export function rewindDue({ conversation = NO_MESSAGES }: RunState): Held | undefined {
  const { answering, unread } = conversation;
  const first = unreplaced(answering.slice(answering.length - unread)).find(({ replaces }) => replaces);
  return first?.rewound ? undefined : first;
}

/** What follows a context that now ends where the replaced message began. Spend and the record of effects stay. */
export function rewound(
  state: RunState,
  { messageId }: Held,
  { pending, notes, effects, reminded }: Rewound,
): RunState {
  const conversation = state.conversation!;
  const text = state.instructions?.text;
  const instructions = text === undefined ? [] : [runnerNote(bookOf(state).people.newInstructions(text))];
  // A steer that has had no reply may be someone else's, and is not taken back with the message.
  const steers = (state.steering ?? [])
    .map((steer) => personSays(steer, state.rules))
    .filter((steer) => !pending.some(({ content }) => content === steer.content));
  return {
    ...state,
    conversation: {
      ...conversation,
      answering: conversation.answering.map((held) =>
        held.messageId === messageId ? { ...held, rewound: [...notes, ...instructions, ...steers] } : held,
      ),
    },
    pending,
    reminded,
    effects: { ...state.effects, ...effects },
    summaryFailed: undefined,
    paused: false,
  };
}

export interface Deed {
  name: string;
  input: unknown;
  result: ToolResult;
}

/** Tells the model what was done in replies that it can no longer see. `words` are for those that were not replaced. */
export function noteOfEffects(book: Rulebook, calls: Deed[], words = {}): Message[] {
  if (calls.length === 0) return [];
  const { mostListed, bytesEach } = book.people.replaced;
  const says = { ...book.people.replaced.says, ...words };
  const lines = calls.slice(-mostListed).map(({ name, input, result }) => {
    const outcome =
      result.status !== 'error' ? says.done : result.outcome === 'unsure' ? says.unsure : says.failed;
    return `- ${name} ${cut(JSON.stringify(input ?? {}), bytesEach)} ${outcome} ${JSON.stringify(cut(result.text, bytesEach))}`;
  });
  const earlier = calls.slice(0, -mostListed).map(({ name }) => name);
  const more = earlier.length > 0 ? [says.earlier(earlier.length, [...new Set(earlier)])] : [];
  return [runnerNote([says.effects, quoted([...more, ...lines].join('\n')), says.advice].join('\n'))];
}

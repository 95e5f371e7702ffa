// How messages pass through a run: they wait, begin, join a request, and have their reply.
import { spent } from '../budget/ledger';
import { leftForNextMessage } from '../files/transitions';
import { NEW_GUARD } from '../guard/guard';
import { NEW_TRAIL } from '../guard/observation';
import { hash } from '../ids';
import { labelsIn } from '../run/labels';
import type { Ending } from '../run/report';
import { bookOf, type RunState } from '../run/state';
import { varsHash } from '../run/vars';
import { sizeOf } from '../text';
import { withoutMessageScoped } from '../tools/effects';
import { personSays, runnerNote } from '../transcript/authors';
import { blocksOf, withoutFacts, type Message } from '../transcript/messages';
import {
  hasTaken,
  markOf,
  NO_MESSAGES,
  turnedAway,
  type Conversation,
  type Receipt,
  type Sent,
  type Stop,
} from './messages';
import { stands, unreplaced, withoutMessagesFrom } from './replace';

export const talkOf = ({ conversation = NO_MESSAGES }: RunState) => conversation;

export const changed = (state: RunState, changes: Partial<Conversation>): RunState => ({
  ...state,
  conversation: { ...talkOf(state), ...changes },
});

export const hasOtherVars = (state: RunState, { vars }: Sent) =>
  vars !== undefined && vars !== (state.vars?.hash ?? varsHash(undefined));

/** Why the run will not take a message, if it will not. */
export function passedOver(state: RunState, sent: Sent): Omit<Receipt, 'of'> | undefined {
  const { waiting, answering } = talkOf(state);
  if (hasOtherVars(state, sent)) return turnedAway({ code: 'other-vars' });
  if (hasTaken(state.conversation, sent.messageId)) return { repeated: true };
  if (sent.replaces !== undefined && !stands(state.conversation, sent.replaces))
    return turnedAway({ code: 'no-such-message', messageId: sent.replaces });
  const backlog = [
    waiting,
    answering,
    withoutFacts(state.pending).filter(({ content }) => blocksOf(content)[0]?.type !== 'tool_result'),
  ];
  return sizeOf([backlog, sent]) > bookOf(state).people.backlogBytes
    ? turnedAway({ code: 'backlog-full' })
    : undefined;
}

export function messageTaken(state: RunState, sent: Sent): RunState {
  const { messageId, content, replaces, limits, pool, traceparent } = sent;
  const before = talkOf(state);
  const { taken, retired, waiting, answering } =
    replaces === undefined
      ? { ...before, taken: [...before.taken, markOf(messageId)] }
      : withoutMessagesFrom(before, replaces, messageId);
  const { mostTaken } = bookOf(state).people;
  const labels = labelsIn({ labels: { ...sent.labels, ...state.labels } }) ?? state.labels;
  return changed(
    { ...state, labels },
    {
      taken: taken.slice(-mostTaken),
      retired: retired?.slice(-mostTaken),
      ...(sent.reasoning && { reasoning: true }),
      answering,
      waiting: [...waiting, { messageId, content, replaces, limits, pool, traceparent }],
    },
  );
}

/** The task of a run that `send` began is its first message. */
export function conversationBegun(state: RunState, first: Sent, later: Sent[]): RunState {
  const begun = changed(state, {
    taken: [markOf(first.messageId)],
    answering: [first],
    idles: true,
    archived: true,
    ...(first.reasoning && { reasoning: true }),
  });
  const message = { number: 1, id: first.messageId, turns: 0, workingMs: 0 };
  return later.reduce(messageTaken, { ...begun, message });
}

/** Comes to the next `count` messages. They get a full allowance of turns and time, and a clean record. */
export function messagesBegun(state: RunState, count: number): RunState {
  const { waiting, answering, unread, between } = talkOf(state);
  const next = waiting.slice(0, count);
  const limits = next.reduce((all, sent) => ({ ...all, ...sent.limits }), state.rules.limits);
  const { turns, workingMs, message } = state;
  // Only between two replies has the old pool been repaid. A new one counts what is spent from now on.
  const pool = between && next.findLast((sent) => sent.pool)?.pool;
  return {
    ...changed(state, {
      waiting: waiting.slice(count),
      answering: [...(between ? answering.slice(answering.length - unread) : answering), ...next],
      unread: unread + next.length,
      between: undefined,
    }),
    message: {
      number: (message?.number ?? 1) + 1,
      id: next[0]?.messageId,
      others: next.length > 1 ? next.slice(1).map(({ messageId }) => messageId) : undefined,
      turns,
      workingMs,
      limits: isSame(limits, state.rules.limits) ? message?.limits : limits,
      pool: pool ?? message?.pool,
    },
    pending: leftForNextMessage(state, limits),
    rules: { ...state.rules, limits, pool: pool ?? state.rules.pool },
    loan: pool ? { base: spent(state.ledger).nano, upTo: 0 } : state.loan,
    maxTokens: Math.min(state.maxTokens, limits.outputTokens),
    effects: withoutMessageScoped(state.effects),
    reminded: state.reminded && { money: state.reminded.money, tokens: state.reminded.tokens },
    trail: NEW_TRAIL,
    polls: {},
    text: '',
    strikes: 0,
    repairs: 0,
    unmet: undefined,
    // Each message is a task of its own, and begins on the first model unless a person has named another.
    choice: state.choice && 'model' in state.choice ? state.choice : undefined,
    tries: (state.tries ?? state.rules.escalate) && {
      escalations: state.tries?.escalations ?? 0,
      ended: [],
      from: { nano: spent(state.ledger).nano, turns },
    },
    lastWarning: undefined,
    stopDetails: undefined,
    outage: undefined,
    losses: undefined,
    stop: state.stop ?? stopAmong(next, waiting.length - next.length),
  };
}

function stopAmong(messages: Sent[], behind: number): Stop | undefined {
  const stop = messages.findLast((sent) => sent.stop)?.stop;
  return stop && { ...stop, behind };
}

const isSame = (one: object, other: object) => JSON.stringify(one) === JSON.stringify(other);

/** This comes after any compaction, which would otherwise summarise them unread. Like a steer, they override the guard. */
export function messagesRead(state: RunState): RunState {
  const { answering, unread, read } = talkOf(state);
  const said = unreplaced(answering.slice(answering.length - unread)).flatMap(({ content, rewound = [] }) => [
    personSays(content, state.rules),
    ...rewound,
  ]);
  return {
    ...changed(state, { unread: 0, read: read + unread }),
    pending: [...state.pending, ...said],
    guard: NEW_GUARD,
  };
}

export const replyEnded = (state: RunState, { status, reason }: Ending): RunState =>
  changed(
    { ...state, stop: undefined },
    {
      between: status === 'answered' ? 'answered' : 'ended',
      endedAs: reason,
      steersLeft: status === 'answered' ? undefined : state.inbox.length,
    },
  );

export const archivedIs = (state: RunState, archived: boolean): RunState => changed(state, { archived });

/** Between two replies: whether someone has said something that begins another. */
export const hasNews = (state: RunState): boolean =>
  talkOf(state).waiting.length > 0 || state.inbox.length > (talkOf(state).steersLeft ?? 0);

/** The prompt cannot change, so instructions that have are said in the conversation. */
export const instructionsChanged = (state: RunState, text: string): RunState => ({
  ...state,
  instructions: { hash: hash(text), text },
  pending: [...state.pending, runnerNote(bookOf(state).people.newInstructions(text))],
});

/** A summary keeps only the first message's text as it was written. This puts back what else must stay word for word. */
export function restated(state: RunState): Message[] {
  const { people } = bookOf(state);
  const { answering, unread } = talkOf(state);
  const read = unreplaced(answering).filter((held) => answering.indexOf(held) < answering.length - unread);
  const isFirst = (state.message?.number ?? 1) === 1;
  const asked = isFirst
    ? read.filter(({ content }) => blocksOf(content).some(({ type }) => type !== 'text'))
    : read;
  const text = state.instructions?.text;
  return [
    ...(text === undefined ? [] : [runnerNote(people.newInstructions(text))]),
    ...(asked.length > 0 ? [runnerNote(people.beingAnswered, 'repeats')] : []),
    ...asked.map(({ content }) => personSays(content, state.rules)),
  ];
}

/** For a client that opens a closed run again with a message. What the run was doing is left where it ended. */
export const reopened = (state: RunState, endedAs?: string): RunState =>
  changed(state, {
    idles: true,
    between: talkOf(state).between ?? 'ended',
    endedAs: talkOf(state).between ? talkOf(state).endedAs : endedAs,
  });

/** For a resume: goes on with the message that had no answer. */
export const replyResumed = (state: RunState): RunState => changed(state, { between: undefined });

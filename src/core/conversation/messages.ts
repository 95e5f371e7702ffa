// A run that takes messages. Histories keep these shapes for good.
import type { Heading } from '../budget/daybook';
import type { Amount } from '../budget/ledger';
import { hash, traceparentIn } from '../ids';
import { isRecord } from '../json';
import { say, type Fact } from '../run/facts';
import { labelsProblem, type Labels } from '../run/labels';
import type { RunLimits } from '../run/rules';
import { oneLine } from '../text';
import { contentProblem, type Content } from '../transcript/content';
import type { Message } from '../transcript/types';

export const MAX_SENT_BYTES = 256 * 1024;
export const MAX_MESSAGE_ID = 200;

export interface Stop {
  by?: string;
  /** How many messages were waiting when it came. */
  behind?: number;
}

/** A stopped call whose stream has not ended. */
export interface BillDue {
  attempt: string;
  /** What the ledger holds for it meanwhile. */
  held: Amount;
  stoppedAt: number;
  /** Where the daybook has it. */
  heading: Heading;
}

/** A message, as the signal `send` carries it. */
export interface Sent {
  messageId: string;
  content: Content;
  /** The id of an earlier message. This one takes the place of that, and of all after it. */
  replaces?: string;
  /** The hash of the sender's `vars`, if it gave any. */
  vars?: string;
  /** New totals, from this message on. */
  limits?: Partial<RunLimits>;
  /** Those that the conversation lacks are added to it. */
  labels?: Labels;
  /** The pool that pays from this message on. */
  pool?: string;
  /** Tells one sending of a message from another. */
  nonce?: string;
  /** As in a run's input, from this message on. */
  reasoning?: true;
  /** The sender's span. */
  traceparent?: string;
  /** Set by the run, when the reply is stopped before it has begun. */
  stop?: Stop;
}

/** A message that has been taken. */
export interface Held extends Sent {
  /** A later message has taken its place. */
  replaced?: true;
  /** Set once what it replaces has left the context: what the model is to be told after this message. */
  rewound?: Message[];
}

export interface Conversation {
  /** A mark of each message that has been taken, in order. */
  taken: string[];
  /** Those that have left that list because an earlier one was replaced, and those of the replacements. */
  retired?: string[];
  /** Those that the run has not come to, oldest first. */
  waiting: Held[];
  /** Those that the latest reply is to, or the next one will be. */
  answering: Held[];
  /** How many of those, from the end, have yet to join a request. */
  unread: number;
  /** How many messages after the first have joined a request. */
  read: number;
  /** The reply has ended, with an answer or without one, and the next message has not begun. */
  between?: 'answered' | 'ended';
  /** The reason for which it ended without one. */
  endedAs?: string;
  /** How many steers it left unread. They wait for the next message, since it would end in the same way for them. */
  steersLeft?: number;
  /** A page shows its thinking. This stays on, since each change would cost the prompt cache. */
  reasoning?: true;
  /** Its workflow stays open after a reply. One that a caller began as a single task closes as usual. */
  idles?: true;
  /** Every earlier execution has an archive. */
  archived?: boolean;
}

export const NO_MESSAGES: Conversation = { taken: [], waiting: [], answering: [], unread: 0, read: 0 };

/** The message that the run is answering, and what the run had used when it came to it. */
export interface Current {
  /** From 1. */
  number: number;
  /** A steer that woke the conversation has none. */
  id?: string;
  /** The ids of any later messages that have the same reply, because they withdrew a call together. */
  others?: string[];
  turns: number;
  workingMs: number;
  /** The run's limits, if a message has changed them. */
  limits?: RunLimits;
  /** The same for its pool. */
  pool?: string;
}

/** What became of a signal, where its sender could not tell otherwise. It is written to the memo. */
export interface Receipt {
  /** The signal's nonce or, without one, the id of its message or its call. */
  of: string;
  /** The message had been taken before. */
  repeated?: true;
  /** Why it was turned away, as a sentence and as a fact. */
  refused?: string;
  fact?: Fact;
}

export const turnedAway = (fact: Fact): Omit<Receipt, 'of'> => ({ refused: say(fact), fact });

export const markOf = (messageId: string): string => hash(messageId, 12);

export const hasTaken = (conversation: Conversation | undefined, messageId: string): boolean =>
  [conversation?.taken, conversation?.retired].some((marks) => marks?.includes(markOf(messageId)));

export function isUnanswered(conversation: Conversation | undefined, id: string): boolean {
  const { waiting, answering, between } = conversation ?? NO_MESSAGES;
  return [...waiting, ...(between === 'answered' ? [] : answering)].some(({ messageId }) => messageId === id);
}

/** Whether the run will end a reply to this message, if it is left alone. */
export function isAhead(conversation: Conversation | undefined, id: string): boolean {
  const { waiting, answering, between } = conversation ?? NO_MESSAGES;
  return [...waiting, ...(between ? [] : answering)].some(({ messageId }) => messageId === id);
}

const SENT_KEYS = [
  'messageId',
  'content',
  'replaces',
  'vars',
  'limits',
  'labels',
  'pool',
  'nonce',
  'reasoning',
  'traceparent',
] satisfies (keyof Sent)[];

/** A later release may send a key that changes what a message means. */
export function unknownKeyOf(input: unknown): Fact | undefined {
  const key = Object.keys(input as object).find((each) => !(SENT_KEYS as string[]).includes(each));
  return key === undefined ? undefined : { code: 'unknown-key', key: oneLine(key, 40) };
}

export const receiptKey = ({ nonce, messageId }: Sent): string => nonce ?? messageId;

export const isMessageId = (id: unknown): id is string =>
  typeof id === 'string' && id !== '' && id.length <= MAX_MESSAGE_ID;

const LIMITS = ['nano', 'turns', 'tokens', 'timeMs', 'outputTokens'];

export const areLimits = (limits: unknown): limits is Partial<RunLimits> =>
  isRecord(limits) &&
  Object.entries(limits).every(
    ([name, value]) => LIMITS.includes(name) && Number.isSafeInteger(value) && Number(value) > 0,
  );

/** The message in a signal, which may have been typed into the Temporal UI, or what is wrong with it. */
export function sentIn(input: unknown): Sent | { problem: string } {
  if (!isRecord(input) || !isMessageId(input.messageId))
    return { problem: 'It must be like { "messageId": "m1", "content": "..." }.' };
  const { messageId, content, replaces, vars, limits, nonce } = input;
  if (replaces !== undefined && !isMessageId(replaces))
    return { problem: 'Its "replaces" must be the id of an earlier message.' };
  const problem = contentProblem('message', content, MAX_SENT_BYTES);
  if (problem) return { problem };
  if (limits !== undefined && !areLimits(limits))
    return { problem: 'Its limits cannot be read. Set them with client.send or client.resume.' };
  const { labels, pool } = input;
  const unlabelled = labels !== undefined && labelsProblem(labels);
  if (unlabelled) return { problem: `It cannot be used: ${unlabelled}.` };
  if (pool !== undefined && !(typeof pool === 'string' && /^[\w-]{1,64}$/.test(pool)))
    return { problem: "Its pool must be a pool's name." };
  const traceparent = traceparentIn(input);
  return {
    messageId,
    content,
    replaces,
    vars,
    limits,
    labels,
    pool,
    nonce: isMessageId(nonce) ? nonce : undefined,
    ...(input.reasoning === true && { reasoning: true }),
    traceparent,
  } as Sent;
}

// One attempt at a model call, and what comes of it.
import type { Charge } from '../../budget/cost';
import type { Amount } from '../../budget/ledger';
import type { ModelFault } from '../../model/faults';
import type { Destination } from '../../model/routes';
import type { ContextRef, ContextSize, SideRequest } from '../../transcript/context';
import type { Message, Reply } from '../../transcript/messages';
import type { MessageFacts } from '../../transcript/types';
import type { ModelRoute, Rules } from '../rules';
import type { Outage } from '../state';
import type { Checkpoint, Timed } from './record';

export interface ModelRequest {
  context: ContextRef;
  /** Only what is new since `context`. */
  messages: Message[];
  route: ModelRoute;
  effort?: Rules['effort'];
  /** A page shows the thinking. */
  reasoning?: true;
  aside?: SideRequest;
}

/** A run's place at the gate of its model. */
export interface Ticket {
  /** When it first came with this request or, in an outage, last failed. The earliest goes first. */
  since: number;
  notBefore?: number;
  /** It has `timeouts.outage`, and either still has retries or is already waiting an outage out. */
  outage?: 'on' | 'waiting';
}

export interface GateRequest extends Destination {
  ticket: Ticket;
  waitMs: number;
  /** What the run is waiting out, for a worker that has not met it. */
  outage?: Outage;
}

/** `ready` is false when the time was up first. A `fault` is another run's, which this one would have met too. */
export type GateAnswer = Timed<{ ready: boolean; fault?: ModelFault }>;

export type ModelOutcome = ({ reply: ModelReply } | { fault: ModelFault }) & {
  /** The messages that the worker marked for the cache. */
  marks?: number[];
  /** It was stopped, and the worker will signal its bill. */
  billFollows?: { attempt: string; atMost?: Amount };
};

/** An attempt that is on its way in a message batch of `size` requests. */
export interface Batched {
  batch: { id: string; size: number; customId: string; activityId: string };
  marks?: number[];
  /** All the attempts in the batch, packed. */
  members?: string;
}

export interface CollectRequest extends Batched {
  /** The run, an item of this job, is cancelled. */
  cancelFor?: string;
}

/** `waiting` is false where there is no point in it: the batch goes on for others, and this run is cancelled. */
export type BatchLook = Timed<ModelOutcome> | { waiting: boolean; problem?: string };

export interface ModelAttempt extends Omit<ModelRequest, 'context'> {
  checkpoint: Checkpoint;
  /** Those of `messages`. They travel apart, since a worker of format 2 would pass them on to the provider. */
  facts?: (MessageFacts | null)[];
  /** How many of this execution's steering messages the model has been sent. */
  steersRead: number;
  /** The same for a conversation's messages after the first, over the whole run. */
  messagesRead?: number;
  maxTokens: number;
  deadlineMs: number;
  idleMs: number;
  ticket?: Ticket;
  /** Server tools add to the input while a call runs. */
  soft?: true;
  /** The model is in the middle of a turn, which a part of a reply cannot close. */
  paused?: true;
  /** The run was frozen with rulebook 1 or 2. Only the exception is said, since every attempt is stored. */
  earlierRules?: true;
  /** Nothing is sent. This is what a stopped attempt had said when its worker was lost, and becomes the reply. */
  said?: string;
  /** That of the workflow. Absent before format 3. */
  format?: number;
}

export interface ModelReply extends Reply {
  /** Undefined when the bill is unknown. */
  charge?: Charge;
  /** The context that this reply makes, should the workflow accept it. */
  context: ContextRef;
  /** After a summary: the size of that context. */
  size?: ContextSize;
}

/** A stretch of the text that a model call is streaming. A new `attempt` replaces the text of the last. */
export interface LiveText {
  run: string;
  attempt: string;
  turn: number;
  /** Where `text` starts in the attempt's whole text. */
  offset: number;
  text: string;
  /** The start of the thinking, if a page shows it. */
  thinking?: string;
}

// What the workflow and the activities say to each other. Histories keep these shapes for good, and the
// readers in src/history depend on them: add fields, but never rename or repurpose one.
import type { LoanRequest } from '../../budget/pool';
import type { Unmet } from '../../finishing/shapes';
import type { JobActivities } from '../../job/protocol';
import type { ModelFault } from '../../model/faults';
import type { Destination } from '../../model/routes';
import type { Effects } from '../../tools/effects';
import type { ToolResult } from '../../tools/results';
import type { ContextRef, ContextSize } from '../../transcript/context';
import type { Bounds, Message } from '../../transcript/messages';
import type { Snapshot } from '../../workspace/snapshot';
import type { Searchable } from '../display';
import type { Report } from '../report';
import type { Listener, Progress } from '../state';
import type {
  DoneRequest,
  FreezeRequest,
  Frozen,
  ModelChange,
  PrepareRequest,
  Prepared,
  Refused,
  StoredPrompt,
} from './agent';
import type {
  BatchLook,
  Batched,
  CollectRequest,
  GateAnswer,
  GateRequest,
  ModelAttempt,
  ModelOutcome,
  ModelRequest,
} from './model';
import type { Milestone, Timed } from './record';
import type { InspectRequest, Inspection, ScreenRequest, ToolAttempt, ToolOutcome } from './tool';

export type * from './agent';
export type * from './model';
export type * from './record';
export type * from './tool';

export interface Notice extends Listener {
  hook: 'onWaiting' | 'onEnd';
  report: Report;
}

export interface Page {
  prompt?: StoredPrompt;
  messages: Message[];
  context: ContextRef;
  last: boolean;
  /** On the last page of a fork's copy. */
  size?: ContextSize;
}

export interface PageRequest {
  runId: string;
  source: ContextRef;
  offset: number;
  /** The source is another run's context, of this size. It goes on under the prompt of `frozen`. */
  fork?: { frozen: ContextRef; size: ContextSize; bounds?: Bounds; otherModel?: true };
  /** The pages copied so far. */
  onto?: ContextRef;
  /** A caller started this execution, and may have done so before. */
  checkId?: boolean;
}

export interface RewindRequest extends Destination {
  /** The id of the message that is replaced. */
  to: string;
  /** How the conversation stands now. */
  progress: Progress;
  pending: Message[];
}

/** How it stood before that message, with word of what has been done since. */
export interface Rewound extends Pick<Progress, 'context' | 'size' | 'reminded'> {
  /** The context is another execution's, or had another prompt or model, so it must begin a new prefix. */
  copy?: { otherModel?: true };
  /** Retention deleted the message's execution before it was archived, so the model can only be told. */
  isUncut?: true;
  pending: Message[];
  notes: Message[];
  /** The calls since then that are `once` for each message, as calls of the replacement. */
  effects: Effects;
}

/** The failure type with which a worker gives up the attempts of one that it knows to be dead. */
export const DEAD_WORKER_FAILURE = 'loopfuse.deadWorker';

/** A dead worker is noticed after two missed heartbeats and this much more. */
export const HEARTBEAT_SLACK_MS = 6000;

/** A tool's interval, from which every timeout follows. A model call beats less often within the same timeout. */
export const HEARTBEAT_MS = 1000;

export const heartbeatTimeoutFor = (everyMs = HEARTBEAT_MS): number => 2 * everyMs + HEARTBEAT_SLACK_MS;

/** The failure type with which a worker turns down, untried, an activity whose second argument is a later format. */
export const LATER_FORMAT_FAILURE = 'loopfuse.laterFormat';

/** The failure type of an activity that finds itself in a reset execution. */
export const RESET_FAILURE = 'loopfuse.reset';

export interface Activities extends JobActivities {
  freezeAgent(input: FreezeRequest): Promise<Frozen | Refused>;
  callModel(input: ModelAttempt): Promise<Timed<ModelOutcome | Batched>>;
  /** The journal takes an outcome that this finds for that of the attempt. */
  collectBatch(input: CollectRequest): Promise<BatchLook>;
  /** Shows that the run needs the batch no more, and deletes it if no other does. */
  releaseBatch(input: { id: string; members: string }): Promise<void>;
  /** Waits for a run's turn, with nothing reserved. */
  waitAtGate(input: GateRequest): Promise<GateAnswer>;
  /** The outcome of an attempt that Temporal lost, if this worker has it. The journal takes it for that attempt's own. */
  recallAttempt(input: { activityId: string }): Promise<Timed<ModelOutcome | Batched | ToolOutcome> | null>;
  /** It gives the fault of an outage and, where the count is `needed`, any other. */
  countTokens(input: ModelRequest & { needed?: true }): Promise<number | null | { fault: ModelFault }>;
  storeAttachments(input: { messages: Message[] }): Promise<{ messages: Message[] } | { problem: string }>;
  inspectCall(input: InspectRequest): Promise<Inspection>;
  runTool(input: ToolAttempt): Promise<Timed<ToolOutcome>>;
  screenResult(input: ScreenRequest): Promise<ToolResult>;
  /** Calls `forRun` again, and gives what of the worker's agent differs from the run's. */
  prepareMessage(input: PrepareRequest): Promise<Prepared | Refused>;
  changeModel(input: ModelChange): Promise<Prepared | Refused>;
  checkDone(input: DoneRequest): Promise<Timed<{ unmet?: Unmet } | { isStopped: true }>>;
  /** Throws when the hook does, to be tried again. */
  runHook(input: Notice): Promise<{ problem?: string }>;
  checkOutput(input: { agent: string; text: string }): Promise<{ output: unknown } | { problem: string }>;
  /** False if there is no such pool. */
  borrow(input: { runId: string; pool: string; request: LoanRequest }): Promise<boolean>;
  copyContext(input: PageRequest): Promise<Page | Refused>;
  rewind(input: RewindRequest): Promise<Rewound>;
  /** Keeps the journals of a conversation's earlier executions and, with `rollsOver`, of this one. */
  archive(input: { runId: string; rollsOver: boolean }): Promise<void>;
  recordMilestone(input: Milestone): Promise<void>;
  /** A pool outlives its runs, so it asks for the report without anything that was said. */
  readReport(input: { id: string; figuresOnly?: true }): Promise<Report>;
  /** For an execution that ends without rules of its own to say so. */
  checkSearchable(input: object): Promise<Searchable>;
  /** As a subagent left them. */
  readFiles(input: { id: string }): Promise<Snapshot | null>;
  readEffects(input: { id: string }): Promise<Effects>;
}

export type ActivityName = keyof Activities;
export type InputOf<Name extends ActivityName> = Parameters<Activities[Name]>[0];
export type OutputOf<Name extends ActivityName> = Awaited<ReturnType<Activities[Name]>>;

/** The prefix keeps these apart from a user's own activities on the same worker. */
export const activityType = (name: string): string => `loopfuse.${name}`;

/**
 * Ends the type of an activity that asks a model of the AI SDK. A worker of 0.2.0 would send the request to Anthropic,
 * and it has no activity of this type.
 */
export const VIA_SDK = '.sdk';

export const activityName = (type: string): string => type.replace(activityType(''), '').replace(VIA_SDK, '');

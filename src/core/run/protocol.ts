// What the workflow and the activities say to each other. Histories keep these shapes for good, and the
// readers in src/history depend on them: add fields, but never rename or repurpose one.
import type { Charge } from '../budget/cost';
import type { Amount } from '../budget/ledger';
import type { LoanRequest } from '../budget/pool';
import type { Alias, FormerTool, OnceTool } from '../deploys/once-tools';
import type { Cut } from '../finishing/afresh';
import type { Choice, Unmet } from '../finishing/shapes';
import type { JobActivities } from '../job/protocol';
import type { ModelFault } from '../model/faults';
import type { Destination } from '../model/routes';
import type { Asking } from '../subagents/family';
import type { ToolCall } from '../tools/calls';
import type { Effects, SideEffect } from '../tools/effects';
import type { ForkRules } from '../tools/forks';
import type { ToolError, ToolResult } from '../tools/results';
import type { ContextRef, ContextSize, Prompt, SideRequest } from '../transcript/context';
import type { Bounds, Message, Reply } from '../transcript/messages';
import type { MessageFacts } from '../transcript/types';
import type { Snapshot } from '../workspace/snapshot';
import type { Searchable } from './display';
import type { Execution, RunInput } from './input';
import type { Ending, Report, Standing } from './report';
import type { Edition, ModelRoute, Rules, ToolRules } from './rules';
import type { Listener, Outage, Progress, RunState } from './state';
import type { PackedStep } from './step-log';
import type { FrozenVars, Scope } from './vars';

export interface Checkpoint extends Progress {
  /** The execution that wrote this, where it is not the context's. Any other that meets it is a reset. */
  runId?: string;
  /** The steps since the previous checkpoint. */
  steps: PackedStep[];
}

export interface FreezeRequest extends Omit<RunInput, 'task'> {
  /** The execution that asks. Any other that meets this is a reset. */
  runId: string;
  unknownKeys?: Record<string, unknown>;
  /** That of the run above a subagent. */
  inherited?: Scope;
  batch?: ModelRoute['batch'];
  /** It is a fork of a run with a workspace. */
  hasFiles?: true;
  /** What the files of that run, or of its parent, began with. */
  base?: Snapshot['base'];
  /** A caller chose the id, and may have used it before. */
  checkId?: boolean;
  /** That caller has looked, as `send` does. */
  idChecked?: true;
}

/** Why an execution may not begin. */
export interface Refused {
  ending: Ending;
  /** It was started under the id of a run that has begun, and this is that run's latest execution. */
  duplicates?: Execution;
}

/** A long list of deferred tools is stored as `packedTools`, in place of `tools`. */
export type StoredPrompt = Prompt & { packedTools?: string };

export interface Frozen {
  rules: Rules;
  prompt: StoredPrompt;
  context: ContextRef;
  size: ContextSize;
  warnings: string[];
  vars?: FrozenVars;
  /** The hash of what `forRun` added to the instructions. */
  instructions?: string;
  edition?: Edition;
  /** The first files of a workspace of its own. */
  files?: Snapshot;
}

export interface PrepareRequest {
  agent: string;
  scope?: Scope;
  /** The hash of what `forRun` last added to the instructions. */
  known?: string;
  /** A worker of format 2 passes over this, and so answers that the agent is the same. */
  held?: Held;
}

/** What a run has of its agent. */
export interface Held extends Destination, Pick<RunState, 'edition' | 'context' | 'size' | 'sessions'> {
  /** Its namespace lacked some search attributes, or its release did not know them. */
  wantsIndex?: true;
  hasFiles?: true;
  base?: Snapshot['base'];
  batch?: ModelRoute['batch'];
  /** Absent while the record of effects is empty. */
  once?: { tools: OnceTool[]; former?: FormerTool[] };
  /** A reply is under way, so nothing may change but what MCP servers list. */
  listsOnly?: true;
  /** The model that its rules are for, and the one that it is to be on. */
  choice?: Choice;
  wanted?: Choice;
}

export interface ModelChange extends Pick<PrepareRequest, 'agent' | 'scope'> {
  held: Held;
  afresh?: Afresh;
}

/** For a try that is not to see the work of the one before. */
export interface Afresh {
  why: string;
  pending: Message[];
  /** In a conversation: how many turns came before the message in hand. */
  messageAt?: number;
}

export interface DoneRequest extends Pick<PrepareRequest, 'agent' | 'scope'> {
  text: string;
  files?: Snapshot;
  timeoutMs: number;
}

/** Each is absent where the run is up to date. */
export interface Prepared {
  index?: Searchable;
  instructions?: string;
  change?: AgentChange;
  /** That change gives the run its first workspace. */
  files?: Snapshot;
  /** Why the worker's agent could not be read. */
  kept?: string;
}

export interface AgentChange {
  edition: Edition;
  rules: Omit<Rules, 'version' | 'limits' | 'searchable'>;
  /** The model that the run goes on with. */
  model: string;
  staysOnFallback?: true;
  /** The messages of the held context, under this prompt. Absent where prompt and model are the same. */
  prefix?: { prompt: StoredPrompt; otherModel?: true; cut?: Cut; context: ContextRef; size: ContextSize };
  /** Some of the tools that came, and that went. */
  added: string[];
  removed: string[];
  formerTools?: FormerTool[];
  aliases?: Alias[];
  /** What the model is told of the change. */
  note?: string;
  warnings: string[];
}

export interface ModelRequest {
  context: ContextRef;
  /** Only what is new since `context`. */
  messages: Message[];
  route: ModelRoute;
  effort?: Rules['effort'];
  /** A page shows the thinking. */
  reasoning?: true;
  showsThinking?: Rules['showsThinking'];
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
  /** An answer that writes a call in its text gets the stop reason `written_call`. */
  spotsWrittenCalls?: true;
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

export interface McpCall extends NonNullable<ToolRules['mcp']> {
  /** The session that last served this run, if any has. */
  session?: string;
}

export interface ToolTarget {
  agent: string;
  call: ToolCall;
  mcp?: McpCall;
  scope?: Scope;
}

export interface ToolOutcome {
  result: ToolResult;
  /** Where the tool threw, for a person. It has only the frames, since a hook may have changed the message. */
  stack?: string;
  /** The MCP session that served the call. */
  session?: string;
  /** That server has said that its tools have changed. */
  listChanged?: true;
  /** `beforeTool` let it through, and is not asked again at a retry. */
  allowed?: true;
  /** Nothing was tried, because another call that must run alone is running. */
  crowded?: true;
  /** How long a slow tool really took, where virtual time stood still for it. */
  realMs?: number;
  /** The workspace as the call left it. */
  files?: Snapshot;
  /** Of a workspace's command. */
  exitCode?: number;
  restored?: Restored;
}

/** A workspace was restored without the ignored files that it had, or its `setup` failed then. */
export interface Restored {
  setup?: string;
  hasFailed: boolean;
}

export interface ToolAttempt extends ToolTarget {
  checkpoint: Checkpoint;
  deed: SideEffect;
  workspace?: ToolRules['workspace'];
  approved?: Approved;
  /** `beforeTool` has already let it through. */
  allowed?: true;
  /** It was running when a worker died, so it runs apart from other such calls, to show which is to blame. */
  alone?: true;
  timeoutMs: number;
  textBytes: number;
  /** With `context.pageResults`: the size of a page. A longer result is stored. */
  pageBytes?: number;
  imageBytes: number;
  /** What is left for the turn's attachments. Absent under rulebook 1. */
  attachmentBytes?: number;
}

/**
 * The arguments that a person approved: `input`, or the model's own where that is left out. Where JSON cannot
 * carry them they are parsed again, and must have this `fingerprint`.
 */
export interface Approved {
  input?: unknown;
  fingerprint?: string;
}

export interface InspectRequest extends ToolTarget {
  context: ContextRef;
  /** With `always`, the answer has the parsed arguments. */
  approval?: ToolRules['approval'];
  timeoutMs?: number;
  /** Nobody will be asked about the call, so `beforeTool` hears of it only when it runs. */
  hookLater?: true;
  /** In a fork: where to look for the source's result of this call. */
  fork?: ForkRules & Pick<ToolRules, 'effect' | 'key'>;
}

/** What a call is, once its schema has parsed it. */
export interface Inspected {
  fingerprint: string;
  needsApproval: boolean;
  /** For a person to read. `input` is left out where it is the model's own, and can be run as it is where `exact`. */
  shown?: { input?: unknown; exact: boolean };
  /** What came of it in a fork's source, and its place in that record. */
  recorded?: { at: number; result: ToolResult };
}

/** Histories of version 1 lack `elapsedMs`. */
export type Inspection = ({ invalid: ToolError } | Inspected) & { elapsedMs?: number };

export interface ScreenRequest extends ToolTarget {
  context: ContextRef;
  result: ToolResult;
  textBytes: number;
  pageBytes?: number;
  /** There is no `afterTool` to show it to. */
  onlyStore?: true;
}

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

/** Written before a wait and at the end, so that the history tells how the run stands without a worker. */
export interface Milestone {
  checkpoint: Checkpoint;
  standing: Standing;
  /** At the end: all that a resume needs, less the text, which is in the history already. */
  state?: RunState;
  /** In a conversation: the ids of the messages that `standing` is the reply to. */
  messages?: string[];
  /** The spans of those who sent them. */
  callers?: string[];
  /** How many endings the run recorded before this. A trace tells its invocations apart by it. */
  endings?: number;
  /** After a stop: the last turn's results, which no request has carried yet. */
  unsent?: Message[];
  /** The reply has ended, but another message is waiting, so the run goes on. */
  more?: true;
  /** The calls of the turn that `standing` says are waiting: for each pending id, the model's id of the call. */
  callIds?: Record<string, string>;
  /** The `once` calls among them, which whoever was asked may carry out at any time. */
  sideEffects?: SideEffect[];
  /** The subagents whose calls `standing` lists. Their own journals have the last word, and the whole arguments. */
  subagents?: string[];
  /** In a conversation: what came of subagents' calls that a person was asked about. */
  results?: Asking['results'];
}

/** The outcome of an activity that is never retried by Temporal, and how long it worked. */
export type Timed<T> = T & { elapsedMs: number };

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

/** The prefix keeps these apart from a user's own activities on the same worker. */
export const activityType = (name: string): string => `loopfuse.${name}`;

/**
 * Ends the type of an activity that asks a model of the AI SDK. A worker of 0.2.0 would send the request to Anthropic,
 * and it has no activity of this type.
 */
export const VIA_SDK = '.sdk';

export const activityName = (type: string): string => type.replace(activityType(''), '').replace(VIA_SDK, '');

// What the workflow and the activities say to each other. Histories keep these shapes for good, and the
// readers in src/temporal depend on them: add fields, but never rename or repurpose one.
import type { ContextRef, ContextSize, Prompt } from './context';
import type { Charge } from './cost';
import type { Deed, Effects } from './effects';
import type { Fault } from './errors';
import type { ToolCall } from './fingerprint';
import type { Message } from './messages';
import type { LoanRequest } from './pool';
import type { Reply } from './replies';
import type { Ending, Report, Standing } from './report';
import type { ToolError, ToolResult } from './results';
import type { ModelRoute, Progress, Rules, RunState, ToolRules } from './state';
import type { PackedStep } from './step-log';

/** A number of milliseconds, or text such as `'90s'` or `'10m'`. */
export type Duration = number | string;

export interface Limits {
  /** The most that the provider may bill. Default 1. */
  usd?: number;
  /** Model replies. Default 50. */
  turns?: number;
  /** Input, cache and output tokens together. No default. */
  tokens?: number;
  /** Working time. Default one hour. */
  time?: Duration;
  /** The most for one reply. Default 32,000. */
  outputTokens?: number;
}

/** The input of `agentRun`. */
export interface RunInput {
  agent: string;
  task: string;
  /** Each replaces the agent's own. */
  limits?: Limits;
  /** A shared budget that must also cover the run. */
  pool?: string;
}

/** The input of an execution that goes on from another, after a rollover or a resume. */
export interface Carried {
  agent: string;
  state: RunState;
  from: Execution;
}

export interface Execution {
  workflowId: string;
  runId: string;
}

/** The input of a subagent. */
export interface Delegated extends RunInput {
  parent: { id: string; effects: Effects };
}

export type WorkflowInput = RunInput | Delegated | Carried;

export interface Checkpoint extends Progress {
  /** The execution that wrote this, where it is not the context's. Any other that meets it is a reset. */
  runId?: string;
  /** The steps since the previous checkpoint. */
  steps: PackedStep[];
}

export interface Frozen {
  rules: Rules;
  prompt: Prompt;
  context: ContextRef;
  size: ContextSize;
  warnings: string[];
}

export interface ModelRequest {
  context: ContextRef;
  /** Only what is new since `context`. */
  messages: Message[];
  route: ModelRoute;
  effort?: Rules['effort'];
  /** A call beside the conversation, which asks for a summary or a last answer. */
  aside?: Aside;
}

export interface Aside {
  purpose: 'summary' | 'wrap-up';
  instruction: string;
  /** Forbidding tools costs the prompt cache, so it is not always done. */
  forbidTools: boolean;
  /** Send this much of the transcript as plain text, because the whole is too long. */
  excerptBytes?: number;
}

export interface ModelAttempt extends Omit<ModelRequest, 'context'> {
  checkpoint: Checkpoint;
  /** How many of this execution's steering messages the model has been sent. */
  steersRead: number;
  maxTokens: number;
  deadlineMs: number;
  idleMs: number;
}

export interface ModelReply extends Reply {
  /** Undefined when the bill is unknown. */
  charge?: Charge;
  /** The context that this reply makes, should the workflow accept it. */
  context: ContextRef;
  /** After a summary: the size of that context. */
  size?: ContextSize;
}

export interface ModelFault extends Fault {
  /** The provider certainly billed nothing. */
  unbilled?: boolean;
  /** The prompt does not fit the model. */
  tooLong?: boolean;
  overloaded?: boolean;
  /** The size of the prompt, if the stream reported it before it broke. */
  promptTokens?: number;
}

export interface McpCall extends NonNullable<ToolRules['mcp']> {
  /** The session that last served this run, if any has. */
  session?: string;
}

export interface ToolTarget {
  agent: string;
  call: ToolCall;
  mcp?: McpCall;
}

export interface ToolOutcome {
  result: ToolResult;
  /** The MCP session that served the call. */
  session?: string;
}

export interface ToolAttempt extends ToolTarget {
  checkpoint: Checkpoint;
  deed: Deed;
  timeoutMs: number;
  textBytes: number;
  imageBytes: number;
}

/** What a call is, once its schema has parsed it. */
export type Inspection = { invalid: ToolError } | { fingerprint: string; needsApproval: boolean };

export interface Page {
  prompt?: Prompt;
  messages: Message[];
  context: ContextRef;
  last: boolean;
}

export interface PageRequest {
  runId: string;
  source: ContextRef;
  offset: number;
  /** The pages copied so far. */
  onto?: ContextRef;
}

/** Written before a wait and at the end, so that the history tells how the run stands without a worker. */
export interface Milestone {
  checkpoint: Checkpoint;
  standing: Standing;
  /** At the end: all that a resume needs, less the text, which is in the history already. */
  state?: RunState;
}

/** The outcome of an activity that is never retried by Temporal, and how long it worked. */
export type Timed<T> = T & { elapsedMs: number };

/** The failure type of an activity that finds itself in a reset execution. */
export const RESET_FAILURE = 'loopfuse.reset';

export interface Activities {
  freezeAgent(input: Omit<RunInput, 'task'> & { runId: string }): Promise<Frozen | { ending: Ending }>;
  callModel(input: ModelAttempt): Promise<Timed<{ reply: ModelReply } | { fault: ModelFault }>>;
  countTokens(input: ModelRequest): Promise<number | null>;
  inspectCall(input: ToolTarget & { context: ContextRef }): Promise<Inspection>;
  runTool(input: ToolAttempt): Promise<Timed<ToolOutcome>>;
  checkOutput(input: { agent: string; text: string }): Promise<{ output: unknown } | { problem: string }>;
  /** False if there is no such pool. */
  borrow(input: { runId: string; pool: string; request: LoanRequest }): Promise<boolean>;
  copyContext(input: PageRequest): Promise<Page>;
  recordMilestone(input: Milestone): Promise<void>;
  readReport(input: { id: string }): Promise<Report>;
  readEffects(input: { id: string }): Promise<Effects>;
}

/** A stretch of the text that a model call is streaming. A new `attempt` replaces the text of the last. */
export interface LiveText {
  run: string;
  attempt: string;
  turn: number;
  /** Where `text` starts in the attempt's whole text. */
  offset: number;
  text: string;
}

/** The prefix keeps these apart from a user's own activities on the same worker. */
export const activityType = (name: string): string => `loopfuse.${name}`;

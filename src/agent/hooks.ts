import type { Report } from '../core/run/report';

/** Where no schema says what the vars are, any use of them compiles. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Untyped = any;

export interface ToolEvent<Vars = Untyped> {
  /** As the model knows the tool, which may be an MCP tool or a subagent. */
  name: string;
  /** As the tool's schema parsed it. */
  input: Untyped;
  vars: Vars;
  runId: string;
  /** The model's id for the call. */
  callId: string;
}

/** What the agent's `done` is asked about. */
export interface Answer<Output = unknown, Vars = Untyped> {
  text: string;
  /** If the agent has an `output` schema: the text, as that parsed it. */
  output: Output;
  vars: Vars;
  runId: string;
  /** Aborts at `timeouts.done`, a cancel or a stop. */
  signal: AbortSignal;
}

type Verdict = { deny?: string } | undefined | void;

export interface Hooks<Vars = Untyped, Output = unknown> {
  /** Comes before any approval. `{ deny }` refuses the call, with a reason for the model, and so does throwing. */
  beforeTool?(call: ToolEvent<Vars>): Verdict | Promise<Verdict>;
  /** Gets the whole result, or the error, as text. What it returns takes the result's place. Throwing withholds it. */
  afterTool?(call: ToolEvent<Vars> & { result: string; isError: boolean }): unknown;
  /** The run has begun to wait for a person, a pool or the provider. Called at least once, and retried if it throws. */
  onWaiting?(report: Report<Output>, run: { vars: Vars }): unknown;
  /** The same, when the run has ended or, in a conversation, a reply has. */
  onEnd?(report: Report<Output>, run: { vars: Vars }): unknown;
}

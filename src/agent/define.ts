import type Anthropic from '@anthropic-ai/sdk';
import type { z } from 'zod';
import type { Prices } from '../core/budget/prices';
import type { LoopOptions } from '../core/guard/rules';
import type { Duration, Limits } from '../core/run/input';
import type { Effect } from '../core/tools/effects';
import type { ErrorClass } from '../core/tools/error-classes';
import type { Retries } from '../core/tools/retries';
import type { Answer, Hooks, Untyped } from './hooks';
import type { Model, ProviderOptions } from './models';
import type { WorkspaceOptions } from './workspace';

export interface ToolContext<Vars = Untyped> {
  /** Aborts on a timeout or a cancel. */
  signal: AbortSignal;
  /** The same for every attempt at one call. Pass it on to services that take one. */
  idempotencyKey: string;
  /** What the caller gave the run, as the agent's `vars` schema parsed it. */
  vars: Vars;
  runId: string;
  /** The model's id for this call. */
  callId: string;
  /** Tells whoever watches the run how the call is going, in up to 4 KB of JSON. The model does not see it. */
  progress: (value: unknown) => void;
}

// Written as a method, so that tools with different inputs fit in one record.
type Predicate<Input, Vars> = {
  test(input: Input, run: { vars: Vars }): boolean | Promise<boolean>;
}['test'];

export interface ToolOptions<Input = unknown, Vars = Untyped> {
  /** What may be repeated. Default `write`. */
  effect?: Effect;
  /** Lets a `once` call be made again for a later message of a conversation. */
  oncePer?: 'message';
  /** The arguments that make two `once` calls the same call. Default: all but those that only explain it, such as `reason`. */
  key?: string[];
  /** For each attempt. Default 300 s. */
  timeout?: Duration;
  /** Makes every call, or those that the function picks, wait for a person. */
  approval?: boolean | Predicate<Input, Vars>;
  /** Overrides the agent's retries, class by class. */
  retries?: Retries;
  /** Has the API hold the model to the schema. At most 20 tools of an agent. */
  strict?: boolean;
  /** With the agent's `toolSearch`, the model is not shown this tool until it searches for it. */
  defer?: boolean;
  /** Lets the model repeat a call while it waits: at most once in `every`, and unchanged for up to `for`. */
  poll?: { every: Duration; for: Duration };
}

export interface Tool<Schema extends z.ZodType = z.ZodType, Vars = Untyped> extends ToolOptions<
  z.output<Schema>,
  Vars
> {
  description: string;
  /** A zod object. Arguments that fail it go back to the model, and the tool does not run. */
  input: Schema;
  /** May return text, anything that JSON can hold, image blocks or `noResults()`. */
  run(input: z.output<Schema>, context: ToolContext<Vars>): unknown;
  /** Called when the worker stops or, for a tool from `forRun`, when the run has no more use for it. */
  close?(): unknown;
}

/** A tool with no code. A call makes the run wait until someone answers it. */
export interface ExternalTool<Schema extends z.ZodType = z.ZodType> extends Pick<
  ToolOptions,
  'effect' | 'oncePer' | 'key' | 'strict' | 'defer'
> {
  description: string;
  input: Schema;
  external: true;
  /** How long a call waits for its answer. Default: the agent's `timeouts.approval`. */
  timeout?: Duration;
  run?: undefined;
}

type Tools<Vars> = Record<string, Tool<z.ZodType, Vars> | ExternalTool | SdkTool> | SdkTool[];

/** What `forRun` may give. A tool or a server replaces the agent's own of that name. */
export interface RunOptions<Vars = Untyped> {
  /** These follow the agent's own. */
  instructions?: string;
  tools?: Tools<Vars>;
  mcpServers?: Record<string, McpServerOptions>;
  /** Replaces the agent's own. */
  workspace?: boolean | WorkspaceOptions;
}

/** A tool made by the Anthropic SDK, such as by `betaZodTool`. Spread it to add options. */
export interface SdkTool extends ToolOptions {
  name: string;
  parse(input: unknown): unknown;
  run(input: never, context?: never): unknown;
}

/** One server of a `.mcp.json`, and what loopfuse adds. Text may hold `${VAR}` or `${VAR:-default}`. */
export interface McpServerOptions extends Pick<ToolOptions, 'timeout' | 'retries'> {
  type?: 'stdio' | 'http' | 'streamable-http' | 'sse';
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  headers?: Record<string, string>;
  /** OAuth client credentials. With `issuer`, they are sent to no other authorization server. */
  oauth?: { clientId: string; clientSecret: string; scope?: string; issuer?: string };
  /** Gives a bearer token for each request, or is an `OAuthClientProvider` of the MCP SDK. */
  authProvider?:
    | {
        token(): string | undefined | Promise<string | undefined>;
        onUnauthorized?(context: unknown): unknown;
      }
    // Only `any` admits both a class and a literal with the SDK's other methods, without loading the SDK's types.
    // eslint-disable-next-line @typescript-eslint/no-explicit-any
    | { tokens(): unknown; clientInformation(): unknown; [other: string]: any };
  disabled?: boolean;
  /** Allow only these, by the server's own names. */
  tools?: string[];
  /** Overrides the server's hints, for all of its tools or for some. */
  effect?: Effect | Record<string, Effect>;
  approval?: boolean | string[];
  /** For starting and for listing its tools. Default 30 s. */
  connectTimeout?: Duration;
  /** Default 10 minutes. */
  idleTimeout?: Duration;
}

type Check<Output, Vars> = {
  check(answer: Answer<Output, Vars>): true | string | Promise<true | string>;
}['check'];

export interface Escalation {
  /** Default: the agent's own. */
  model?: Model;
  effort?: Agent['effort'];
  prices?: Prices;
}

export interface Agent<Output = unknown, Vars = Untyped, GivenVars = Untyped> {
  name: string;
  /** Tells a parent agent what this one is for. */
  description?: string;
  /** A Claude id, `'openai:ID'`, `'google:ID'`, or a language model of the AI SDK. */
  model: Model;
  /** Passed to the agent's models of the AI SDK. One that would break the budget's bound needs `softLimit`. */
  providerOptions?: ProviderOptions;
  instructions?: string;
  /** A zod object for what a caller tells each run, such as whom it serves. The model neither sees nor sets it. */
  vars?: z.ZodType<Vars, GivenVars>;
  /** Makes what is particular to one run. Called on the worker, at the start and again for each later message. */
  forRun?(run: {
    vars: Vars;
    runId: string;
  }): RunOptions<NoInfer<Vars>> | undefined | Promise<RunOptions<NoInfer<Vars>> | undefined>;
  hooks?: Hooks<NoInfer<Vars>, NoInfer<Output>>;
  tools?: Tools<NoInfer<Vars>>;
  mcpServers?: Record<string, McpServerOptions>;
  /** Gives each run a sandboxed folder that lasts as the run does, and tools to work in it. */
  workspace?: boolean | WorkspaceOptions;
  /** MCP tools, and those marked `defer`, cost nothing until the model finds them with the tool `search_tools`. */
  toolSearch?: boolean;
  /** Folders of Agent Skills, or of one skill each. The model sees their descriptions, and loads one with `skill`. */
  skills?: string[];
  /** Each is offered as a tool that takes `{ task }`, and is paid for from this agent's limits. */
  subagents?: Agent[];
  /** Tools that the API runs itself, such as web search. They need `softLimit`. */
  serverTools?: Exclude<Anthropic.ToolUnion, Anthropic.Tool>[];
  /** Accepts that one call with server tools, or with costly `providerOptions`, may take the bill past the limit. */
  softLimit?: boolean;
  /** A zod object that the answer must fit. The report has it as `output`. */
  output?: z.ZodType<Output>;
  /** An answer counts only if this returns `true`. Text tells the model what is missing. With a workspace, it may be a command. */
  done?: Check<NoInfer<Output>, NoInfer<Vars>> | string;
  /** Where the run would stop as `loop`, `not_done`, `empty`, `truncated` or `output`, it begins again on the next of these. */
  escalate?: Escalation | Escalation[];
  /** Takes over, once a run, after a refusal or when the retries for overload are used up. */
  fallbackModel?: Model | { model: Model; prices?: Prices };
  limits?: Limits;
  /** How often a call is retried, by error class. */
  retries?: Retries;
  /** For a model that the built-in table lacks, or to override it. USD per million tokens. */
  prices?: Prices;
  /** Adjusts the loop guard. */
  loop?: LoopOptions;
  /** Sets aside one last call, which asks a stopped run for its best answer. */
  wrapUp?: boolean;
  effort?: 'low' | 'medium' | 'high' | 'xhigh' | 'max';
  timeouts?: {
    /** The longest that one model call may take. Default 30 minutes. */
    call?: Duration;
    /** The longest that its stream may be silent. Default 90 s, or 15 minutes on Bedrock and Vertex. */
    idle?: Duration;
    /** How long a call may wait for approval. Default 7 days. */
    approval?: Duration;
    /** Closes a conversation that has been idle this long, so that retention removes it. By default it is kept. */
    conversation?: Duration;
    /** How long `done` may take. Default one minute, or 10 for a command. */
    done?: Duration;
    /** How long to wait for a provider that is down, once the retries are used. `false` fails at once. Default one hour. */
    outage?: Duration | false;
    /** How often a call in flight tells Temporal that it is alive. More costs less, and is slower to notice things. Default 1 s. */
    heartbeat?: Duration;
  };
  context?: {
    /** Summarise the conversation once it is this long. Default 150,000, or 75% of a listed model's context if less. */
    compactAtTokens?: number;
    /** Also summarise it when the budget would soon be too small for so long a prompt. Default true. */
    compactToFitBudget?: boolean;
    /** How long the prompt cache lasts between calls. An hour costs more to write. Default `'5m'`. */
    cache?: '5m' | '1h';
    /** Keep up to 5 MB of a result that is cut, and give the model `read_result` to read on or search in it. */
    pageResults?: boolean;
    /** The most text in one tool result. Default 32 KB. */
    resultBytes?: number;
    /** The most text in one turn's results together. Default 256 KB. */
    turnResultBytes?: number;
    /** Continue as a new workflow execution after this many history events. Default 4,000. */
    rolloverEvents?: number;
  };
}

export function defineAgent<Output = unknown, Vars = Untyped, GivenVars = Untyped>(
  agent: Agent<Output, Vars, GivenVars>,
): Agent<Output, Vars, GivenVars> {
  return agent;
}

// Nobody can call the first form. TypeScript puts off a call that may return a function until it has inferred the
// call around it, and so a tool that is written inside an agent gets the type of that agent's `vars`.
export function defineTool<Never extends never>(never: Never, ever: Never): () => Never;
export function defineTool<Schema extends z.ZodType>(tool: ExternalTool<Schema>): ExternalTool<Schema>;
export function defineTool<Schema extends z.ZodType, Vars = Untyped>(
  tool: Tool<Schema, Vars>,
): Tool<Schema, Vars>;
export function defineTool(tool: object): object {
  return tool;
}

// An agent file may load another copy of this package than its worker does, so `instanceof` will not do.
const NO_RESULTS = Symbol.for('loopfuse.noResults');
const TOOL_FAILURE = Symbol.for('loopfuse.ToolFailure');

export interface NoResults {
  message: string;
}

/** Tells the model that there is nothing to find, and that this is final. */
export function noResults(message = 'Nothing was found.'): NoResults {
  return Object.assign({ message }, { [NO_RESULTS]: true });
}

export interface ToolFailureOptions {
  /** Decides the retries. Without it, `cause` is classed like any thrown error. */
  errorClass?: ErrorClass;
  /** What the model should try next. */
  advice?: string;
  /** The tool is sure that it had no effect, so even a `write` or `once` call may be made again. */
  nothingHappened?: boolean;
  retryAfterMs?: number;
  cause?: unknown;
}

/** An error that tells the runner and the model what to do about it. */
export class ToolFailure extends Error {
  override readonly name = 'ToolFailure';
  readonly errorClass?: ErrorClass;
  readonly advice?: string;
  readonly nothingHappened: boolean;
  readonly retryAfterMs?: number;

  constructor(message: string, options: ToolFailureOptions = {}) {
    super(message, options);
    this.errorClass = options.errorClass;
    this.advice = options.advice;
    this.nothingHappened = options.nothingHappened ?? false;
    this.retryAfterMs = options.retryAfterMs;
    Object.defineProperty(this, TOOL_FAILURE, { value: true });
  }
}

const branded = (value: unknown, brand: symbol) =>
  typeof value === 'object' && value !== null && brand in value;

export const isNoResults = (value: unknown): value is NoResults => branded(value, NO_RESULTS);

export const isToolFailure = (value: unknown): value is ToolFailure => branded(value, TOOL_FAILURE);

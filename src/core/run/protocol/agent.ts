// What a run asks of its agent: to be frozen, compared with the worker's, put on another model, or to check an answer.
import type { Alias, FormerTool, OnceTool } from '../../deploys/once-tools';
import type { Cut } from '../../finishing/afresh';
import type { Choice } from '../../finishing/shapes';
import type { Destination } from '../../model/routes';
import type { ContextRef, ContextSize, Prompt } from '../../transcript/context';
import type { Message } from '../../transcript/messages';
import type { Snapshot } from '../../workspace/snapshot';
import type { Searchable } from '../display';
import type { Execution, RunInput } from '../input';
import type { Ending } from '../report';
import type { Edition, ModelRoute, Rules } from '../rules';
import type { RunState } from '../state';
import type { FrozenVars, Scope } from '../vars';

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

import type { Nano } from '../budget/money';
import type { Price } from '../budget/prices';
import type { Choice } from '../finishing/shapes';
import type { LoopRules } from '../guard/rules';
import type { Effect } from '../tools/effects';
import type { PollRules, Retries } from '../tools/retries';
import type { Bounds } from '../transcript/messages';
import type { Effort } from '../transcript/types';

/** A run's limits, in the units that it counts in. */
export interface RunLimits {
  nano: Nano;
  turns: number;
  tokens?: number;
  timeMs: number;
  outputTokens: number;
}

export const DEFAULT_LIMITS: RunLimits = { nano: 1e9, turns: 50, timeMs: 3_600_000, outputTokens: 64_000 };

export const DEFAULT_OUTAGE_MS = 3_600_000;

export interface ModelRoute {
  model: string;
  price: Price;
  /**
   * For a model of the AI SDK: its provider's name, and the option of the agent that a worker finds it in. With `soft`,
   * its options may break the bound. Absent for Claude.
   */
  via?: { provider: string; source: string; soft?: true };
  /** Calls go through the message batches of the job with this workflow id, and `price` is theirs. */
  batch?: string;
  /** Absent where they are `DEFAULT_BOUNDS`. */
  bounds?: Bounds;
  /** The longest reply that the model gives. Absent if that is not known. */
  outputTokens?: number;
}

/** An entry of the agent's `escalate`. */
export interface Entry {
  route: ModelRoute;
  effort?: Effort;
}

export interface ToolRules {
  name: string;
  effect: Effect;
  timeoutMs: number;
  retries: Retries;
  poll?: PollRules;
  /** A `once` call may be made again for a later message. */
  oncePer?: 'message';
  /** The fields that make two `once` calls the same call. */
  key?: string[];
  /** It has no code: someone answers it, within `timeoutMs`. */
  external?: true;
  /** `ask` leaves it to the tool's predicate. */
  approval?: 'always' | 'ask';
  mcp?: {
    server: string;
    tool: string;
    /** Maps property names that had to be made legal back to the server's. */
    renamed: Record<string, string>;
    /** The server's own schema, for a tool whose calls a person approves. The model's may admit more. */
    schema?: object;
  };
  /** It is sent deferred, and each search that finds it adds at most this many tokens. */
  deferred?: number;
  /** It works in the run's workspace. One that is `contained` can change nothing else, and one that is `unbound` has no sandbox. */
  workspace?: 'contained' | 'networked' | 'unbound';
  /** The tool is a subagent, and these are its own limits. */
  subagent?: RunLimits;
  /** That subagent, or one below it, may have effects that its successors must not repeat. */
  leavesEffects?: boolean;
  /** One of those is a `once` tool, so it must not run beside another subagent that could make the same call. */
  runsAlone?: boolean;
  /** That subagent has a workspace of its own, or wants none. */
  keepsApart?: true;
  /** The `once` tools that their definitions list. */
  onceBelow?: Pick<ToolRules, 'name' | 'key' | 'oncePer'>[];
}

/** Tells one state of an agent from another: a hash of its definition, and one of what its MCP servers list. */
export type Edition = Record<'own' | 'listed', string>;

/** An agent as frozen for one run, so that a deploy changes neither a reply under way nor its replay. */
export interface Rules {
  /** Names the rulebook, which has the thresholds and wording that users do not set. */
  version: number;
  /** The latest format whose code has served the run. Absent before format 3. */
  format?: number;
  route: ModelRoute;
  fallback?: ModelRoute;
  effort?: Effort;
  escalate?: Entry[];
  /** Whose `route` and `effort` these are, if not the agent's first model's. */
  choice?: Choice;
  limits: RunLimits;
  retries: Retries;
  timeouts: {
    callMs: number;
    idleMs: number;
    /** Where the fallback's stream may be silent for another time. */
    fallbackIdleMs?: number;
    approvalMs: number;
    /** Set if the agent has `done`, which every answer must then pass within this time. */
    doneMs?: number;
    /** A conversation that has been idle this long is closed. */
    conversationMs?: number;
    /** Zero is off. Where the agent sets none, the run fills it in. */
    outageMs?: number;
    /** The agent set it, and so expects an address that may be down from the start. */
    expectsOutage?: true;
    /** The interval of heartbeats is `beatMs` from format 3, and `heartbeatMs` before. See `./format`. */
    beatMs?: number;
    heartbeatMs?: number;
  };
  context: {
    compactAtTokens: number;
    resultBytes: number;
    turnResultBytes: number;
    rolloverEvents: number;
    compactToFitBudget?: boolean;
    cache?: '1h';
    pageResults?: true;
  };
  loop: LoopRules;
  wrapUp: boolean;
  /** Server tools are allowed, so a call may cost more than was reserved. */
  soft: boolean;
  /** The answer must fit a schema. */
  typed: boolean;
  /** The agent has `forRun`, which each later message calls again. */
  forRun?: true;
  hooks?: Partial<Record<'beforeTool' | 'afterTool' | 'onWaiting' | 'onEnd', true>>;
  pool?: string;
  tools: ToolRules[];
  /** The namespace has loopfuse's search attributes. */
  searchable: boolean;
  /** It has these later ones too, which `searchable` does not vouch for. */
  statusSearchable?: boolean;
  labelsSearchable?: boolean;
  timeSearchable?: boolean;
}

type Group = 'limits' | 'timeouts' | 'context' | 'loop';

/** Every rule that version 1 did not have. */
type AddedRules = Omit<
  Rules,
  Group | 'route' | 'retries' | 'wrapUp' | 'soft' | 'typed' | 'tools' | 'searchable'
> & {
  limits: Omit<Rules['limits'], 'nano' | 'turns' | 'timeMs' | 'outputTokens'>;
  timeouts: Omit<Rules['timeouts'], 'callMs' | 'idleMs' | 'approvalMs'>;
  context: Omit<Rules['context'], 'compactAtTokens' | 'resultBytes' | 'turnResultBytes' | 'rolloverEvents'>;
  loop: Omit<
    Rules['loop'],
    'repeat' | 'stale' | 'sameError' | 'errorStreak' | 'deadEnd' | 'sameCall' | 'sameResult' | 'exempt'
  >;
};

/** What a rule is for a run that began without it. A new rule does not compile until it is here, or is optional. */
const OFF: AddedRules = { version: 1, limits: {}, timeouts: {}, context: {}, loop: { sameFailure: false } };

/** Rules as any release stored them, with each that they lack turned off. */
export function completeRules(stored: Rules): Rules {
  const group = <Name extends Group>(name: Name) => ({ ...OFF[name], ...stored[name] });
  return {
    ...OFF,
    ...stored,
    limits: group('limits'),
    timeouts: group('timeouts'),
    context: group('context'),
    loop: group('loop'),
  };
}

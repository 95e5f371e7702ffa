import type Anthropic from '@anthropic-ai/sdk';
import { EMPTY_LEDGER, type Amount, type Ledger } from './budget';
import type { ContextRef, ContextSize } from './context';
import type { Effect, Effects } from './effects';
import { hash } from './fingerprint';
import { NEW_GUARD, type Guard } from './guard';
import type { LoopRules } from './guard-rules';
import { withoutUndefined } from './json';
import type { RunLimits } from './limits';
import { userMessage, type Message } from './messages';
import { toUsd, type Nano } from './money';
import type { PollRules, Polls } from './polling';
import type { Price } from './prices';
import type { Delegated, RunInput } from './protocol';
import { spendOf, type Report, type Standing } from './report';
import type { Retries } from './retries';
import { cut } from './text';
import { NEW_TRAIL, type Trail } from './trail';

export interface ModelRoute {
  model: string;
  price: Price;
}

export interface ToolRules {
  name: string;
  effect: Effect;
  timeoutMs: number;
  retries: Retries;
  poll?: PollRules;
  /** `ask` leaves it to the tool's predicate. */
  approval?: 'always' | 'ask';
  /** `renamed` maps property names that had to be made legal back to the server's. */
  mcp?: { server: string; tool: string; renamed: Record<string, string> };
  /** The tool is a subagent, and these are its own limits. */
  subagent?: RunLimits;
  /** That subagent, or one below it, may have effects that its successors must not repeat. */
  leavesEffects?: boolean;
  /** One of those is a `once` tool, so it must not run beside another subagent that could make the same call. */
  runsAlone?: boolean;
}

/** An agent as frozen for one run, so that a redeploy changes neither its rules nor its replay. */
export interface Rules {
  route: ModelRoute;
  fallback?: ModelRoute;
  effort?: Anthropic.OutputConfig['effort'];
  limits: RunLimits;
  retries: Retries;
  timeouts: { callMs: number; idleMs: number; approvalMs: number };
  context: { compactAtTokens: number; resultBytes: number; turnResultBytes: number; rolloverEvents: number };
  loop: LoopRules;
  wrapUp: boolean;
  /** Server tools are allowed, so a call may cost more than was reserved. */
  soft: boolean;
  /** The answer must fit a schema. */
  typed: boolean;
  pool?: string;
  tools: ToolRules[];
  /** The namespace has loopfuse's search attributes. */
  searchable: boolean;
}

/** The part of the state that goes with every activity, so that even a terminated run has it. */
export interface Progress {
  ledger: Ledger;
  turns: number;
  toolCalls: number;
  workingMs: number;
  context: ContextRef;
  size: ContextSize;
  lastWarning?: string;
  /** The fallback model has taken over. */
  onFallback?: true;
}

/** All that a run knows. It crosses rollovers and resumes whole. */
export interface RunState extends Progress {
  agent: string;
  taskHash: string;
  /** The run that this is a subagent of. */
  parent?: string;
  rules: Rules;
  /** Messages that follow the context and have had no reply yet. */
  pending: Message[];
  /** What people have said, for the next turn. */
  inbox: string[];
  guard: Guard;
  trail: Trail;
  polls: Polls;
  effects: Effects;
  /** For each MCP server, the session that last served a call. */
  sessions: Record<string, string>;
  /** The spend that the pool knows of, and the spend that its loan allows. */
  loan: { base: Nano; upTo: Nano };
  /** Answers in a row that did not fit the schema. */
  repairs: number;
  stopDetails?: Report['stopDetails'];
  maxTokens: number;
  /** Unusable replies since the last usable one. */
  strikes: number;
  /** The model is in the middle of a turn, so nothing may be added before it goes on. */
  paused: boolean;
  text: string;
  /** After a stop on dollars or tokens: what the next call would have needed. */
  needed?: Amount;
}

/** Most replies are short, and a small reservation makes a lost call cheap. */
const FIRST_MAX_TOKENS = 8000;

export function initialState(
  { agent, task, parent }: RunInput & Partial<Delegated>,
  { rules, context, size }: Pick<RunState, 'rules' | 'context' | 'size'>,
): RunState {
  return {
    agent,
    taskHash: hash(task),
    rules,
    ledger: EMPTY_LEDGER,
    turns: 0,
    toolCalls: 0,
    workingMs: 0,
    context,
    size,
    pending: [userMessage(task)],
    inbox: [],
    guard: NEW_GUARD,
    trail: NEW_TRAIL,
    polls: {},
    parent: parent?.id,
    effects: parent?.effects ?? {},
    sessions: {},
    loan: { base: 0, upTo: 0 },
    repairs: 0,
    maxTokens: Math.min(FIRST_MAX_TOKENS, rules.limits.outputTokens),
    strikes: 0,
    paused: false,
    text: '',
  };
}

export function progressOf(progress: Progress): Progress {
  const { ledger, turns, toolCalls, workingMs, context, size, lastWarning, onFallback } = progress;
  return { ledger, turns, toolCalls, workingMs, context, size, lastWarning, onFallback };
}

/** The state as it is handed on. The whole text is in the history, and must not crowd the payload. */
export const carriedState = (state: RunState): RunState => ({ ...state, text: cut(state.text, 8000) });

export const routeOf = ({ rules, onFallback }: RunState): ModelRoute =>
  (onFallback && rules.fallback) || rules.route;

export const toolOf = ({ rules }: RunState, name: string): ToolRules | undefined =>
  rules.tools.find((tool) => tool.name === name);

export function reportOf(id: string, state: RunState, standing: Standing): Report {
  const { agent, text, turns, toolCalls, workingMs, ledger, rules, lastWarning, stopDetails } = state;
  const spend = { ...spendOf(ledger, rules.limits.nano), ...(rules.soft && { soft: true }) };
  const fallbackModel = state.onFallback && rules.fallback?.model;
  const neededUsd = standing.reason === 'budget' ? state.needed && toUsd(state.needed.nano) : undefined;
  const extras = { neededUsd, lastWarning, stopDetails, fallbackModel, pool: rules.pool };
  return withoutUndefined({ id, agent, ...standing, text, turns, toolCalls, workingMs, spend, ...extras });
}

/** The report of a run whose agent has not been frozen, and which has therefore done nothing. */
export function blankReport(id: string, agent: string, standing: Standing, limit = 0): Report {
  const spend = spendOf(EMPTY_LEDGER, limit);
  return { id, agent, ...standing, text: '', turns: 0, toolCalls: 0, workingMs: 0, spend };
}

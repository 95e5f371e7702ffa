import { EMPTY_LEDGER, spent, type Amount, type Ledger } from '../budget/ledger';
import { toUsd, type Nano } from '../budget/money';
import type { BillDue, Conversation, Current, Stop } from '../conversation/messages';
import type { FormerTool } from '../deploys/once-tools';
import type { Choice, Tries, Try, Unmet } from '../finishing/shapes';
import type { Guard } from '../guard/guard';
import type { Period, Trail } from '../guard/observation';
import { runOf } from '../ids';
import type { JobLoan } from '../job/loan';
import { withoutUndefined } from '../json';
import type { ModelFault } from '../model/faults';
import type { Losses } from '../model/outage';
import { rulebook, type Rulebook } from '../rulebook';
import { cut } from '../text';
import type { Effects } from '../tools/effects';
import type { ForkRules } from '../tools/forks';
import type { Polls } from '../tools/retries';
import type { ContextRef, ContextSize } from '../transcript/context';
import { withoutFacts, type Container, type Message, type StopDetails } from '../transcript/messages';
import { referencesIn } from '../transcript/tool-references';
import type { Snapshot } from '../workspace/snapshot';
import type { Labels } from './labels';
import { spendOf, type ForkPoint, type Report, type Standing } from './report';
import type { Edition, ModelRoute, Rules, ToolRules } from './rules';
import type { FrozenVars, Lender, RunVars, Scope } from './vars';

/** An agent whose `onWaiting` is to be called, with its own run's vars. */
export interface Listener {
  agent: string;
  vars?: FrozenVars;
}

export interface Outage {
  since: number;
  /** The latest failure, and when it was. */
  fault: ModelFault;
  failedAt: number;
}

/** For each limit, the percentage that the model was last told is gone. */
export type Reminded = Partial<Record<'money' | 'tokens' | 'turns' | 'time', number>>;

interface ProgressFields {
  ledger: Ledger;
  turns: number;
  toolCalls: number;
  workingMs: number;
  context: ContextRef;
  size: ContextSize;
  lastWarning?: string;
  reminded?: Reminded;
  /** The fallback model has taken over. */
  onFallback?: true;
  container?: Container;
  /** Set in a conversation. */
  message?: Current;
  /** Absent when there are none. */
  billsDue?: BillDue[];
  /** The rules that a report shows, once a deploy has changed them. */
  reported?: Pick<Rules, 'soft' | 'fallback'>;
  /** After a stop on dollars or tokens: what the next call would have needed. */
  needed?: Amount;
  stopDetails?: StopDetails;
  /** Those of its workspace. */
  files?: Snapshot;
  /** The model that the run is to be on, if not its agent's first. */
  choice?: Choice;
  /** A resume has named this model, and the run has yet to take it. `after` is why the run had ended. */
  modelDue?: { model: string; after?: string };
  tries?: Tries;
}

interface StateFields extends ProgressFields {
  agent: string;
  taskHash: string;
  /** The execution that the run began in, and the span of its caller. They fix the run's trace. */
  origin?: Pick<ContextRef, 'workflowId' | 'runId'>;
  traceparent?: string;
  /** How many endings it has recorded. */
  endings?: number;
  /** The run that this is a subagent of. */
  parent?: string;
  /** That run's workflow, if it takes signals from its subagents. */
  parentWorkflow?: string;
  /** Set while its files are those of a run above it. */
  lender?: Lender;
  /** Set for an item of a job. */
  job?: JobLoan;
  /** For a fork: its source, and the context that holds only its own prompt. */
  forked?: { of: ForkPoint; frozen: ContextRef };
  /** Set for a fork, and for the subagents of one. */
  forkRules?: ForkRules;
  /** The nearest run above a subagent that has `onWaiting`. */
  listener?: Listener;
  rules: Rules;
  /** That of the agent which the rules and the prompt come from. Absent before format 3. */
  edition?: Edition;
  /** It has been resumed, and has yet to take its worker's agent. */
  agentDue?: true;
  /** The `once` tools that deploys have changed or removed. */
  formerTools?: FormerTool[];
  vars?: RunVars;
  labels?: Labels;
  /** What `forRun` last added to the instructions. There is `text` once that differs from the prompt. */
  instructions?: { hash: string; text?: string };
  conversation?: Conversation;
  /** A person has stopped the reply under way, which has yet to end. */
  stop?: Stop;
  /** Messages that follow the context and have had no reply yet. */
  pending: Message[];
  /** What people have said, for the next turn. */
  inbox: string[];
  /** Those of them who gave a name. */
  steeredBy?: string[];
  /** What has moved from there into `pending`. */
  steering?: string[];
  guard: Guard;
  /** From the run's first tool call to its latest. The guard takes a time in a result for a clock's only if it is near. */
  period?: Period;
  /** The ids of the latest calls that really waited, which an audit cannot tell from the transcript. */
  waits?: string[];
  trail: Trail;
  polls: Polls;
  effects: Effects;
  /** For each MCP server, the session that last served a call. */
  sessions: Record<string, string>;
  /** The spend that the pool knows of, and the spend that its loan allows. See `LoanRequest` for `heldSince`. */
  loan: { base: Nano; upTo: Nano; heldSince?: number };
  /** Pools that a resume has moved the run away from, and that may still hold a loan for it. */
  poolsLeft?: string[];
  /** Answers in a row that did not fit the schema. */
  repairs: number;
  /** The latest failure of the agent's `done`, with the turns of all the answers that have failed it in a row. */
  unmet?: Unmet & { turns: number[] };
  maxTokens: number;
  /** Unusable replies since the last usable one. */
  strikes: number;
  /** The model is in the middle of a turn, so nothing may be added before it goes on. */
  paused: boolean;
  text: string;
  /** Set from when the retries were used up until the provider answers again. */
  outage?: Outage;
  /** What the provider's failures have cost since it last answered. */
  losses?: Losses;
  /** For each call that was running when its worker died, how often that has happened. */
  deaths?: Record<string, number>;
  /** A summary that was meant to save money has failed for this context, and is not paid for again. */
  summaryFailed?: true;
}

/** The part of the state that goes with every activity, so that even a terminated run has it. */
export type Progress = Readonly<ProgressFields>;

/** All that a run knows. It crosses rollovers and resumes whole, and changes only through `./transitions`. */
export type RunState = Readonly<StateFields>;

export const bookOf = ({ rules }: RunState): Rulebook => rulebook(rules.version);

export function progressOf(progress: Progress): Progress {
  const { ledger, turns, toolCalls, workingMs, context, size } = progress;
  const { lastWarning, onFallback, container, message, reported, billsDue, reminded } = progress;
  const { choice, modelDue, tries } = progress;
  const always = { ledger, turns, toolCalls, workingMs, context, size, choice, modelDue, tries };
  // An earlier release's checkpoint lacks these, and must not hide those of its final state.
  const { needed, stopDetails, files } = progress;
  const ofEnding = withoutUndefined({ needed, stopDetails, files });
  return {
    ...always,
    lastWarning,
    onFallback,
    container,
    message,
    reported,
    billsDue,
    reminded,
    ...ofEnding,
  };
}

/** The state as it is handed on. The whole text is in the history, and must not crowd the payload. */
export const carriedState = (state: RunState): RunState => ({
  ...state,
  text: cut(state.text, 8000),
  // A worker of format 2 may take up a state of its own format, and would send the facts to the provider.
  pending: state.rules.format ? state.pending : withoutFacts(state.pending),
});

export function scopeOf({ vars, message, lender }: RunState): Scope | undefined {
  if (!vars && !message && !lender) return undefined;
  return { vars: vars && { value: vars.value, unparsed: vars.unparsed }, message: message?.number, lender };
}

export const listenerOf = (state: RunState): Listener | undefined =>
  state.rules.hooks?.onWaiting ? { agent: state.agent, vars: scopeOf(state)?.vars } : state.listener;

export const routeOf = ({ rules, onFallback }: RunState): ModelRoute =>
  (onFallback && rules.fallback) || rules.route;

export const toolOf = ({ rules }: RunState, name: string): ToolRules | undefined =>
  rules.tools.find((tool) => tool.name === name);

/** An upper bound on the tokens of the tools that searches in these messages load. */
export const foundTokens = (state: RunState, messages: Message[]): number =>
  referencesIn(messages).reduce((sum, name) => sum + (toolOf(state, name)?.deferred ?? 0), 0);

export function latestTry(state: RunState): Try {
  const { ledger, turns, rules, tries } = state;
  const { from = { nano: 0, turns: 0 }, on = { model: routeOf(state).model, effort: rules.effort } } =
    tries ?? {};
  // A stopped call's bill may come in below what an earlier try held for it.
  const usd = toUsd(Math.max(0, spent(ledger).nano - from.nano));
  return withoutUndefined({ ...on, turns: turns - from.turns, usd });
}

export function reportOf(id: string, state: RunState, standing: Standing): Report {
  const { agent, text, turns, toolCalls, workingMs, ledger, rules, lastWarning, stopDetails } = state;
  const held = ledger.lent ? { heldUsd: toUsd(ledger.lent) } : undefined;
  const spend = { ...spendOf(ledger, rules.limits.nano), ...held, ...(rules.soft && { soft: true }) };
  const fallbackModel = state.onFallback && rules.fallback?.model;
  const neededUsd = standing.reason === 'budget' ? state.needed && toUsd(state.needed.nano) : undefined;
  const forkOf = state.forked?.of;
  const job = state.job && runOf(state.job.id);
  const extras = { neededUsd, lastWarning, stopDetails, fallbackModel, pool: rules.pool, forkOf, job };
  return withoutUndefined({
    id,
    agent,
    ...standing,
    labels: state.labels,
    text,
    turns,
    toolCalls,
    workingMs,
    spend,
    ...extras,
    escalations: state.tries?.escalations ?? (rules.escalate && 0),
    tries: state.tries?.on && [...state.tries.ended, latestTry(state)],
  });
}

/** The report of a run that has ended in this state, with what people said that the model never replied to. */
export function withUnreadSteers(report: Report, { steering = [], inbox }: RunState): Report {
  const unreadSteers = [...steering, ...inbox];
  return unreadSteers.length > 0 ? { ...report, unreadSteers } : report;
}

/** The report of a run whose agent has not been frozen, and which has therefore done nothing. */
export function blankReport(id: string, agent: string, standing: Standing, limit = 0): Report {
  const spend = spendOf(EMPTY_LEDGER, limit);
  return { id, agent, ...standing, text: '', turns: 0, toolCalls: 0, workingMs: 0, spend };
}

/** The prefix keeps a server called "constructor" off the prototype. */
export const sessionKey = (server: string): string => `mcp:${server}`;

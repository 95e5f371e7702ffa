import { promptTokensOf } from '../budget/cost';
import { spent, type Ledger } from '../budget/ledger';
import { toUsd, type Nano } from '../budget/money';
import type { Try } from '../finishing/shapes';
import type { Diagnosis, StopReason } from '../guard/diagnosis';
import { ERROR_CLASSES, type ErrorClass } from '../tools/error-classes';
import type { StopDetails } from '../transcript/messages';
import { say, type Fact } from './facts';
import type { Labels } from './labels';

export const FAILURE_REASONS = [...ERROR_CLASSES, 'terminated', 'timed_out', 'reset'] as const;

export type FailureReason = (typeof FAILURE_REASONS)[number];

/** A fact, for programs, and its sentence, for people. */
export interface Said {
  fact: Fact;
  message: string;
}

/** How a run ended. */
export type Ending = Said &
  (
    | { status: 'answered'; reason?: undefined; output?: unknown }
    | { status: 'cancelled'; reason?: undefined }
    | { status: 'stopped'; reason: StopReason; diagnosis?: Diagnosis }
    | { status: 'failed'; reason: FailureReason; diagnosis?: Diagnosis }
  );

/**
 * A call that waits for a person. `input` is what will run: the arguments as the tool's schema parsed them. The `id` of
 * a subagent's call begins with the path to that subagent, as in `reader-3.1/call-1-1`.
 */
export interface PendingApproval {
  id: string;
  tool: string;
  input: unknown;
  expiresAt: string;
}

/** A call of an external tool, which waits for someone to answer it. */
export type PendingCall = PendingApproval;

export interface Open extends Said {
  status: 'running' | 'waiting';
  reason?: undefined;
  pendingApprovals?: PendingApproval[];
  pendingCalls?: PendingCall[];
  waitingSince?: string;
}

export type Standing = Ending | Open;

export const STATUSES = ['running', 'waiting', 'answered', 'stopped', 'failed', 'cancelled'] as const;

export type Status = (typeof STATUSES)[number];

export interface Spend {
  /** Never below the bill. Includes `unconfirmedUsd`. */
  usd: number;
  /** Reserved for calls that are in flight, or whose bill will never be known. */
  unconfirmedUsd: number;
  /** In a report: the part of `unconfirmedUsd` that is held for subagents or items at work, if any is. */
  heldUsd?: number;
  limitUsd: number;
  /** Includes the cache reads and writes. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** The agent has server tools, so the bill can pass the limit by the last call. */
  soft?: boolean;
}

/** The run that a fork was made from, and the turn of it that the fork asked for again. */
export interface ForkPoint {
  id: string;
  turn: number;
}

/** How the items of a job stand. */
export interface ItemCounts {
  total: number;
  answered: number;
  stopped: number;
  failed: number;
  cancelled: number;
  running: number;
  notStarted: number;
  /** The part of `total` that has answered, from 0 to 1. */
  finishedShare: number;
  /** All that was spent, on unanswered items too, over those that answered. `null` if none has. */
  usdPerFinished: number | null;
  /** While the job is open: how long the rest will take, at the pace so far. */
  msLeft?: number;
}

export interface Report<Output = unknown> {
  id: string;
  agent: string;
  status: Status;
  /** Set when the run is stopped or failed. */
  reason?: StopReason | FailureReason;
  /** What `message` says, as a code and fields. Decide by this, since a message may be reworded. */
  fact: Fact;
  message: string;
  /** The answer, or the last thing that the model said. */
  text: string;
  turns: number;
  /** Calls that ran. */
  toolCalls: number;
  /** Leaves out waits for a person or a worker. */
  workingMs: number;
  spend: Spend;
  /** Set when the run is stopped, or the provider has refused its key or account. */
  diagnosis?: Diagnosis;
  /** After a stop on `budget`: what the next call could cost. */
  neededUsd?: number;
  /** The loop guard's latest warning to the model. */
  lastWarning?: string;
  /** The answer, parsed by the agent's `output` schema. */
  output?: Output;
  /** What the API said of the latest refusal. */
  stopDetails?: StopDetails;
  /** Set once the fallback model has taken over. */
  fallbackModel?: string;
  /** How often it has gone on to another model. Absent if it never has, and its agent has no `escalate`. */
  escalations?: number;
  /** Once it has: each model's part. In a conversation, these are of the latest message. */
  tries?: Try[];
  pool?: string;
  labels?: Labels;
  forkOf?: ForkPoint;
  /** For an item: the id of its job. */
  job?: string;
  /** Set in the report of a job, whose other figures are the totals of its items. */
  items?: ItemCounts;
  /** While the run waits out an outage: when that wait began. */
  waitingSince?: string;
  pendingApprovals?: PendingApproval[];
  pendingCalls?: PendingCall[];
  /** What people sent with `steer` too late for the model to reply to. A resume passes it on. */
  unreadSteers?: string[];
}

/** A report with nothing that was said in the run, or of it: a diagnosis or an error can quote a call. */
export function figuresOf({ id, status, turns, toolCalls, workingMs, spend }: Report): Report {
  const unsaid = { agent: '', fact: RUNNING.fact, message: '', text: '' };
  return { id, status, turns, toolCalls, workingMs, spend, ...unsaid };
}

type ByStatus<Output> = { status: 'answered'; output: Output } | { status: Exclude<Status, 'answered'> };

/** The report of a run that has ended. If its agent has an `output` schema, `status === 'answered'` narrows that. */
export type Ended<Output = unknown> = Report<Output> & (unknown extends Output ? unknown : ByStatus<Output>);

/** One line of the step log. */
export interface Step {
  time: string;
  kind: 'model' | 'tool' | 'run';
  loop_iteration: number;
  last_tool: string | null;
  last_result_hash: string | null;
  tool_calls_count: number;
  error_class: ErrorClass | null;
  decision: 'continue' | 'retry' | 'warn' | 'escalate' | 'stop';
  fact: Fact;
  message: string;
  /** The run's totals after this step. */
  spend: Spend;
}

export const said = (fact: Fact): Said => ({ fact, message: say(fact) });

export const stopped = (reason: StopReason, fact: Fact): Ending => ({
  status: 'stopped',
  reason,
  ...said(fact),
});

export const failed = (reason: FailureReason, fact: Fact): Ending => ({
  status: 'failed',
  reason,
  ...said(fact),
});

/** For an input, an agent or a file that a check has refused. */
export const invalid = (text: string): Ending => failed('validation', { code: 'invalid', text });

export const running = (fact: Fact): Open => ({ status: 'running', ...said(fact) });

export const waiting = (fact: Fact): Open => ({ status: 'waiting', ...said(fact) });

export const RUNNING: Standing = running({ code: 'working' });

export const ANSWERED: Ending = { status: 'answered', ...said({ code: 'answered' }) };

export const CANCELLED: Ending = { status: 'cancelled', ...said({ code: 'cancelled' }) };

export const RESET = failed('reset', { code: 'reset' });

/** Whether the message begins with the status, which then need not be shown beside it. */
export const saysItsStatus = ({ status, fact }: Pick<Report, 'status' | 'fact'>): boolean =>
  status === 'waiting' && fact.code !== 'no-worker' && fact.code !== 'item-not-started';

export const isOpen = ({ status }: { status: Status }): boolean =>
  status === 'running' || status === 'waiting';

export function spendOf(ledger: Ledger, limit: Nano): Spend {
  const { billed, unconfirmed } = ledger;
  return {
    usd: toUsd(spent(ledger).nano),
    unconfirmedUsd: toUsd(unconfirmed.nano),
    limitUsd: toUsd(limit),
    inputTokens: promptTokensOf(billed),
    outputTokens: billed.output,
    cacheReadTokens: billed.cacheRead,
    cacheWriteTokens: billed.cacheWrite,
  };
}

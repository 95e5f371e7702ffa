// The three inputs of `agentRun`. Histories keep these shapes for good.
import { isMessageId, type Sent } from '../conversation/messages';
import { runOf } from '../ids';
import type { JobLoan } from '../job/loan';
import { isRecord } from '../json';
import { actIn, type Act } from '../people/acts';
import { sizeOf } from '../text';
import type { Effects } from '../tools/effects';
import type { ForkRules } from '../tools/forks';
import type { Content } from '../transcript/content';
import { labelsIn, type Labels } from './labels';
import type { ForkPoint } from './report';
import type { Listener, RunState } from './state';
import type { Scope } from './vars';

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
  /** The most for one reply. Default 64,000, or 32,000 for a model whose own cap is not known. */
  outputTokens?: number;
}

/** The input of `agentRun`. */
export interface RunInput {
  agent: string;
  /** Text, or blocks. In a workflow's own input, their data counts towards the 1 MB that a task may take. */
  task: Content;
  /** Each replaces the agent's own. */
  limits?: Limits;
  /** The limits of the caller's copy of the agent. Where the worker's differ, the lower applies. */
  agentLimits?: Limits;
  /** A shared budget that must also cover the run. */
  pool?: string;
  /** For the agent's tools and hooks. The model neither sees nor sets them. */
  vars?: object;
  /** Short text to find the run by. It is not encrypted. */
  labels?: Labels;
  /** Asks the model for its thinking in words, which costs no more but delays the first text. */
  reasoning?: true;
  /** The span that the run's trace goes under, in the W3C's form. A client fills in the active one. */
  traceparent?: string;
}

/** The input of a conversation, whose task is its first message. */
export interface Opening extends RunInput {
  firstMessageId: string;
  /** What was sent to an earlier execution that ended before it began. */
  laterMessages?: Sent[];
}

/** The input of an execution that goes on from another, after a rollover or a resume. */
export interface Carried {
  agent: string;
  state: RunState;
  from: Execution;
  /** The span of whoever resumed it. */
  traceparent?: string;
  resumedBy?: string;
}

/** One of the workflow executions that make up a run. */
export interface Execution {
  workflowId: string;
  /** Temporal's name for the execution's id. It is not the id of the run. */
  runId: string;
}

/** The input of a subagent. */
export interface Delegated extends RunInput {
  /** A subagent that sets no `timeouts.outage` has its parent's. */
  parent: {
    id: string;
    /** Where it sends its signals. A parent of format 2 takes none. */
    workflowId?: string;
    fork?: ForkRules;
    effects: Effects;
    formerTools?: RunState['formerTools'];
    outageMs?: number;
    scope?: Scope;
    files?: RunState['files'];
    listener?: Listener;
    batch?: string;
  };
}

/** The input of one item of a job. */
export interface JobItem extends Restarted {
  /** With `batch`, model calls go through Message Batches. `outageMs` is for an agent that sets none. */
  loopfuseJob: JobLoan & { batch?: boolean; outageMs?: number };
}

/** The input of a fork. Its `task` is only for show: the model gets the source's context, and `pending`. */
export interface Forked extends RunInput {
  fork: { of: ForkPoint; rules?: ForkRules; by?: string } & Pick<
    RunState,
    'context' | 'size' | 'pending' | 'inbox' | 'effects' | 'files' | 'lender' | 'reminded'
  >;
}

/** The input of a resume whose run ended before its agent was frozen. */
export interface Restarted extends RunInput {
  resumedOutageMs?: number;
  resumedBy?: string;
}

export const resumedOutageMs = ({ resumedOutageMs: ms }: Restarted): number | undefined =>
  typeof ms === 'number' ? ms : undefined;

export type WorkflowInput = RunInput | Delegated | Carried;

// A caller's input may have any other keys, so these go by the shape of a field and not by its presence.
export const isCarried = (input: unknown): input is Carried =>
  isRecord(input) &&
  isRecord(input.state) &&
  isRecord(input.state.ledger) &&
  isRecord(input.from) &&
  !isMarked(input);

/** See `forThisFormat`. */
export const isMarked = (input: object) => 'loopfuseFormat' in input;

export const isDelegated = (input: unknown): input is Delegated =>
  isRecord(input) &&
  isRecord(input.parent) &&
  typeof input.parent.id === 'string' &&
  isRecord(input.parent.effects);

export const isForked = (input: unknown): input is Forked =>
  isRecord(input) && isRecord(input.fork) && isRecord(input.fork.context) && isRecord(input.fork.effects);

export const isJobItem = (input: unknown): input is JobItem =>
  isRecord(input) && isRecord(input.loopfuseJob) && typeof input.loopfuseJob.id === 'string';

/** What a job has lent the run. An item's input that someone has started under another id is no part of the job. */
export function jobLoanOf(workflowId: string, input: WorkflowInput | undefined): JobLoan | undefined {
  if (isCarried(input)) return input.state.job;
  if (!isJobItem(input)) return undefined;
  const { id, upTo } = input.loopfuseJob;
  return workflowId.startsWith(`${runOf(id)}/`) ? { id, upTo } : undefined;
}

/** The run that started this one as its subagent, or the job that started it as an item. */
export function ownerOf(workflowId: string, input: WorkflowInput | undefined): string | undefined {
  const parent = isCarried(input) ? input.state.parent : isDelegated(input) ? input.parent.id : undefined;
  const job = jobLoanOf(workflowId, input);
  return parent ?? (job && runOf(job.id));
}

/** The job whose message batches a run's calls go through, if they do. */
export function batchOf(input: RunInput): string | undefined {
  if (isDelegated(input)) return input.parent.batch;
  return isJobItem(input) && input.loopfuseJob.batch ? input.loopfuseJob.id : undefined;
}

export const isOpening = (input: unknown): input is Opening =>
  isRecord(input) && isMessageId(input.firstMessageId);

/** Whether the workflow that has this input stays open after a reply. */
export const idles = (input: WorkflowInput | undefined): boolean =>
  isCarried(input) ? input.state.conversation?.idles === true : isOpening(input);

export const poolOf = (input: WorkflowInput | undefined): string | undefined =>
  isCarried(input) ? input.state.rules.pool : input?.pool;

export const labelsOf = (input: WorkflowInput | undefined): Labels | undefined =>
  labelsIn(isCarried(input) ? input.state : input);

/** Who resumed or forked the run with this input, if they gave a name. */
export const actOf = (input: WorkflowInput | undefined): Act | undefined =>
  actIn({ did: 'resumed', by: (input as Restarted | undefined)?.resumedBy }) ??
  actIn({ did: 'forked', by: isForked(input) && input.fork.by });

export const INPUT_KEYS = [
  'agent',
  'task',
  'limits',
  'agentLimits',
  'pool',
  'vars',
  'labels',
  'reasoning',
  'traceparent',
] satisfies (keyof RunInput)[];

const MOST_UNKNOWN_KEYS = 100;

/** The keys of an input that mean nothing, each with its value if that is small. */
export function unknownKeysOf(input: RunInput): Record<string, unknown> | undefined {
  const known: string[] = [
    ...INPUT_KEYS,
    ...(isDelegated(input) ? ['parent'] : ['resumedOutageMs', 'resumedBy']),
  ];
  if (isOpening(input)) known.push('firstMessageId', 'laterMessages');
  if (isForked(input)) known.push('fork');
  if (isJobItem(input)) known.push('loopfuseJob');
  if (isMarked(input)) known.push('loopfuseFormat', 'state', 'from');
  const unknown = Object.entries(input)
    .filter(([key, value]) => !known.includes(key) && value !== undefined)
    .slice(0, MOST_UNKNOWN_KEYS)
    .map(([key, value]) => [key.slice(0, 100), sizeOf(value) <= 1000 ? value : '…'] as const);
  return unknown.length > 0 ? Object.fromEntries(unknown) : undefined;
}

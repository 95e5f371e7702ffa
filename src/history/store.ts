// All that clients, readers and activities need from wherever runs are kept: Temporal or, in tests, memory.
import type { Clock } from '../clock';
import { POOL_WORKFLOW_TYPE, type PoolSettings } from '../core/budget/pool';
import { JOB_WORKFLOW_TYPE, WORKFLOW_TYPE } from '../core/ids';
import type { JobInput } from '../core/job/state';
import type { Memo, Searchable } from '../core/run/display';
import type { Execution, WorkflowInput } from '../core/run/input';
import type { Labels } from '../core/run/labels';
import type { Entries } from './journal/entries';

export type ExecutionStatus =
  'RUNNING' | 'COMPLETED' | 'FAILED' | 'CANCELLED' | 'TERMINATED' | 'TIMED_OUT' | 'CONTINUED_AS_NEW';

export interface Described extends Execution {
  type: string;
  status: ExecutionStatus;
  taskQueue: string;
  startTime: Date;
  closeTime?: Date;
  memo: Record<string, unknown>;
  cancelRequested: boolean;
  /** No worker of an earlier format serves it any more. */
  isThisFormat: boolean;
  /** Something has come, such as a signal, that no worker has dealt with yet. */
  hasNews?: boolean;
  /** No entry of its history so far is at a later place than this. */
  length: number;
  /** The activities in flight, each with what its last heartbeat carried. */
  beats(): { activityId: string; name: string; details(): Promise<unknown> }[];
  /** Says so when the execution has a task ready and no worker takes it. */
  missingWorker(agent: string): Promise<string | undefined>;
}

/** Each part narrows a search of the executions of runs and jobs. */
export interface IndexFilter {
  /** Pools are found only when they are asked for. */
  only?: 'runs' | 'jobs' | 'pools';
  statuses?: ExecutionStatus[];
  /** The executions of this run, its resumes included. */
  run?: string;
  idPrefix?: string;
  notIdPrefixes?: string[];
  queuePrefix?: string;
  /** The forks of this run. An index that lacks the attribute finds none. */
  forkOf?: string;
  /** These are hints, which an index that lacks them may ignore. */
  agent?: string;
  status?: string;
  reason?: string;
  labels?: Labels;
  /** Bounds on when it last changed. */
  since?: number;
  until?: number;
}

const TYPES = { runs: WORKFLOW_TYPE, jobs: JOB_WORKFLOW_TYPE, pools: POOL_WORKFLOW_TYPE };

export const typesFor = (only: IndexFilter['only']): string[] =>
  only ? [TYPES[only]] : [TYPES.jobs, TYPES.runs];

export interface Indexed extends Execution {
  status: ExecutionStatus;
  /** Its attribute `LoopfuseSpendUsd`. */
  spendUsd?: number;
  taskQueue: string;
  startTime: Date;
  /** Undefined while it is open. */
  closeTime?: Date;
  /** Undefined when it was written through another payload codec. */
  memo(): Promise<Memo | undefined>;
}

export interface OldChunk {
  run: string;
  /** Lets retention delete it. */
  release: () => Promise<unknown>;
}

export interface Store {
  readonly namespace: string;
  readonly clock: Clock;
  /** The latest execution with this workflow id, or the one named. Undefined if there is none. */
  describe(workflowId: string, executionId?: string): Promise<Described | undefined>;
  /** Reading those of an execution that is gone throws an error for which `isGone` is true. */
  entries(execution: Execution): Entries;
  isGone(error: unknown): boolean;
  /** Open executions first, then the newest. The index lags a little, so it finds candidates and decides nothing. */
  search(filter: IndexFilter): AsyncIterable<Indexed>;
  /** How long an execution is kept after it has closed. */
  retentionMs(): Promise<number>;
  /** Whether a workflow on this queue has something, such as a message, that no worker has taken. */
  hasBacklog(taskQueue: string): Promise<boolean>;
  /** Which of loopfuse's search attributes runs may set. It registers those that it can. */
  makeSearchable(): Promise<Searchable>;
  /** Resolves when the workflow has closed, rollovers aside, or when `signal` aborts. */
  closed(workflowId: string, signal: AbortSignal): Promise<void>;

  /** False when the workflow id is taken, even by an execution that has closed. */
  start(workflowId: string, taskQueue: string, input: WorkflowInput, task: string): Promise<boolean>;
  startJob(workflowId: string, taskQueue: string, input: JobInput): Promise<boolean>;
  /** False when there is no such open workflow. */
  signal(workflowId: string, name: string, input: unknown): Promise<boolean>;
  cancel(workflowId: string): Promise<void>;
  /** Closes it at once, with no worker. */
  terminate(workflowId: string, why?: string): Promise<void>;
  /** Keeps a part of one of a run's attachments. Doing so again changes nothing. */
  putChunk(id: string, run: string, data: Uint8Array): Promise<void>;
  getChunk(id: string): Promise<Uint8Array | undefined>;
  /** Those that are kept, and are old enough for retention to have deleted their run. */
  oldChunks(now: number): AsyncIterable<OldChunk>;
  /** The chunks of this run and of every run whose id is under it, among those of some others. Released ones too. */
  chunksNear(run: string): AsyncIterable<Execution & { run: string }>;
  /** The chunks whose ids begin so, whatever codec wrote them. Released ones too. */
  chunksNamed(prefix: string): AsyncIterable<Execution>;
  /** Has an execution or a chunk removed for good, open or closed. It may still be there for a while. */
  erase(execution: Execution): Promise<void>;
  /** Sends a pool its settings, and starts it if need be. */
  setPool(workflowId: string, settings: PoolSettings): Promise<void>;
}

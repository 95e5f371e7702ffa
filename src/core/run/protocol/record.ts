// What activities carry so that a history can be read without a worker.
import type { Asking } from '../../subagents/family';
import type { SideEffect } from '../../tools/effects';
import type { Message } from '../../transcript/messages';
import type { Standing } from '../report';
import type { Progress, RunState } from '../state';
import type { PackedStep } from '../step-log';

export interface Checkpoint extends Progress {
  /** The execution that wrote this, where it is not the context's. Any other that meets it is a reset. */
  runId?: string;
  /** The steps since the previous checkpoint. */
  steps: PackedStep[];
}

/** Written before a wait and at the end, so that the history tells how the run stands without a worker. */
export interface Milestone {
  checkpoint: Checkpoint;
  standing: Standing;
  /** At the end: all that a resume needs, less the text, which is in the history already. */
  state?: RunState;
  /** In a conversation: the ids of the messages that `standing` is the reply to. */
  messages?: string[];
  /** The spans of those who sent them. */
  callers?: string[];
  /** How many endings the run recorded before this. A trace tells its invocations apart by it. */
  endings?: number;
  /** After a stop: the last turn's results, which no request has carried yet. */
  unsent?: Message[];
  /** The reply has ended, but another message is waiting, so the run goes on. */
  more?: true;
  /** The calls of the turn that `standing` says are waiting: for each pending id, the model's id of the call. */
  callIds?: Record<string, string>;
  /** The `once` calls among them, which whoever was asked may carry out at any time. */
  sideEffects?: SideEffect[];
  /** The subagents whose calls `standing` lists. Their own journals have the last word, and the whole arguments. */
  subagents?: string[];
  /** In a conversation: what came of subagents' calls that a person was asked about. */
  results?: Asking['results'];
}

/** The outcome of an activity that is never retried by Temporal, and how long it worked. */
export type Timed<T> = T & { elapsedMs: number };

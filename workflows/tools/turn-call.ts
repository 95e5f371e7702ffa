import type { GuardedCall, Observation } from '../../src/core/guard/observation';
import type { Approved } from '../../src/core/run/protocol';
import type { ToolRules } from '../../src/core/run/rules';
import type { ToolCall } from '../../src/core/tools/calls';
import type { ToolError, ToolResult } from '../../src/core/tools/results';

/** One call on its way through a turn. Each stage fills in its part. */
export interface TurnCall {
  call: ToolCall;
  /** Undefined when the agent has no such tool. */
  tool?: ToolRules;
  /** What the guard knows it by. */
  guarded: GuardedCall;
  /** What the record of side effects knows it by. */
  fingerprints: string[];
  /** It has been parsed. */
  inspected?: true;
  /** Its arguments are a person's. */
  isEdit?: true;
  /** Its id as a pending call, once a person has been asked. */
  askedAs?: string;
  /** The arguments as a person is shown them. */
  shown?: unknown;
  /** True until a person has decided. */
  awaitsApproval?: boolean;
  approved?: Approved;
  /** Set by a stage that will not let it run: the result that it gets instead. */
  blocked?: ToolError;
  /** In a fork: the result that it had in the source, and gets instead of running. */
  recorded?: ToolResult;
  /** Undefined while the call has not been reached. */
  result?: ToolResult;
  /** How long the tool itself took at its last attempt, by the worker's clock. */
  elapsedMs?: number;
  /** The hash of the workspace's files after a call that may change them. */
  tree?: string;
  /** A crash took its result. */
  lost?: boolean;
  observation?: Observation;
  /** What the runner tells the model along with the result. */
  notes: string[];
}

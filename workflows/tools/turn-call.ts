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
  /** It has been parsed, and `beforeTool` has let it through. */
  inspected?: true;
  /** The arguments as a person is shown them. */
  shown?: unknown;
  /** True until a person has decided. */
  awaitsApproval?: boolean;
  approved?: Approved;
  /** Set by a stage that will not let it run: the result that it gets instead. */
  blocked?: ToolError;
  /** Undefined while the call has not been reached. */
  result?: ToolResult;
  /** How long the tool itself took at its last attempt, by the worker's clock. */
  elapsedMs?: number;
  /** A crash took its result. */
  lost?: boolean;
  observation?: Observation;
  /** What the runner tells the model along with the result. */
  notes: string[];
}

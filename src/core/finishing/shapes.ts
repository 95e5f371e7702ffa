// What a run keeps of its checks and of its tries.
import type { Nano } from '../budget/money';
import type { StopReason } from '../guard/diagnosis';
import type { Effort } from '../transcript/types';

/** Why an answer failed its check. One that `isBroken` gave no verdict: it threw, hung or returned something else. */
export interface Unmet {
  text: string;
  isBroken?: true;
}

/** The stops that another model may get past. */
export const SETBACKS = ['loop', 'not_done', 'empty', 'truncated', 'output'] as const satisfies StopReason[];

export type Setback = (typeof SETBACKS)[number];

export const setbackIn = (reason?: string): Setback | undefined => SETBACKS.find((each) => each === reason);

/** A model other than the agent's first: an entry of `escalate`, or one that a person has named. */
export type Choice = { entry: number } | { model: string };

export const isSameChoice = (one?: Choice, other?: Choice): boolean =>
  JSON.stringify(one) === JSON.stringify(other);

/** One model's part of a run, as a report has it. */
export interface Try {
  model: string;
  effort?: Effort;
  turns: number;
  /** With what its subagents cost. */
  usd: number;
  /** Why it ended. The latest try has none, and nor has one that was cancelled or had answered. */
  reason?: string;
}

/** In a conversation, all but `escalations` is of the latest message. */
export interface Tries {
  escalations: number;
  ended: Try[];
  /** The run's totals when the latest try began. */
  from: { nano: Nano; turns: number };
  /** Absent until a try has ended. */
  on?: Pick<Try, 'model' | 'effort'>;
}

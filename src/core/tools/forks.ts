// What keeps a fork from having effects that nobody asked for.
import type { Effect } from './effects';

/** The calls with an effect that a fork's source made, with their results. It is stored as attachments are. */
export interface RecordRef {
  /** The fork, which owns it. */
  run: string;
  sha256: string;
  bytes: number;
}

/** A fork hands these on to its subagents. */
export interface ForkRules {
  /** Absent if the source made no such call. */
  record?: RecordRef;
  liveTools?: true;
  /** The places in the record of the calls that have been answered from it. Each answers once. */
  used?: number[];
}

export const isAnsweredFromRecord = ({ liveTools }: ForkRules, effect: Effect): boolean =>
  liveTools ? effect === 'once' : effect !== 'read';

export const needsApprovalInFork = ({ liveTools }: ForkRules, effect: Effect): boolean =>
  !liveTools && effect !== 'read';

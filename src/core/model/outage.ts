// What an outage may cost a run. A failure whose bill is unknown is charged in full, so trying is not always free.
import type { Nano } from '../budget/money';

export interface Losses {
  lost: Nano;
  /** How many attempts that was. */
  attempts: number;
  /** The most that it may come to. */
  allowed: Nano;
}

const SHARE_OF_MONEY_LEFT = 1 / 4;

/** `left` is what the run had before this attempt. */
export function lossAdded(losses: Losses | undefined, lost: Nano, left: Nano): Losses {
  const allowed = losses?.allowed ?? Math.max(Math.floor(left * SHARE_OF_MONEY_LEFT), lost);
  return { allowed, lost: (losses?.lost ?? 0) + lost, attempts: (losses?.attempts ?? 0) + 1 };
}

/** The most that the next attempt should put at risk, so that there is something left for those after. */
export const stakeOf = ({ allowed, lost }: Losses): Nano => Math.max(0, Math.floor((allowed - lost) / 3));

/** A call's ordinary retries are made whatever they risk. */
export const mayRisk = ({ allowed, lost, attempts }: Losses, nano: Nano, retries = 0): boolean =>
  attempts <= retries || lost + nano <= allowed;

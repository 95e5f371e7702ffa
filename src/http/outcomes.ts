// What a page is told of a call that has no output. "It failed" would not say whether the money moved.
import type { CallResult } from '../history/follow/news';
import { WORDS } from './words';

const ERROR_TEXTS = {
  denied: WORDS.notRun,
  expired: WORDS.notRun,
  withdrawn: WORDS.notRun,
  'not-run': WORDS.notRun,
  /** A `once` call that was made before. That one may have taken effect. */
  repeated: WORDS.notRun,
  /** The tool failed, and says that nothing happened. */
  harmless: WORDS.toolFailed,
  /** The tool failed, and may have done some of its work. */
  failed: WORDS.toolFailed,
  unknown: WORDS.unknown,
  done: WORDS.notShown,
};

export type Outcome = keyof typeof ERROR_TEXTS;

/** The data of the part `data-outcome`, whose id is that of a call that has ended with no output. */
export interface OutcomeData {
  outcome: Outcome;
}

export const errorTextOf = (outcome: Outcome): string => ERROR_TEXTS[outcome];

export function outcomeOf({ code, outcome }: CallResult): Outcome {
  if (code === 'denied' || code === 'expired' || code === 'withdrawn' || code === 'repeated') return code;
  // The reply ended first, as by Stop.
  if (code === 'not-reached') return 'withdrawn';
  if (outcome === 'unsure') return 'unknown';
  if (outcome === 'harmless' || outcome === 'done') return outcome;
  return outcome || (code && code !== 'recorded') ? 'not-run' : 'failed';
}

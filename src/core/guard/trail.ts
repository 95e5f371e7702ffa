// The evidence for a diagnosis: a few facts on each of the latest calls, and none of their text.
import type { Nano } from '../budget/money';
import type { Effect } from '../tools/effects';
import type { ErrorClass } from '../tools/error-classes';
import type { ToolResult } from '../tools/results';
import type { Observation } from './observation';

export interface Footprint extends Pick<Observation, 'name' | 'key' | 'result' | 'status'> {
  turn: number;
  effect?: Effect;
  errorClass?: ErrorClass;
  signs: Sign[];
}

type Sign = 'invalid' | 'refused' | 'cut' | 'hints-at-more' | 'retried-inside';

export interface Trail {
  calls: Footprint[];
  /** The last turn that brought a new success, and the spend by then. */
  progress: { turn: number; nano: Nano };
}

export const NEW_TRAIL: Trail = { calls: [], progress: { turn: 0, nano: 0 } };

const LENGTH = 30;

const PATTERNS: [Sign, RegExp][] = [
  ['cut', /characters left out \.\.\.\]/],
  [
    'retried-inside',
    /after \d+ (attempts|retries|tries)|(max(imum)?|too many) retr|retries (exceeded|exhausted)/i,
  ],
];

export function footprint(turn: number, seen: Observation, result: ToolResult, effect?: Effect): Footprint {
  const { name, key, status } = seen;
  const error = result.status === 'error' ? result : undefined;
  const signs = PATTERNS.filter(([, pattern]) => pattern.test(result.text)).map(([sign]) => sign);
  if (seen.hintsAtMore) signs.push('hints-at-more');
  if (error?.outcome === 'invalid' || error?.outcome === 'refused') signs.push(error.outcome);
  return { turn, name, key, result: seen.result, status, effect, errorClass: error?.errorClass, signs };
}

export function followed(trail: Trail, calls: Footprint[], progress?: Trail['progress']): Trail {
  return { calls: [...trail.calls, ...calls].slice(-LENGTH), progress: progress ?? trail.progress };
}

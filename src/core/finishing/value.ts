// What the money bought, for a job and for an eval.
import { formatUsd, toUsd, type Nano } from '../budget/money';

/** `spent` is all the money, that of unfinished tasks too. */
export const usdPerFinished = (spent: Nano, finished: number): number | null =>
  finished > 0 ? toUsd(Math.round(spent / finished)) : null;

/** Only all is 100%, and only none is 0%. */
export function percent(share: number): string {
  if (share > 0 && share < 0.01) return '<1%';
  return `${Math.min(Math.round(share * 100), share < 1 ? 99 : 100)}%`;
}

export const valueText = (share: number, usdEach: number | null): string =>
  usdEach === null
    ? 'No task finished.'
    : `${percent(share)} finished, at ${formatUsd(usdEach)} for each finished task.`;

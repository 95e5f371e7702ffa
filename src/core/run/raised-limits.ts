import { isPoolStop } from './limits';
import type { Report } from './report';

/** A limit that would let a run go on, if one of its own stopped it. */
export function raisedLimits(report: Report): { usd?: number; turns?: number; minutes?: number } {
  const { reason, spend, turns, workingMs, neededUsd = 0 } = report;
  if (reason === 'budget' && !isPoolStop(report))
    return { usd: Number((Math.max(spend.limitUsd, spend.usd, 2 * neededUsd) * 2).toPrecision(2)) };
  if (reason === 'turns') return { turns: Math.max(turns, 1) * 2 };
  return reason === 'time' ? { minutes: Math.ceil((workingMs * 2) / 60_000) } : {};
}

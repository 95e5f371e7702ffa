// Reads `since` and `until` as people write them.
import ms from 'ms';
import { z } from 'zod';
import { UsageError } from '../core/errors';

/** A date, such as `'2026-12-24'` or `'2026-12-24T09:00Z'`, or a span back from now, such as `'7d'`. */
export type Moment = Date | string;

/** In milliseconds. It includes `since`, and ends just before `until`. */
export interface Period {
  since?: number;
  until?: number;
}

const DAY_MS = 86_400_000;
const day = z.iso.date();
const dayAndTime = z.iso.datetime({ offset: true, local: true });

/** A day with no time is that whole day, in UTC. NaN for what is no moment. */
function timeOf(given: unknown, edge: keyof Period, now: number): number {
  if (z.date().safeParse(given).success) return Number(given);
  if (typeof given !== 'string' || given.length > 50) return NaN;
  const text = given.trim().replace(/(?<=-\d\d) (?=\d\d:)/, 'T');
  if (day.safeParse(text).success) return Date.parse(text) + (edge === 'until' ? DAY_MS : 0);
  if (dayAndTime.safeParse(text).success) return Date.parse(text);
  return /^[\d.]+ *[a-z]+$/i.test(text) ? Math.max(0, now - ms(text as ms.StringValue)) : NaN;
}

export function periodOf(given: { since?: Moment; until?: Moment }, now: number, subject: string): Period {
  const [since, until] = (['since', 'until'] as const).map((edge) => {
    const time = given[edge] === undefined ? undefined : timeOf(given[edge], edge, now);
    if (!Number.isNaN(time)) return time;
    throw new UsageError(
      `${subject}: ${edge} must be a date, such as 2026-12-24 or 2026-12-24T09:00Z, or a span with one unit, such as 7d.`,
    );
  });
  if (since !== undefined && until !== undefined && since > until)
    throw new UsageError(`${subject}: since must be earlier than until.`);
  return { since, until };
}

export const isWithin = (time: number, { since = -Infinity, until = Infinity }: Period): boolean =>
  time >= since && time < until;

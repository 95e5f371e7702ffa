// Takes out of a result what differs between two that mean the same.
import type { Rulebook } from '../rulebook';

/** When a run took place, in milliseconds since 1970. */
export interface Period {
  from: number;
  to: number;
}

const DAY_MS = 86_400_000;
const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';

/** Read as UTC, since `Date.parse` would go by the worker's time zone. */
function timeOf(stamp: string): number {
  if (/^\d{10}/.test(stamp)) return Number(stamp.slice(0, 10)) * 1000;
  const [first, second = '', third, hour] = stamp.split(/[-/ :T]/);
  return /\d/.test(second)
    ? Date.UTC(Number(first), Number(second) - 1, Number(third), Number(hour))
    : Date.UTC(Number(third), MONTHS.indexOf(second) / 3, Number(first), Number(hour));
}

/** A time during the run is a clock's, and any other is content. With no `period`, only the day counts. */
export function steadyText({ volatile, stamps, crashes }: Rulebook['guard'], text: string, period?: Period) {
  const content: string[] = [];
  const undated = !stamps
    ? text
    : text.replace(stamps.pattern, (stamp) => {
        const time = timeOf(stamp);
        if (!period) content.push(String(Math.floor(time / DAY_MS)));
        else if (time < period.from - stamps.slackMs || time > period.to + stamps.slackMs)
          content.push(stamp);
        return '#';
      });
  const lines = undated.replace(volatile, '#').split('\n');
  const steady = lines.map((line) => (crashes?.line.test(line) ? line.replace(crashes.id, '#') : line));
  return [...steady, ...content].join('\n');
}

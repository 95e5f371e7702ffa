// The spend so far, by turn. Only the line is stretched to the page's width, so labels keep their size on a phone.
import { formatUsd } from '../../../core/budget/money';
import type { RunPage } from '../../shapes';
import { count } from '../parts/format';

/** A limit that is more than this many times the spend would flatten the line, and is left off the scale. */
const NEAR_LIMIT = 3;

/** Round values from 0, at most five steps, of which the last is at least `most`. */
function ticks(most: number, leastStep: number): number[] {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const round = [1, 2, 5, 10].map((each) => each * power).find((each) => each * 5 >= most)!;
  const step = Math.max(round, leastStep);
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, at) =>
    Number((at * step).toPrecision(6)),
  );
}

export function Plot({ page: { report, plot } }: { page: RunPage }) {
  const { turns, spend, diagnosis } = report;
  const { points, warned, compacted } = plot;
  const cited = diagnosis?.turns ?? [];
  const spent = new Map(points);
  const most = points.reduce((usd, point) => Math.max(usd, point[1]), 0);
  if (turns === 0 || most === 0) return null;
  const showsLimit = spend.limitUsd <= most * NEAR_LIMIT;
  const levels = ticks(showsLimit ? Math.max(most, spend.limitUsd) : most, 1e-6);
  const x = (turn: number) => ((100 * turn) / turns).toFixed(2);
  const y = (usd: number) => (100 - (100 * usd) / levels.at(-1)!).toFixed(2);
  const across = (kind: string, usd: number) => (
    <line class={kind} x2="100%" y1={`${y(usd)}%`} y2={`${y(usd)}%`} />
  );
  const dot = (kind: string, radius: number) => (turn: number) =>
    spent.has(turn) && <circle class={kind} cx={`${x(turn)}%`} cy={`${y(spent.get(turn)!)}%`} r={radius} />;
  const limit = formatUsd(spend.limitUsd);
  const legend = {
    spent: 'Spent, by turn',
    limit: showsLimit && `Limit, ${limit}`,
    warned: warned.length > 0 && 'Loop warning',
    cited: cited.length > 0 && 'Cited turn',
    compacted: compacted.length > 0 && 'Compaction',
  };
  return (
    <figure>
      <div class="plot">
        <svg role="img" aria-label={`The spend rises to ${formatUsd(most)} by turn ${turns}`}>
          {levels.map((usd) => [
            across('grid', usd),
            <text x="-8" y={`${y(usd)}%`} dy="4" text-anchor="end">
              {usd === 0 ? '$0' : formatUsd(usd)}
            </text>,
          ])}
          {ticks(turns, 1)
            .filter((turn) => turn <= turns)
            .map((turn) => (
              <text x={`${x(turn)}%`} y="100%" dy="20" text-anchor="middle">
                {count(turn)}
              </text>
            ))}
          {compacted.map((turn) => (
            <line class="compacted" x1={`${x(turn)}%`} x2={`${x(turn)}%`} y2="100%" />
          ))}
          {showsLimit && across('limit', spend.limitUsd)}
          <svg viewBox="0 0 100 100" preserveAspectRatio="none">
            <polyline class="spent" points={points.map(([turn, usd]) => `${x(turn)},${y(usd)} `).join('')} />
          </svg>
          {cited.map(dot('cited', 6))}
          {warned.map(dot('warned', 3.5))}
        </svg>
      </div>
      <figcaption>
        {Object.entries(legend).map(([kind, label]) => label && <span class={`key ${kind}`}>{label}</span>)}
        {!showsLimit && <span>The limit of {limit} is off this scale.</span>}
      </figcaption>
    </figure>
  );
}

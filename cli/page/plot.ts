// The spend so far, by turn. Only the line is stretched to the page's width, so labels keep their size on a phone.
import { formatUsd } from '../../src/core/budget/money';
import type { Facts } from './facts';
import { count, markup, type Part } from './markup';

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

export function plot({ report, moments, replies, cited, whole }: Facts): Part {
  const { turns, spend } = report;
  if (turns === 0 || spend.usd === 0) return undefined;
  const steps = moments.flatMap((moment) => ('step' in moment ? moment.step : []));
  const spent = new Map(steps.map((step) => [Math.min(step.loop_iteration, turns), step.spend.usd]));
  spent.set(turns, spend.usd);
  if (whole) spent.set(0, 0);
  const points = [...spent].sort(([a], [b]) => a - b);

  const most = points.reduce((usd, point) => Math.max(usd, point[1]), 0);
  const showsLimit = spend.limitUsd <= most * NEAR_LIMIT;
  const levels = ticks(showsLimit ? Math.max(most, spend.limitUsd) : most, 1e-6);
  const x = (turn: number) => ((100 * turn) / turns).toFixed(2);
  const y = (usd: number) => (100 - (100 * usd) / levels.at(-1)!).toFixed(2);
  const across = (kind: string, usd: number) =>
    markup`<line class="${kind}" x2="100%" y1="${y(usd)}%" y2="${y(usd)}%"/>`;
  const dot = (kind: string, radius: number) => (turn: number) =>
    spent.has(turn) &&
    markup`<circle class="${kind}" cx="${x(turn)}%" cy="${y(spent.get(turn)!)}%" r="${radius}"/>`;

  const warned = steps.flatMap((step) =>
    step.kind === 'tool' && step.decision === 'warn' ? step.loop_iteration : [],
  );
  const compacted = replies.flatMap(({ purpose, kept, turn }) =>
    purpose === 'summary' && kept ? turn - 1 : [],
  );
  const limit = formatUsd(spend.limitUsd);
  const line = markup`<line x2="100%" y1="50%" y2="50%"/>`;
  const legend = [
    key('spent', line, 'Spent so far'),
    showsLimit && key('limit', line, `Limit, ${limit}`),
    warned.length > 0 && key('warned', markup`<circle cx="50%" cy="50%" r="3.5"/>`, 'Loop warning'),
    cited.length > 0 && key('cited', markup`<circle cx="50%" cy="50%" r="6"/>`, 'Cited turn'),
    compacted.length > 0 && key('compacted', markup`<line x1="50%" x2="50%" y2="100%"/>`, 'Compaction'),
    !showsLimit && markup`<li>The limit of ${limit} is off this scale.</li>`,
  ];
  return markup`<figure><div class="plot">
<svg role="img" aria-label="The spend rises to ${formatUsd(spend.usd)} by turn ${turns}">
${levels.map((usd) => markup`${across('grid', usd)}<text x="-8" y="${y(usd)}%" dy="4" text-anchor="end">${usd === 0 ? '$0' : formatUsd(usd)}</text>`)}
${ticks(turns, 1).map((turn) => turn <= turns && markup`<text x="${x(turn)}%" y="100%" dy="20" text-anchor="middle">${count(turn)}</text>`)}
<text x="50%" y="100%" dy="38" text-anchor="middle">Turn</text>
${compacted.map((turn) => markup`<line class="compacted" x1="${x(turn)}%" x2="${x(turn)}%" y2="100%"/>`)}
${showsLimit && across('limit', spend.limitUsd)}
<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline class="spent" points="${points.map(([turn, usd]) => `${x(turn)},${y(usd)} `)}"/></svg>
${cited.map(dot('cited', 6))}${warned.map(dot('warned', 3.5))}
</svg></div><figcaption><ul>${legend}</ul></figcaption></figure>`;
}

const key = (kind: string, shape: Part, label: string) =>
  markup`<li><svg class="${kind}" aria-hidden="true">${shape}</svg>${label}</li>`;

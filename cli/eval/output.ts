// The outcome of an eval, for a person and for a CI server.
import junit from 'junit-report-builder';
import { callText } from '../../src/cases/judge';
import { formatUsd } from '../../src/core/budget/money';
import { table } from '../output/render';
import type { Outcome, Score } from './scores';

const percent = (rate: number) => `${Math.round(rate * 100)}%`;

const refusals = ({ refused }: Score) =>
  refused.map((call) => `refused ${callText(call)}, since the case has no result for it`);

export function summary({ cases, passRate, usd }: Outcome, maxUsd: number): string {
  const rows = cases.map((score) => [
    score.name,
    percent(score.passRate),
    `${score.turns}`,
    `${score.toolCalls}`,
    formatUsd(score.usd),
  ]);
  return [
    table([['CASE', 'PASSED', 'TURNS', 'TOOL CALLS', 'COST'], ...rows]),
    ...cases.flatMap((score) =>
      [...score.problems, ...refusals(score)].map((line) => `${score.name}: ${line}`),
    ),
    `${percent(passRate)} passed, for ${formatUsd(usd)} of ${formatUsd(maxUsd)}.`,
  ].join('\n');
}

/** XML cannot hold these at all, so they are spelt out. */
const legible = (text: string) =>
  text
    .toWellFormed()
    .replace(
      /[^\P{Cc}\n\t]|[\ufffe\uffff]/gu,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );

export function junitXml({ cases }: Outcome): string {
  const builder = junit.newBuilder();
  const suite = builder.testSuite().name('loopfuse eval');
  for (const score of cases) {
    const { name, problems, passRate, runs, seconds } = score;
    const notes = [`${percent(passRate)} passed. Runs: ${runs.join(', ') || 'none'}`, ...refusals(score)];
    const test = suite.testCase().className('loopfuse').name(legible(name)).time(seconds);
    test.standardOutput(legible(notes.join('\n')));
    if (problems[0]) test.failure(legible(problems[0])).stacktrace(legible(problems.join('\n')));
  }
  return builder.build();
}

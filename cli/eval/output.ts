// The outcome of an eval, for a person and for a CI server.
import junit from 'junit-report-builder';
import { callText } from '../../src/cases/judge';
import { formatUsd } from '../../src/core/budget/money';
import { percent, valueText } from '../../src/core/finishing/value';
import { oneLine } from '../../src/core/text';
import { table } from '../output/render';
import type { Outcome, Score } from './scores';

const refusals = ({ refused }: Score) =>
  refused.map((call) => `refused ${callText(call)}, since the case has no result for it`);

/** Where a table would wrap, each row's name gets a line of its own. */
function fitted(rows: string[][], columns: number): string {
  const whole = table(rows);
  if (whole.split('\n').every((line) => line.length <= columns)) return whole;
  const figures = table(rows.map((row) => row.slice(1))).split('\n');
  return figures.map((line, at) => `${at > 0 ? `${rows[at]![0]}\n` : ''}  ${line}`).join('\n');
}

function caseLines(cases: Score[], columns: number): string[] {
  const rows = cases.map((score) => [
    oneLine(score.name, 200),
    percent(score.passRate),
    `${score.turns}`,
    `${score.toolCalls}`,
    formatUsd(score.usd),
  ]);
  return [
    fitted([['CASE', 'PASSED', 'TURNS', 'TOOL CALLS', 'COST'], ...rows], columns),
    ...cases.flatMap((score) =>
      [...score.problems, ...refusals(score)].map((line) => `${score.name}: ${line}`),
    ),
  ];
}

export function summary(outcome: Outcome, maxUsd: number, columns = Infinity): string {
  const { cases, models = [], passRate, usd, usdPerFinished } = outcome;
  const spent = `${formatUsd(usd)} of ${formatUsd(maxUsd)} was spent.`;
  if (models.length < 2)
    return [...caseLines(cases, columns), valueText(passRate, usdPerFinished), spent].join('\n');

  const sections = models.map(({ model }) => {
    const own = cases.filter((score) => score.model === model);
    return [`On ${model}:`, ...caseLines(own, columns)];
  });
  const rows = models.map((each) => [
    each.model,
    `${percent(each.passRate)} (${each.finished}/${each.total})`,
    each.usdPerFinished === null ? '-' : formatUsd(each.usdPerFinished),
    formatUsd(each.usd),
  ]);
  const comparison = [
    fitted([['MODEL', 'FINISHED', 'PER FINISHED', 'SPENT'], ...rows], columns),
    ...models.flatMap(({ model, cutShort, total }) =>
      cutShort > 0 ? `${model}: ${cutShort} of ${total} cut short, so its figures do not compare.` : [],
    ),
    spent,
  ];
  return [...sections, comparison].map((lines) => lines.join('\n')).join('\n\n');
}

/** XML cannot hold these at all, so they are spelt out. */
const legible = (text: string) =>
  text
    .toWellFormed()
    .replace(
      /[^\P{Cc}\n\t]|[\ufffe\uffff]/gu,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );

/** Each model has a suite and a class of its own, since CI servers tell tests apart by class and name. */
export function junitXml({ cases }: Outcome): string {
  const builder = junit.newBuilder();
  for (const model of new Set(cases.map(({ model }) => model))) {
    const on = model === undefined ? '' : ` on ${legible(model)}`;
    const suite = builder.testSuite().name(`loopfuse eval${on}`);
    for (const score of cases.filter((each) => each.model === model)) {
      const { name, problems, passRate, runs, seconds } = score;
      const notes = [`${percent(passRate)} passed. Runs: ${runs.join(', ') || 'none'}`, ...refusals(score)];
      const test = suite.testCase().className(`loopfuse${on}`).name(legible(name)).time(seconds);
      test.standardOutput(legible(notes.join('\n')));
      if (problems[0]) test.failure(legible(problems[0])).stacktrace(legible(problems.join('\n')));
    }
  }
  return builder.build();
}

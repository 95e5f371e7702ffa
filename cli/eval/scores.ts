// What the runs of an eval come to.
import type { Verdict } from '../../src/cases/judge';
import { toNano, toUsd } from '../../src/core/budget/money';
import type { Report } from '../../src/core/run/report';
import { callFingerprint } from '../../src/core/tools/calls';
import type { Baseline } from './files';

export interface Trial extends Pick<Verdict, 'problems' | 'refused'> {
  /** Undefined if the run never started. */
  report?: Report;
}

export type Score = ReturnType<typeof scoreOf>;
export type Outcome = ReturnType<typeof outcomeOf>;

export function scoreOf(name: string, trials: Trial[], baseline: Baseline) {
  const started = trials.flatMap(({ report }) => report ?? []);
  const reports = started.filter(({ turns, spend }) => turns > 0 || spend.usd > 0);
  const mean = (of: (report: Report) => number) =>
    reports.reduce((sum, report) => sum + of(report), 0) / (reports.length || 1);
  const means = {
    name,
    passRate: trials.filter(({ problems }) => problems.length === 0).length / trials.length,
    turns: Number(mean(({ turns }) => turns).toFixed(2)),
    toolCalls: Number(mean(({ toolCalls }) => toolCalls).toFixed(2)),
    usd: mean(({ spend }) => spend.usd),
  };
  const refused = trials.flatMap(({ refused }) => refused);
  return {
    ...means,
    problems: [...new Set(trials.flatMap(({ problems }) => problems)), ...regressions(means, baseline)],
    refused: [...new Map(refused.map((call) => [callFingerprint(call), call])).values()],
    runs: started.map(({ id }) => id),
    seconds: started.reduce((sum, { workingMs }) => sum + workingMs, 0) / 1000,
  };
}

export function outcomeOf(cases: Score[], trials: Trial[]) {
  return {
    passed: cases.every(({ problems }) => problems.length === 0),
    passRate: cases.reduce((sum, { passRate }) => sum + passRate, 0) / cases.length,
    usd: toUsd(trials.reduce((sum, { report }) => sum + toNano(report?.spend.usd ?? 0), 0)),
    cases,
  };
}

function regressions(score: Baseline[number], baseline: Baseline): string[] {
  const before = baseline.find(({ name }) => name === score.name);
  const rise = (field: 'turns' | 'toolCalls', label: string) =>
    before && score[field] > before[field] ? [`${label} rose from ${before[field]} to ${score[field]}`] : [];
  return [...rise('turns', 'turns'), ...rise('toolCalls', 'tool calls')];
}

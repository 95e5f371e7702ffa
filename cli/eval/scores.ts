// What the runs of an eval come to.
import type { Verdict } from '../../src/cases/judge';
import { toNano, toUsd, type Nano } from '../../src/core/budget/money';
import { usdPerFinished } from '../../src/core/finishing/value';
import type { Report } from '../../src/core/run/report';
import { callFingerprint } from '../../src/core/tools/calls';
import type { Baseline } from './files';

export interface Trial extends Pick<Verdict, 'problems' | 'refused'> {
  /** Undefined if the run never started. */
  report?: Report;
  /** By the total budget or an interruption, so it says nothing of the model. */
  isCutShort?: boolean;
}

/** The runs of one case on one model. */
export interface Result {
  name: string;
  model?: string;
  trials: Trial[];
}

export type Score = ReturnType<typeof scoreOf>;
export type Outcome = ReturnType<typeof outcomeOf>;

export const spentOn = (trials: Trial[]): Nano =>
  trials.reduce((sum, { report }) => sum + toNano(report?.spend.usd ?? 0), 0);

const passesIn = (trials: Trial[]) => trials.filter(({ problems }) => problems.length === 0).length;

function scoreOf({ name, model, trials }: Result, baseline: Baseline) {
  const started = trials.flatMap(({ report }) => report ?? []);
  const reports = started.filter(({ turns, spend }) => turns > 0 || spend.usd > 0);
  const mean = (of: (report: Report) => number) =>
    reports.reduce((sum, report) => sum + of(report), 0) / (reports.length || 1);
  const means = {
    name,
    model,
    passRate: passesIn(trials) / trials.length,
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

function totalsOf(results: Result[], cases: Score[]) {
  const trials = results.flatMap(({ trials }) => trials);
  return {
    passed: cases.every(({ problems }) => problems.length === 0),
    passRate: passesIn(trials) / trials.length,
    finished: passesIn(trials),
    cutShort: trials.filter(({ isCutShort }) => isCutShort).length,
    total: trials.length,
    usd: toUsd(spentOn(trials)),
    usdPerFinished: usdPerFinished(spentOn(trials), passesIn(trials)),
  };
}

export function outcomeOf(results: Result[], baseline: Baseline) {
  const cases = results.map((result) => scoreOf(result, baseline));
  const models = [...new Set(results.flatMap(({ model }) => model ?? []))].map((model) => {
    const isOwn = (each: { model?: string }) => each.model === model;
    return { model, ...totalsOf(results.filter(isOwn), cases.filter(isOwn)) };
  });
  return { ...totalsOf(results, cases), ...(models.length > 0 && { models }), cases };
}

/** A baseline of one model is the measure for any. In one of several, each model has its own. */
export function baselineFor(baseline: Baseline, model: string | undefined): Baseline {
  const isOfOne = baseline.every((score) => score.model === baseline[0]!.model);
  return isOfOne ? baseline : baseline.filter((score) => score.model === model);
}

function regressions(score: Baseline[number], baseline: Baseline): string[] {
  const before = baselineFor(baseline, score.model).find(({ name }) => name === score.name);
  const rise = (field: 'turns' | 'toolCalls', label: string) =>
    before && score[field] > before[field] ? [`${label} rose from ${before[field]} to ${score[field]}`] : [];
  return [...rise('turns', 'turns'), ...rise('toolCalls', 'tool calls')];
}

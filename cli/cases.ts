// Regression cases and baselines, as `eval` reads them.
import { z } from 'zod';
import { count, parse } from '../src/agent/options';
import { formatUsd } from '../src/core/budget/money';
import { UsageError } from '../src/core/errors';
import type { Report } from '../src/core/run/report';
import { readJson } from './json-file';

const caseSchema = z.strictObject({
  name: z.string().optional(),
  agent: z.string().optional(),
  task: z.string('must be the text of a task').trim().min(1, 'must not be blank'),
  vars: z.record(z.string(), z.unknown(), 'must be an object').optional(),
  expect: z
    .strictObject({
      status: z.enum(['answered', 'stopped', 'failed']).default('answered'),
      contains: z.union([z.string(), z.array(z.string())]).optional(),
      maxTurns: count().optional(),
      maxToolCalls: count(0).optional(),
      maxUsd: z.number().min(0).optional(),
    })
    .prefault({}),
});

export type Case = z.output<typeof caseSchema> & { name: string };

const scoreSchema = z.object({
  name: z.string(),
  passRate: z.number(),
  turns: z.number(),
  toolCalls: z.number(),
});

/** Means over a case's runs. */
export type Score = z.output<typeof scoreSchema>;

export function readCases(files: string[]): Case[] {
  const cases = files.flatMap((file) =>
    [readJson(file)].flat().map((given, at) => {
      const parsed = parse(caseSchema, given, `Cannot use case ${at + 1} of ${file}`);
      return { ...parsed, name: parsed.name ?? `${file}#${at + 1}` };
    }),
  );
  if (cases.length === 0)
    throw new UsageError('There is no case in those files: make one with loopfuse export ID --case.');
  const twice = cases.find(({ name }, at) => cases.findIndex((other) => other.name === name) < at);
  if (twice) throw new UsageError(`Two cases are named "${twice.name}": rename one.`);
  return cases;
}

export function readBaseline(file: string): Score[] {
  return parse(z.object({ cases: z.array(scoreSchema) }), readJson(file), `Cannot use ${file} as a baseline`)
    .cases;
}

export function misses({ expect }: Case, report: Report): string[] {
  const { status, contains = [], maxTurns = Infinity, maxToolCalls = Infinity, maxUsd = Infinity } = expect;
  return [
    report.status !== status && `${report.status}, not ${status}: ${report.message}`,
    ...[contains].flat().map((text) => !report.text.includes(text) && `the answer lacks "${text}"`),
    report.turns > maxTurns && `${report.turns} turns, over ${maxTurns}`,
    report.toolCalls > maxToolCalls && `${report.toolCalls} tool calls, over ${maxToolCalls}`,
    report.spend.usd > maxUsd && `${formatUsd(report.spend.usd)}, over ${formatUsd(maxUsd)}`,
  ].filter((miss) => miss !== false);
}

export function regressions(score: Score, baseline: Score[]): string[] {
  const before = baseline.find(({ name }) => name === score.name);
  const rise = (field: 'turns' | 'toolCalls', label: string) =>
    before && score[field] > before[field] ? [`${label} rose from ${before[field]} to ${score[field]}`] : [];
  return [...rise('turns', 'turns'), ...rise('toolCalls', 'tool calls')];
}

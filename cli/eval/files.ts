// Cases and baselines, as `eval` reads them.
import { z } from 'zod';
import { parse } from '../../src/agent/options';
import { caseSchema, type Case } from '../../src/cases/case';
import { UsageError } from '../../src/core/errors';
import { readJson } from '../json-file';

export type NamedCase = Case & { name: string };

const scoreSchema = z.object({
  name: z.string(),
  passRate: z.number(),
  turns: z.number(),
  toolCalls: z.number(),
});

export type Baseline = z.output<typeof scoreSchema>[];

export function readCases(files: string[]): NamedCase[] {
  const cases = files.flatMap((file) =>
    [readJson(file)].flat().map((given, at) => {
      const parsed = parse(caseSchema, given, `Cannot use case ${at + 1} of ${file}`);
      return { ...parsed, name: parsed.name ?? `${file}#${at + 1}` };
    }),
  );
  if (cases.length === 0)
    throw new UsageError('There is no case in those files: make one with loopfuse export ID --case.');
  const names = new Set<string>();
  for (const { name } of cases) {
    if (names.has(name)) throw new UsageError(`Two cases are named "${name}": rename one.`);
    names.add(name);
  }
  return cases;
}

export function readBaseline(file: string): Baseline {
  return parse(z.object({ cases: z.array(scoreSchema) }), readJson(file), `Cannot use ${file} as a baseline`)
    .cases;
}

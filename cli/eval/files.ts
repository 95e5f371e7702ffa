// Cases and baselines, as `eval` reads and writes them.
import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { parse } from '../../src/agent/options';
import { caseSchema, type Case } from '../../src/cases/case';
import { messageOf, UsageError } from '../../src/core/errors';
import { writeWholeFile } from '../../src/whole-file';
import { readJson } from '../input/json';

export type NamedCase = Case & { name: string };

const scoreSchema = z.object({
  name: z.string(),
  model: z.string().optional(),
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

/** Refuses a path that cannot be written while that still costs nothing. */
export function checkWritable(file: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    const found = statSync(file, { throwIfNoEntry: false });
    if (found?.isDirectory()) throw new Error('it is a folder');
    accessSync(found && !found.isFile() ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}.`);
  }
}

/** Gives the problem if it could not, so that the other files are still tried. */
export function save(file: string, text: string): string | undefined {
  try {
    writeWholeFile(file, `${text}\n`);
    return undefined;
  } catch (error) {
    return `Cannot write ${file}: ${messageOf(error)}.`;
  }
}

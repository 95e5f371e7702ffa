import { stat } from 'node:fs/promises';
import { auditFile, type AuditedRun } from '../../src/audit/audit-file';
import { Copies } from '../../src/audit/copies';
import { filesIn } from '../../src/audit/folder';
import { messageOf } from '../../src/core/errors';
import { oneLine, plural } from '../../src/core/text';
import type { CommonFlags } from '../input/flags';
import { runJson, runText, Total } from '../output/audit-report';
import { EXIT, print, printJson, tell } from '../output/terminal';

/** How many problems of one file, and skipped files of one folder, are named. The rest are counted. */
const MOST_NAMED = { problems: 20, skipped: 3 };

export default async function audit(paths: string[], { json }: CommonFlags): Promise<number> {
  const total = new Total();
  const copies = new Copies();
  let code = 0;
  let anyFolder = false;

  function complain(where: string, problem: string, exit: number): void {
    tell(`Cannot read ${oneLine(where, 400)}: ${oneLine(problem, 300)}.`);
    code = Math.max(code, exit);
  }

  function report(run: AuditedRun): void {
    total.add(run);
    if (json) printJson(runJson(run));
    else if (run.whole.rule) print(runText(run.id, run.whole));
  }

  async function readFile(file: string): Promise<void> {
    let problems = 0;
    const problem = (where: string, what: string) => {
      if (++problems <= MOST_NAMED.problems) complain(where, what, EXIT.failed);
    };
    await auditFile(file, copies, { run: report, problem }).catch((error: unknown) =>
      complain(file, messageOf(error), EXIT.usage),
    );
    const more = problems - MOST_NAMED.problems;
    if (more > 0) complain(file, `it has ${plural(more, 'more problem')}`, EXIT.failed);
  }

  async function readFolder(folder: string): Promise<void> {
    anyFolder = true;
    const { transcripts, others, unreadable } = await filesIn(folder);
    for (const error of unreadable) complain(`all of ${folder}`, error.message, EXIT.usage);
    if (others.length > 0) {
      const names = others.slice(0, MOST_NAMED.skipped).map((name) => oneLine(name, 100));
      const more = others.length > names.length ? ` and ${others.length - names.length} more` : '';
      tell(
        `Skipped ${plural(others.length, 'file')} not named like a transcript: ${names.join(', ')}${more}.`,
      );
    }
    for (const file of transcripts) await readFile(file);
    if (transcripts.length === 0)
      complain(folder, 'it holds no transcript named .json, .jsonl or .ndjson', EXIT.usage);
  }

  for (const path of paths) {
    try {
      await (path !== '-' && (await stat(path)).isDirectory() ? readFolder(path) : readFile(path));
    } catch (error) {
      complain(path, messageOf(error), EXIT.usage);
    }
  }
  const summary = `${total.text()}${code ? '\nNot everything could be read, so there may be more loops than these.' : ''}`;
  if (!json) print(summary);
  else if (anyFolder) tell(summary);
  return code;
}

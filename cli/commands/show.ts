import { readRun } from '../../src/temporal/runs';
import type { CommonFlags } from '../flags';
import { headline, totals } from '../render';
import { openSession, uiLink } from '../session';
import { print, printJson } from '../terminal';

export default async function show(id: string, flags: CommonFlags): Promise<void> {
  const { temporal, target } = await openSession(flags);
  const { report, description } = await readRun(temporal, id);
  if (flags.json) return printJson(report);
  const lines = [
    `${report.id} (${report.agent})`,
    headline(report),
    totals(report),
    uiLink(target, description.workflowId),
  ];
  print([...lines, report.text && `\n${report.text}`].filter(Boolean).join('\n'));
}

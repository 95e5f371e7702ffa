// A job in a terminal.
import { valueText } from '../../src/core/finishing/value';
import type { JobReport } from '../../src/core/job/report';
import type { Trouble } from '../../src/core/job/state';
import { spendText } from '../../src/core/run/display';
import { isPoolStop } from '../../src/core/run/limits';
import { isOpen, type Report } from '../../src/core/run/report';
import { oneLine, plural } from '../../src/core/text';
import type { JobView } from '../../src/history/job/jobs';
import { jobResults } from '../../src/history/job/results';
import type { Store } from '../../src/history/store';
import type { AgentFlags, CommonFlags } from '../input/flags';
import { agentFlagsText, exitCodeOf, UNCONFIRMED } from '../output/render';
import { colors, EXIT, print, printJson, tell, typable } from '../output/terminal';

export function jobHeadline({ status, reason, message }: Report): string {
  const label = status[0]!.toUpperCase() + status.slice(1);
  return typable(status === 'cancelled' ? message : `${label}: ${reason ? `${reason}. ` : ''}${message}`);
}

export const jobTotals = ({ turns, toolCalls, spend }: Report): string =>
  [plural(turns, 'turn'), plural(toolCalls, 'tool call'), spendText(spend)].join(', ');

export const jobValue = ({ items }: JobReport): string =>
  valueText(items.finishedShare, items.usdPerFinished);

export const itemLine = ({ id, status, reason, message }: Trouble): string =>
  `${id}  ${[status, reason].filter(Boolean).join(': ')}${reason ? `. ${oneLine(message, 200)}` : ''}`;

export function unansweredLines({ report: { items }, unanswered }: JobView): string[] {
  const more = items.stopped + items.failed + items.cancelled - unanswered.length;
  return [...unanswered.map(itemLine), ...(more > 0 ? [`and ${more} more`] : [])].map((line) => `  ${line}`);
}

/** A total that would cover the rest of the items at the cost so far, with a tenth to spare. */
function likelyTotal({ spend, items }: JobReport): number {
  const atPace = (spend.usd * items.total) / (items.answered || items.total);
  const total = Math.max(
    atPace * 1.1 + spend.limitUsd - spend.usd + 0.1,
    spend.limitUsd * (items.answered ? 1.2 : 2),
  );
  const step = 10 ** (Math.floor(Math.log10(total)) - 1);
  return Number((Math.ceil(total / step) * step).toPrecision(3));
}

const FOR_EACH_ITEM: Partial<Record<string, string>> = {
  budget: ' --max-item-usd DOLLARS',
  turns: ' --max-turns COUNT',
  tokens: ' --max-tokens COUNT',
  time: ' --max-time TIME',
};

/** Its worker found fault with the items, so nothing was started. */
const wasRefused = ({ reason, items }: JobReport) =>
  reason === 'validation' && items.notStarted === items.total;

export function jobActions(report: JobReport, flags: AgentFlags = {}): string[] {
  if (isOpen(report) || report.status === 'answered') return [];
  if (wasRefused(report)) return [];
  const own = isPoolStop(report) ? '' : (FOR_EACH_ITEM[report.reason ?? ''] ?? '');
  const raise = report.fact.code === 'job-out-of-money' ? ` --max-usd ${likelyTotal(report)}` : own;
  return [typable(`Go on with the rest: loopfuse resume ${report.id}${raise}${agentFlagsText(flags)}`)];
}

/** How `map` and `wait` end for a job. Without `--json`, only answers go to stdout. */
export async function finishJob(
  store: Store,
  view: JobView,
  flags: CommonFlags & AgentFlags,
): Promise<number> {
  let deleted = 0;
  for await (const { id, report } of jobResults(store, view)) {
    if (report.fact.code === 'item-deleted') deleted += 1;
    if (flags.json) printJson({ id, report });
    else if (report.status === 'answered' && report.fact.code !== 'item-deleted')
      print(`${oneLine(String(id), 200)}: ${report.text.replaceAll('\n', '\n  ')}`);
  }
  const { report } = view;
  const { status, spend } = report;
  tell(
    jobHeadline(report),
    status === 'answered' ? colors.green : status === 'failed' ? colors.red : colors.yellow,
  );
  for (const line of unansweredLines(view)) tell(line);
  if (!wasRefused(report)) tell(jobValue(report));
  tell(jobTotals(report), colors.dim);
  if (spend.unconfirmedUsd > 0) tell(UNCONFIRMED, colors.dim);
  for (const line of jobActions(report, flags)) tell(line);
  if (deleted === 0) return wasRefused(report) ? EXIT.usage : exitCodeOf(report);
  tell(`Temporal's retention has deleted the results of ${plural(deleted, 'item')}.`, colors.red);
  return EXIT.failed;
}

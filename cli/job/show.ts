import { uiLink } from '../../src/client/ui-link';
import { waitingItems } from '../../src/client/job/wait';
import { UsageError } from '../../src/core/errors';
import { progressText } from '../../src/core/job/report';
import { cacheShare } from '../../src/core/model/cache-use';
import { isOpen } from '../../src/core/run/report';
import { plural } from '../../src/core/text';
import type { JobView } from '../../src/history/job/jobs';
import { itemEnds } from '../../src/history/job/results';
import type { Store } from '../../src/history/store';
import type { CommonFlags } from '../input/flags';
import { nextActions, UNCONFIRMED } from '../output/render';
import { print, printJson, typable } from '../output/terminal';
import { type Session } from '../session';
import { itemLine, jobActions, jobHeadline, jobTotals, jobValue, unansweredLines } from './render';

const REQUESTS_SHOWN = 10;

export async function showJob(
  { store, target }: Session,
  view: JobView,
  flags: CommonFlags & { html?: string },
): Promise<void> {
  const { report, description, state } = view;
  const { id, agent, items, spend, status } = report;
  if (flags.html)
    throw new UsageError(`"${id}" is a job, and only a run has a page: give the id of one of its items.`);
  if (flags.json) return printJson(report);

  const waits = isOpen(report) ? await waitingItems(store, id) : { forPerson: [] };
  const summary = [
    `${id} (${agent}), a job of ${plural(items.total, 'item')}${state.plan.batch ? ' in message batches' : ''}`,
    status !== 'running' && jobHeadline(report),
    isOpen(report) ? progressText(report) : jobTotals(report),
    (!isOpen(report) || items.answered > 0) && jobValue(report),
    waits.other && `An item is ${waits.other}`,
    !isOpen(report) && spend.unconfirmedUsd > 0 && UNCONFIRMED,
    cacheShare(spend),
    uiLink(target, description.workflowId),
  ];
  const unanswered = unansweredLines(view);
  const sections = [
    summary,
    unanswered.length > 0 ? ['Unanswered:', ...unanswered] : [],
    ...waits.forPerson.slice(0, REQUESTS_SHOWN).map((item) => nextActions(item)),
    [typable(`Print every item's report with: loopfuse wait ${id} --json`), ...jobActions(report)],
  ];
  print(
    sections
      .map((lines) => lines.filter(Boolean).join('\n'))
      .filter(Boolean)
      .join('\n\n'),
  );
}

/** A job's log is a line for each item, as it ends. */
export async function logJob(
  store: Store,
  view: JobView,
  { follow, json }: CommonFlags & { follow?: boolean },
): Promise<void> {
  const told = new Set<string>();
  for await (const { workflowId, report } of itemEnds(store, view, follow)) {
    if (told.has(workflowId)) continue;
    told.add(workflowId);
    if (json) printJson(report);
    else print(itemLine(report));
  }
}

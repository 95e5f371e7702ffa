import type { ListedRun } from '../../src/client/list';
import { uiLink } from '../../src/client/ui-link';
import { formatUsd } from '../../src/core/budget/money';
import { messageOf, UsageError } from '../../src/core/errors';
import { cacheShare, hasOnlyClaude, missesIn } from '../../src/core/model/cache-use';
import { spendText } from '../../src/core/run/display';
import { idles } from '../../src/core/run/input';
import type { Report, Spend, Step } from '../../src/core/run/report';
import { plural } from '../../src/core/text';
import { isJobView, readRunOrJob } from '../../src/history/job/jobs';
import { latestSteps } from '../../src/history/run/runs';
import { writeWholeFile } from '../../src/whole-file';
import type { CommonFlags } from '../input/flags';
import { showJob } from '../job/show';
import { reportPage } from '../output/page';
import {
  diagnosisLines,
  headline,
  nextActions,
  table,
  totals,
  tryLines,
  UNCONFIRMED,
} from '../output/render';
import { print, printJson, tell, typable } from '../output/terminal';
import { openSession, type Session } from '../session';

const CALLS_SHOWN = 15;
const CHILDREN_SHOWN = 100;

export default async function show(id: string, flags: CommonFlags & { html?: string }): Promise<void> {
  const session = await openSession(flags);
  const { store, target } = session;
  const view = await readRunOrJob(store, id);
  if (isJobView(view)) return showJob(session, view, flags);
  const { report, description, journal, state, input } = view;
  if (flags.html) await writePage(session, id, flags.html);
  if (flags.json) return printJson(report);
  if (flags.html) return;

  const warning = report.lastWarning && `Last warning: ${report.lastWarning}`;
  const messages = plural(state?.message?.number ?? 1, 'message');
  const isIdle = report.status === 'answered' && description.status === 'RUNNING';
  const forks = await session.client.list({ forkOf: report.id });
  const steps = await latestSteps(journal, CALLS_SHOWN);
  const misses = state && hasOnlyClaude(state.rules) && missesIn(steps, state.rules.context.cache);
  const summary = [
    `${report.id} (${report.agent})${idles(input) ? `, a conversation of ${messages}` : ''}`,
    isIdle ? 'Answered. It is idle until the next message.' : headline(report),
    report.forkOf && `Fork of ${report.forkOf.id}, at its turn ${report.forkOf.turn}.`,
    warning,
    ...diagnosisLines(report),
    ...tryLines(report),
    totals(report),
    report.spend.unconfirmedUsd > 0 && UNCONFIRMED,
    cacheShare(report.spend),
    misses && `The latest calls missed the cache: ${misses.why}`,
  ];
  const sections = [
    [...summary, uiLink(target, description.workflowId)].filter(Boolean).join('\n'),
    costByCall(steps, report.spend),
    state?.rules.tools.some(({ subagent }) => subagent) &&
      tree(report, await session.client.list({ parent: report.id, limit: CHILDREN_SHOWN })),
    forks.length > 0 && table([['FORK', 'AT TURN', 'STATUS', 'SPEND'], ...forks.map(forkRow)]),
    report.text,
    nextActions(report).join('\n'),
    isIdle &&
      typable(
        `Go on with: loopfuse chat --id ${report.id}${report.agent === 'assistant' ? '' : ' --agent FILE'}`,
      ),
  ];
  print(sections.filter(Boolean).join('\n\n'));
}

const statusText = ({ status, reason }: Omit<Report, 'text'>) => [status, reason].filter(Boolean).join(': ');

const forkRow = (fork: ListedRun) => [
  fork.id,
  `${fork.forkOf?.turn ?? ''}`,
  statusText(fork),
  spendText(fork.spend),
];

/** Each step holds the totals so far, so a call's share is the difference from the one before. */
function costByCall(steps: Step[], total: Spend): string | undefined {
  const calls = steps.filter(({ kind }) => kind === 'model');
  const row = (label: string, spend: Spend, before: Spend | undefined, what: string) => {
    const of = (field: Exclude<keyof Spend, 'soft' | 'heldUsd'>) => spend[field] - (before?.[field] ?? 0);
    const tokens = [
      of('inputTokens') - of('cacheReadTokens') - of('cacheWriteTokens'),
      of('cacheReadTokens'),
      of('cacheWriteTokens'),
      of('outputTokens'),
    ];
    return [label, formatUsd(Number(of('usd').toFixed(9))), ...tokens.map(String), what];
  };
  const rows = calls.map((step, at) =>
    row(`${step.loop_iteration}`, step.spend, calls[at - 1]?.spend, step.message),
  );
  if (rows.length === 0) return undefined;
  if (calls[0]!.loop_iteration > 1)
    rows[0] = row(`to ${calls[0]!.loop_iteration}`, calls[0]!.spend, undefined, '');
  return table([
    ['TURN', 'COST', 'UNCACHED', 'CACHE READ', 'CACHE WRITE', 'OUTPUT', ''],
    ...rows,
    row('all', total, undefined, ''),
  ]);
}

/** A subagent's id is its parent's and one more segment. Each spend includes those below it. */
function tree(root: Report, descendants: ListedRun[]): string {
  const sorted = descendants.toSorted((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }));
  const parentOf = ({ id }: ListedRun) => id.slice(0, id.lastIndexOf('/'));
  const rows = (run: Omit<Report, 'text'>, label: string, indent: string): string[][] => [
    [label, statusText(run), plural(run.turns, 'turn'), spendText(run.spend)],
    ...sorted
      .filter((child) => parentOf(child) === run.id)
      .flatMap((child, at, siblings) => {
        const last = at === siblings.length - 1;
        return rows(
          child,
          `${indent}${last ? '└─' : '├─'} ${child.id.slice(run.id.length + 1)}`,
          indent + (last ? '   ' : '│  '),
        );
      }),
  ];
  return table(rows(root, root.id, ''));
}

async function writePage({ store }: Session, id: string, file: string): Promise<void> {
  const page = await reportPage(store, id);
  try {
    writeWholeFile(file, page);
  } catch (error) {
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}. Repeat the command to get it again.`);
  }
  tell(`Wrote ${file}`);
}

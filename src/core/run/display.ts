// What a person sees of a run in Temporal.
import { formatUsd } from '../budget/money';
import { cut, oneLine, plural } from '../text';
import type { Report, Spend } from './report';

export const SEARCH_ATTRIBUTES = {
  agent: { name: 'LoopfuseAgent', type: 'KEYWORD' },
  reason: { name: 'LoopfuseReason', type: 'KEYWORD' },
  warned: { name: 'LoopfuseWarned', type: 'BOOL' },
  spend: { name: 'LoopfuseSpendUsd', type: 'DOUBLE' },
} as const;

export interface Attributes {
  agent: string;
  warned: boolean;
  spend: number;
  reason: string | null;
}

export const attributesOf = ({ agent, lastWarning, spend, reason }: Report): Attributes => ({
  agent,
  warned: lastWarning !== undefined,
  spend: spend.usd,
  reason: reason ?? null,
});

/** A glance at a run, for the UI and as a first filter for `list`. The history has the exact figures. */
export interface Memo extends Partial<Pick<Report, 'agent' | 'status' | 'reason' | 'message' | 'turns'>> {
  task?: string;
  spend?: string;
  lastWarning?: string | null;
  retrying?: string | null;
  pendingApprovals?: { id: string; tool: string; input: string; expiresAt: string }[] | null;
  updatedAt?: string;
}

export function spendText({ usd, limitUsd, unconfirmedUsd, soft }: Spend): string {
  const unconfirmed = unconfirmedUsd > 0 ? ` (${formatUsd(unconfirmedUsd)} unconfirmed)` : '';
  return limitUsd > 0
    ? `${formatUsd(usd)} of ${soft ? 'a soft ' : ''}${formatUsd(limitUsd)}${unconfirmed}`
    : 'nothing spent';
}

const APPROVALS_SHOWN = 20;

export function memoOf(report: Report): Memo {
  const { agent, status, reason, message, turns, spend, lastWarning = null, pendingApprovals } = report;
  const previews = pendingApprovals?.slice(0, APPROVALS_SHOWN).map((approval) => ({
    ...approval,
    input: oneLine(JSON.stringify(approval.input), 300),
  }));
  return {
    agent,
    status,
    reason,
    message,
    turns,
    spend: spendText(spend),
    lastWarning,
    pendingApprovals: previews ?? null,
  };
}

/** The UI renders details as Markdown. Only a fence longer than any run of backticks keeps text as text. */
function fenced(text: string, maxBytes: number): string {
  const short = cut(text, maxBytes);
  const fence = '`'.repeat(Math.max(2, ...(short.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}\n${short}\n${fence}`;
}

/** How every execution is started: never twice under one id, and with its task on show. */
export function startOptions(agent: string, task: string) {
  const memo = { agent, task: oneLine(String(task), 200) } satisfies Memo;
  return {
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    memo,
    staticDetails: fenced(String(task), 4000),
  } as const;
}

export function detailsOf(report: Report): string {
  const {
    status,
    reason,
    message,
    turns,
    toolCalls,
    spend,
    lastWarning,
    diagnosis,
    pendingApprovals = [],
  } = report;
  const facts = [
    `Status: ${status}${reason ? ` (${reason})` : ''}. ${message}`,
    `Spend: ${spendText(spend)}, in ${plural(turns, 'turn')} and ${plural(toolCalls, 'tool call')}`,
    lastWarning && `Last warning: ${lastWarning}`,
    diagnosis && `Likely cause: ${diagnosis.summary}\nFix: ${diagnosis.fix}`,
  ];
  const share = Math.floor(12_000 / Math.max(1, pendingApprovals.length));
  const asks = pendingApprovals
    .slice(0, APPROVALS_SHOWN)
    .map(({ id, tool, input, expiresAt }) =>
      fenced(
        `${tool} ${JSON.stringify(input, null, 2)}\nSignal approve or deny with "${id}" before ${expiresAt}`,
        share,
      ),
    );
  return [fenced(facts.filter(Boolean).join('\n'), 4000), ...asks].join('\n\n');
}

// What a person sees of a run in Temporal, and what they can send it.
import { textProblem } from './limits';
import { formatUsd } from './money';
import type { PendingApproval, Report, Spend } from './report';
import { cut, oneLine, plural } from './text';

export const SIGNALS = { steer: 'steer', approve: 'approve', deny: 'deny' } as const;

export const MAX_MESSAGE_BYTES = 32 * 1024;

/** The input of `approve` and `deny`. `call` may be left out while only one is pending. */
export interface Decision {
  call?: string;
  reason?: string;
}

/** Signals typed into the UI can be anything: a bare id, an object, or nothing. */
export function decisionOf(input: unknown, pending: PendingApproval[]): { call?: string; reason: string } {
  const { call, reason } = (typeof input === 'object' ? (input ?? {}) : { call: input }) as Record<
    string,
    unknown
  >;
  const meant =
    call === undefined && pending.length === 1 ? pending[0] : pending.find(({ id }) => id === call);
  return { call: meant?.id, reason: typeof reason === 'string' ? cut(reason, 2000) : '' };
}

export const SEARCH_ATTRIBUTES = {
  agent: { name: 'LoopfuseAgent', type: 'KEYWORD' },
  reason: { name: 'LoopfuseReason', type: 'KEYWORD' },
  warned: { name: 'LoopfuseWarned', type: 'BOOL' },
  spend: { name: 'LoopfuseSpendUsd', type: 'DOUBLE' },
} as const;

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

export function memoOf(report: Report): Memo {
  const { agent, status, reason, message, turns, spend, lastWarning = null, pendingApprovals } = report;
  const previews = pendingApprovals?.map((approval) => ({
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
    .slice(0, 20)
    .map(({ id, tool, input, expiresAt }) =>
      fenced(
        `${tool} ${JSON.stringify(input, null, 2)}\nSignal approve or deny with "${id}" before ${expiresAt}`,
        share,
      ),
    );
  return [fenced(facts.filter(Boolean).join('\n'), 4000), ...asks].join('\n\n');
}

/** The text of a `steer` signal, which is text or `{ text }`, or what is wrong with it. */
export function steerOf(input: unknown): { text: string } | { problem: string } {
  const text = typeof input === 'object' ? (input as { text?: unknown } | null)?.text : input;
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  return problem ? { problem } : { text: text as string };
}

// What a person sees of a run in Temporal.
import type { DaybookMemo, Line } from '../budget/daybook';
import { formatUsd, toNano, toUsd } from '../budget/money';
import type { Receipt } from '../conversation/messages';
import { resumesOf, runOf, workflowIdOf } from '../ids';
import { cut, oneLine, plural, wrap } from '../text';
import { contentText, type Content } from '../transcript/content';
import { idles, isOpening, labelsOf, type WorkflowInput } from './input';
import { labelTerms, type Labels } from './labels';
import {
  isOpen,
  saysItsStatus,
  type PendingApproval,
  type Report,
  type Spend,
  type Standing,
} from './report';
import type { Rules } from './rules';
import { shownCalls } from './shown-calls';

/** Each refresh is two history events and a write to the visibility store. */
export const REFRESH_MS = 5000;

export const SEARCH_ATTRIBUTES = {
  agent: { name: 'LoopfuseAgent', type: 'KEYWORD' },
  reason: { name: 'LoopfuseReason', type: 'KEYWORD' },
  warned: { name: 'LoopfuseWarned', type: 'BOOL' },
  spend: { name: 'LoopfuseSpendUsd', type: 'DOUBLE' },
  status: { name: 'LoopfuseStatus', type: 'KEYWORD' },
  forkOf: { name: 'LoopfuseForkOf', type: 'KEYWORD' },
  labels: { name: 'LoopfuseLabels', type: 'KEYWORD_LIST' },
  updatedAt: { name: 'LoopfuseUpdatedAt', type: 'DATETIME' },
} as const;

/**
 * The patch of a run whose labels the namespace could not index. Temporal indexes patches in every namespace, so the
 * run is still found once `LoopfuseLabels` has been registered.
 */
export const UNINDEXED_LABELS = 'unindexed-labels';

/** Which of them a namespace has. Setting one that it lacks would stall the run. */
export type Searchable = Pick<
  Rules,
  'searchable' | 'statusSearchable' | 'labelsSearchable' | 'timeSearchable'
>;

export const isFullyIndexed = (index: Searchable): boolean =>
  Boolean(index.statusSearchable && index.labelsSearchable && index.timeSearchable);

export interface Attributes {
  agent: string;
  warned: boolean;
  spend: number;
  /** Why it stopped or failed or, while it waits, what for, such as `waiting-for-person`. */
  reason: string | null;
  /** These are left as they were unless they are given. */
  status?: string;
  labels?: string[] | null;
  updatedAt?: Date;
}

export const attributesOf = (
  { agent, lastWarning, spend, reason, status, fact, labels }: Report,
  index: Searchable,
  now: number,
): Attributes => ({
  agent,
  warned: lastWarning !== undefined,
  spend: withoutHeld(spend.usd, spend),
  reason: reason ?? (status === 'waiting' ? fact.code : null),
  status: index.statusSearchable ? status : undefined,
  labels: index.labelsSearchable ? (labels ? labelTerms(labels) : null) : undefined,
  updatedAt: index.timeSearchable ? new Date(now) : undefined,
});

/** A glance at a run, for the UI and as a first filter for `list`. The history has the exact figures. */
export interface Memo extends Partial<Pick<Report, 'agent' | 'status' | 'reason' | 'message' | 'turns'>> {
  task?: string | null;
  labels?: Labels | null;
  pool?: string;
  cause?: string | null;
  fix?: string | null;
  ifResumed?: string | null;
  /** The latest signal that the run discarded, and why. */
  ignoredSignal?: string | null;
  /** Only of a cancelled run, for which Temporal keeps no result. */
  report?: Report | null;
  spend?: string;
  /** What this execution has spent itself: its latest line, and those of other days and models. */
  daybook?: DaybookMemo | null;
  daybookBefore?: Line[] | null;
  lastWarning?: string | null;
  retrying?: string | null;
  /** What is being tried again is the model's call, and not a tool's. */
  retryingModel?: true | null;
  /** The reply has been stopped, and has yet to end. */
  stopping?: true | null;
  /** The latest model attempt whose text someone has asked for. */
  watched?: string;
  pendingApprovals?: { id: string; tool: string; input: string; expiresAt: string }[] | null;
  pendingCalls?: Memo['pendingApprovals'];
  /** Its workflow stays open after a reply. */
  conversation?: true;
  /** Its sender has made sure that the id is new. A worker clears this, so that a copy from the UI lacks it. */
  idChecked?: true | null;
  isJob?: true;
  receipt?: Receipt;
  updatedAt?: string;
}

export const withoutHeld = (usd: number, { heldUsd = 0 }: Spend) =>
  toUsd(Math.max(0, toNano(usd) - toNano(heldUsd)));

export function spendText(spend: Spend): string {
  const { limitUsd, heldUsd, soft } = spend;
  const [usd, unconfirmedUsd] = [withoutHeld(spend.usd, spend), withoutHeld(spend.unconfirmedUsd, spend)];
  const held = heldUsd ? `, and ${formatUsd(heldUsd)} held` : '';
  const unconfirmed = unconfirmedUsd > 0 ? ` (${formatUsd(unconfirmedUsd)} unconfirmed)` : '';
  return limitUsd > 0
    ? `${formatUsd(usd)} of ${soft ? 'a soft ' : ''}${formatUsd(limitUsd)}${unconfirmed}${held}`
    : 'nothing spent';
}

/** The UI cuts off a fenced line that is wider than its panel, and this many fit in a window of 1280 px. */
const COLUMNS = 54;

const previewsOf = (pending?: PendingApproval[]) => (pending ? shownCalls(pending, 'memo') : null);

export function memoOf(report: Report): Memo {
  const { status, reason, message, turns, spend } = report;
  return { status, reason, message, turns, spend: spendText(spend) };
}

/** No pool can have this name. It lets `list` rule a run out by its memo. */
const NO_POOL = '(none)';

/** The fields that seldom change, and are written only when they do. */
export function rareMemoOf(report: Report): Memo {
  const { agent, pool = NO_POOL, diagnosis, lastWarning = null, status, text } = report;
  return {
    agent,
    lastWarning,
    pendingApprovals: previewsOf(report.pendingApprovals),
    pool,
    idChecked: null,
    cause: diagnosis?.summary ?? null,
    fix: diagnosis?.fix ?? null,
    pendingCalls: previewsOf(report.pendingCalls),
    report: status === 'cancelled' ? { ...report, text: cut(text, 2000) } : null,
  };
}

/** Temporal lets nothing change a closed workflow, so one that may be resumed says beforehand where to look. */
export function ifResumed(workflowId: string, { status }: Report, { conversation }: Memo): string | null {
  if (conversation ? status !== 'cancelled' : isOpen({ status }) || status === 'answered') return null;
  const next = workflowIdOf(runOf(workflowId), resumesOf(workflowId) + 1);
  return `This page stays ${status}. A resume goes on as the workflow ${next}.`;
}

export const taskLine = (task: Content): string => oneLine(contentText(task), 200);

/** A milestone's label on the timeline. A cancelled run has no result on its page, so its label has the totals. */
export function milestoneLabel({ status, reason }: Standing, { spend, turns }: Report): string {
  if (status === 'cancelled') return `cancelled: ${plural(turns, 'turn')}, ${spendText(spend)}`;
  return status === 'running' ? 'checkpoint' : [status, reason].filter(Boolean).join(': ');
}

/** The UI renders details as Markdown. Only a fence longer than any run of backticks keeps text as text. */
export function fenced(text: string, maxBytes: number): string {
  const short = wrap(cut(text, maxBytes), COLUMNS);
  const fence = '`'.repeat(Math.max(2, ...(short.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}\n${short}\n${fence}`;
}

const CONVERSATION_SUMMARY =
  'A conversation, which stays Running between messages. To add one, signal send with a messageId and content.';

/** How every execution is started: never twice under one id, and with its task on show. */
export function startOptions(input: WorkflowInput, task: Content) {
  const [isConversation, labels] = [idles(input), labelsOf(input)];
  const memo = {
    agent: input.agent,
    ...(labels && { labels }),
    task: taskLine(task),
    ...(isConversation && { conversation: true }),
    ...(isOpening(input) && { idChecked: true }),
  } satisfies Memo;
  return {
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    memo,
    ...(isConversation && { staticSummary: CONVERSATION_SUMMARY }),
    staticDetails: fenced(contentText(task), 4000),
  } as const;
}

export function detailsOf(report: Report, ignoredSignal?: string | null): string {
  const {
    status,
    reason,
    message,
    turns,
    toolCalls,
    spend,
    lastWarning,
    diagnosis,
    pendingCalls,
    pendingApprovals = pendingCalls ?? [],
  } = report;
  const how = (id: string) =>
    pendingCalls ? `answer with\n{ "call": "${id}", "result": "..." }\n` : `approve or deny with "${id}" `;
  const standing = saysItsStatus(report) ? message : `${status}${reason ? ` (${reason})` : ''}. ${message}`;
  const facts = [
    `Status: ${standing}`,
    `Spend: ${spendText(spend)}, in ${plural(turns, 'turn')} and ${plural(toolCalls, 'tool call')}`,
    report.job && `Item of the job: ${report.job}`,
    report.forkOf && `Fork of: ${report.forkOf.id}, at turn ${report.forkOf.turn}`,
    lastWarning && `Last warning: ${lastWarning}`,
    ignoredSignal && `Discarded signal: ${ignoredSignal}`,
    diagnosis && `Likely cause: ${diagnosis.summary}\nFix: ${diagnosis.fix}`,
  ];
  const asks = shownCalls(pendingApprovals, 'details').map(({ id, tool, input, expiresAt }) =>
    fenced(`${tool} ${input}\nSignal ${how(id)}before ${expiresAt}`, Infinity),
  );
  return [fenced(facts.filter(Boolean).join('\n'), 4000), ...asks].join('\n\n');
}

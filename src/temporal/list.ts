import type { Client } from '@temporalio/client';
import { runIdOf } from '../core/ids';
import { SEARCH_ATTRIBUTES, type Memo } from '../core/operator';
import { isOpen, type Report, type Status } from '../core/report';
import { formatDuration } from '../core/text';
import { quoted } from './executions';
import { readRun, type RunView } from './runs';
import { searchable } from './search-attributes';
import { indexed, type Indexed } from './visibility';

export interface ListOptions {
  status?: Status;
  agent?: string;
  reason?: string;
  /** Only the subagents of this run, at any depth. */
  parent?: string;
  /** Only open runs that are warned, retrying, long silent or without a worker. */
  stuck?: boolean;
  /** Default 30. */
  limit?: number;
  /** Hears of each run that is left out because it was written through another payload codec. */
  onUnreadable?: (id: string) => void;
}

export interface ListedRun extends Omit<Report, 'text'> {
  startedAt: string;
  /** Why the run may need a person, if it may. */
  stuck?: string;
}

/** How many executions a filter may look through, which keeps a list quick when little matches. */
const MOST_SCANNED = 5000;
const AT_ONCE = 10;
const SILENT_MS = 5 * 60_000;
/** A run that has refreshed its memo this lately has a worker. */
const FRESH_MS = 15_000;

const IN_TEMPORAL: Record<Status, string[]> = {
  running: ['Running'],
  waiting: ['Running'],
  answered: ['Completed'],
  stopped: ['Failed'],
  failed: ['Failed', 'Terminated', 'TimedOut'],
  cancelled: ['Canceled'],
};

/** Open runs first, then the newest. Temporal's index finds candidates, and each one's history has the last word. */
export async function listRuns(client: Client, options: ListOptions = {}): Promise<ListedRun[]> {
  const { limit = 30, status, agent, reason, stuck } = options;
  const found: ListedRun[] = [];
  const seen = new Set<string>();
  let batch: string[] = [];
  const confirm = async () => {
    for (const view of await Promise.all(batch.map((id) => readRun(client, id, { text: false })))) {
      const run = listed(view);
      const fits =
        (!status || run.status === status) &&
        (!agent || run.agent === agent) &&
        (!reason || run.reason === reason);
      if (fits && (!stuck || run.stuck)) found.push(run);
    }
    batch = [];
  };

  for await (const { id, failed, memo } of indexed(client, await termsFor(client, options))) {
    if (seen.has(id)) continue;
    seen.add(id);
    if (!memo) options.onUnreadable?.(id);
    else if (mayFit({ failed, memo }, options)) batch.push(id);
    if (batch.length >= Math.min(AT_ONCE, limit - found.length)) await confirm();
    if (found.length >= limit || seen.size >= MOST_SCANNED) break;
  }
  await confirm();
  return found;
}

async function termsFor(
  client: Client,
  { status, agent, reason, stuck, parent }: ListOptions,
): Promise<string[]> {
  const statuses = stuck
    ? IN_TEMPORAL.running
    : status
      ? IN_TEMPORAL[status]
      : reason
        ? IN_TEMPORAL.failed
        : Object.values(IN_TEMPORAL).flat();
  const terms = [`(${[...new Set(statuses)].map((name) => `ExecutionStatus = '${name}'`).join(' OR ')})`];
  if (parent) terms.push(`WorkflowId STARTS_WITH ${quoted(`${runIdOf(parent)}/`)}`);
  if ((agent || reason) && (await searchable(client))) {
    // A run has no attributes until a worker has had it, and a terminated one never sets its reason.
    const is = ({ name }: { name: string }, value: string) =>
      `(${name} = ${quoted(value)} OR ${name} IS NULL)`;
    if (agent) terms.push(is(SEARCH_ATTRIBUTES.agent, agent));
    if (reason) terms.push(is(SEARCH_ATTRIBUTES.reason, reason));
  }
  return terms;
}

/** False only when the memo rules the run out. */
function mayFit(
  { failed, memo }: Required<Omit<Indexed, 'id'>>,
  { status, agent, reason, stuck }: ListOptions,
): boolean {
  const ended = failed && memo.reason;
  const quiet = !(Date.now() - Date.parse(memo.updatedAt ?? '') < FRESH_MS);
  if (agent && memo.agent && memo.agent !== agent) return false;
  if (ended && ((status && memo.status !== status) || (reason && memo.reason !== reason))) return false;
  if (status === 'waiting' && memo.status !== 'waiting' && !quiet) return false;
  return !stuck || quiet || Boolean(memo.lastWarning ?? memo.retrying);
}

function listed(view: RunView): ListedRun {
  const { text, ...report } = view.report;
  return {
    ...report,
    startedAt: view.description.startTime.toISOString(),
    stuck: isOpen(report) ? trouble(view) : undefined,
  };
}

function trouble({ report, description, noWorker }: RunView): string | undefined {
  const { retrying, updatedAt }: Memo = description.memo ?? {};
  const silentMs = Date.now() - Date.parse(updatedAt ?? '');
  if (noWorker) return 'no worker';
  if (retrying) return `retrying: ${retrying}`;
  if (report.lastWarning) return `warned: ${report.lastWarning}`;
  return silentMs > SILENT_MS && !report.message.startsWith('waiting')
    ? `silent for ${formatDuration(silentMs)}`
    : undefined;
}

import type { ListOptions } from '../../src/client/list';
import { UsageError } from '../../src/core/errors';
import { spendText } from '../../src/core/run/display';
import type { Labels } from '../../src/core/run/labels';
import { formatDuration, oneLine } from '../../src/core/text';
import { AGENT_FILE, type CommonFlags } from '../input/flags';
import { table, tellUnreadable } from '../output/render';
import { print, printJson, tell } from '../output/terminal';
import { openSession } from '../session';

export default async function list(
  flags: CommonFlags & ListOptions & { job?: string; label?: Labels },
): Promise<void> {
  if (flags.agent && AGENT_FILE.test(flags.agent))
    throw new UsageError("Here --agent takes an agent's name, not its file.");
  const { client } = await openSession(flags);
  let unreadable = 0;
  const { status, agent, reason, pool, job: parent, label: labels, since, until, stuck, limit } = flags;
  const onUnreadable = () => (unreadable += 1);
  const runs = await client.list({
    status,
    agent,
    reason,
    pool,
    parent,
    labels,
    since,
    until,
    stuck,
    limit,
    onUnreadable,
  });
  tellUnreadable(unreadable);
  if (flags.json) return printJson(runs);
  if (runs.length === 0) return tell('No run matches.');
  const rows = runs.map(({ id, status, reason, turns, spend, updatedAt, stuck, message, items, title }) => [
    oneLine(id, 200),
    reason ? `${status}: ${reason}` : status,
    `${turns}`,
    spendText({ ...spend, unconfirmedUsd: 0 }),
    `${formatDuration(Math.max(0, Date.now() - Date.parse(updatedAt)))} ago`,
    oneLine(stuck ?? (status === 'waiting' || reason || items ? message : title), 120),
  ]);
  const lines = table([['ID', 'STATUS', 'TURNS', 'SPEND', 'UPDATED', 'NOTE'], ...rows]).split('\n');
  // A note that wrapped would break the columns. The width is never less than the rest of a row needs.
  const width = Math.max(process.stdout.columns ?? Infinity, lines[0]!.length + 20);
  for (const line of lines) print(line.length > width ? `${line.slice(0, width - 1)}…` : line);
  if (runs.length === flags.limit) tell(`These are the first ${runs.length}. For more, use --limit.`);
}

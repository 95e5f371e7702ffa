import { spendReport, type SpendOptions } from '../../src/client/spend/spend';
import { formatUsd } from '../../src/core/budget/money';
import { UsageError } from '../../src/core/errors';
import type { Labels } from '../../src/core/run/labels';
import type { CommonFlags } from '../input/flags';
import { tellUnreadable } from '../output/render';
import { asCsv, asTable } from '../output/spend';
import { colors, print, printJson, tell } from '../output/terminal';
import { openSession } from '../session';

export default async function spend(
  flags: CommonFlags & SpendOptions & { label?: Labels; csv?: boolean },
): Promise<void> {
  const { since, until, by = 'agent', label: labels, csv, json } = flags;
  if (csv && json) throw new UsageError('Give --csv or --json, not both.');
  const { store } = await openSession(flags);
  let unreadable = 0;
  const onUnreadable = () => (unreadable += 1);
  const { rows, heldUsd, seesBackTo } = await spendReport(store, { since, until, by, labels, onUnreadable });

  if (json) printJson(rows);
  else if (csv) print(asCsv(rows));
  else if (rows.length === 0) tell('Nothing was spent.');
  else print(asTable(rows, by, process.stdout.isTTY ? process.stdout.columns || 80 : 0));
  tellUnreadable(unreadable);
  if (heldUsd > 0) tell(`Another ${formatUsd(heldUsd)} is held for calls and subagents that are at work.`);
  tell(
    `Temporal's retention may have deleted what was spent before ${seesBackTo.slice(0, 16)}Z.`,
    colors.dim,
  );
}

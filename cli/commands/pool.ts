import { formatUsd } from '../../src/core/budget/money';
import type { Period } from '../../src/core/budget/pool';
import { UsageError } from '../../src/core/errors';
import { plural } from '../../src/core/text';
import type { CommonFlags } from '../input/flags';
import { print, printJson } from '../output/terminal';
import { openSession } from '../session';

interface Flags extends CommonFlags {
  maxUsd?: number;
  per?: Period | 'total';
}

export default async function pool(action: 'set' | 'show', name: string, flags: Flags): Promise<void> {
  const { maxUsd: usd, per } = flags;
  if (action === 'set' && usd === undefined)
    throw new UsageError('Give the pool a limit, such as --max-usd 50 --per day.');
  const { client } = await openSession(flags);
  if (action === 'set') await client.setPool(name, { usd: usd!, per });
  const report = await client.showPool(name);
  if (flags.json) return printJson(report);
  const [limit, spent, lent, available] = [
    report.limitUsd,
    report.spentUsd,
    report.lentUsd,
    report.availableUsd,
  ].map(formatUsd);
  print(`${name}: ${limit} ${report.per ? `per ${report.per} (UTC)` : 'in all'}`);
  print(
    `${spent} spent, ${lent} lent to ${plural(report.runs, 'run')}, ${available} available, ${report.waiting} waiting`,
  );
}

// Adds up what runs have spent, by one key.
import { checkLabels } from '../../agent/labels';
import { checkOptions } from '../../agent/slips';
import { dayOf } from '../../core/budget/daybook';
import { toUsd, type Nano } from '../../core/budget/money';
import { UsageError } from '../../core/errors';
import { labelsIn, labelsProblem, type Labels } from '../../core/run/labels';
import type { Store } from '../../history/store';
import { periodOf, type Moment, type Period } from '../period';
import { readAccounts, type Account, type Scope } from './accounts';

export const SPEND_KEYS = ['agent', 'model', 'day', 'reason'] as const;

export type SpendKey = (typeof SPEND_KEYS)[number] | `label:${string}`;

export interface SpendFilter {
  /** Spend is kept by UTC day, and each day that the period touches counts whole. Default: all that Temporal has. */
  since?: Moment;
  until?: Moment;
  /** Only runs that have all of these. */
  labels?: Labels;
  /** Hears of each run that is left out because it was written through another payload codec. */
  onUnreadable?: (id: string) => void;
}

export interface SpendOptions extends SpendFilter {
  /** Default `agent`. By `reason`, a run that has none goes under its status. */
  by?: SpendKey;
}

export interface SpendRow {
  key: string;
  /** Includes `unconfirmedUsd`, and nothing that is only held. */
  usd: number;
  /** The most that calls can have cost whose bill has not come, or never will. */
  unconfirmedUsd: number;
  /** How many runs, subagents and items spent it. */
  runs: number;
}

export interface SpendReport {
  rows: SpendRow[];
  /** Set aside now for calls in flight and for subagents at work. */
  heldUsd: number;
  /** Retention may have deleted what was spent before this time. */
  seesBackTo: string;
}

const NO_LABEL = '(none)';
const SUBJECT = 'Cannot add up spend';

/** Checks the filter, and moves its start back to midnight. */
export function scopeFor(
  store: Store,
  given: SpendFilter,
  subject: string,
  ...more: string[]
): Scope & Period {
  if (!given || typeof given !== 'object')
    throw new UsageError(`${subject}: give the options as an object, such as { since: "7d" }.`);
  checkOptions(given, ['since', 'until', 'labels', 'onUnreadable', ...more], subject);
  const { since, until } = periodOf(given, store.clock.now(), subject);
  return {
    since: since && Date.parse(dayOf(since)),
    until,
    labels: labelsIn({ labels: checkLabels(given.labels, subject) }),
    onUnreadable: given.onUnreadable,
  };
}

function checkKey(by: unknown): void {
  const name = typeof by === 'string' && /^label:(.*)/s.exec(by)?.[1];
  if (SPEND_KEYS.some((key) => key === by) || (name && !labelsProblem({ [name]: 'any' }))) return;
  throw new UsageError(
    `${SUBJECT}: by must be ${SPEND_KEYS.join(', ')} or label:NAME, as in label:customer.`,
  );
}

async function read(store: Store, options: SpendOptions, withOpen: boolean) {
  const scope = scopeFor(store, options, SUBJECT, 'by');
  const { by = 'agent' } = options;
  checkKey(by);
  const accounts = await readAccounts(store, scope, withOpen);
  return { accounts, rows: rowsOf(accounts, by, scope) };
}

export async function spendRows(store: Store, options: SpendOptions = {}): Promise<SpendRow[]> {
  return (await read(store, options, false)).rows;
}

export async function spendReport(store: Store, options: SpendOptions): Promise<SpendReport> {
  const { accounts, rows } = await read(store, options, true);
  return { rows, heldUsd: heldUsdOf(accounts), seesBackTo: await seesBackTo(store) };
}

export const heldUsdOf = (accounts: Account[]): number =>
  toUsd(accounts.reduce((sum, { held }) => sum + held, 0));

export const seesBackTo = async (store: Store): Promise<string> =>
  new Date(store.clock.now() - (await store.retentionMs())).toISOString();

function keyOf(by: SpendKey, account: Account, { line, labels = {} }: Account['entries'][number]): string {
  if (by === 'agent') return account.agent;
  if (by === 'day') return line[0];
  if (by === 'model') return line[1];
  if (by === 'reason') return account.reason ?? account.status;
  const name = by.slice('label:'.length);
  return Object.hasOwn(labels, name) ? labels[name]! : NO_LABEL;
}

/** Days in their order, and any other keys with the dearest first. */
export function rowsOf(accounts: Account[], by: SpendKey, { since, until }: Period): SpendRow[] {
  const [first, last] = [dayOf(since ?? 0), until === undefined ? undefined : dayOf(until - 1)];
  const sums = new Map<string, { billed: Nano; unconfirmed: Nano; runs: Set<string> }>();
  for (const account of accounts) {
    for (const entry of account.entries) {
      const [day, , billed, unconfirmed] = entry.line;
      if (day < first || (last && day > last)) continue;
      const key = keyOf(by, account, entry);
      const sum = sums.get(key) ?? { billed: 0, unconfirmed: 0, runs: new Set() };
      sum.billed += billed;
      sum.unconfirmed += unconfirmed;
      sum.runs.add(account.id);
      sums.set(key, sum);
    }
  }
  return [...sums]
    .map(([key, { billed, unconfirmed, runs }]) => ({
      key,
      usd: toUsd(billed + unconfirmed),
      unconfirmedUsd: toUsd(unconfirmed),
      runs: runs.size,
    }))
    .sort((a, b) => (by === 'day' ? 0 : b.usd - a.usd) || (a.key < b.key ? -1 : 1));
}

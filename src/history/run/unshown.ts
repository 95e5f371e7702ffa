import { LRUCache } from 'lru-cache';
import { addedSince, type DaybookMemo, type Line } from '../../core/budget/daybook';
import type { Ledger } from '../../core/budget/ledger';
import type { Execution } from '../../core/run/input';
import { Journal } from '../journal/journal';
import type { Store } from '../store';
import { readTail } from './runs';

/** A closed history never changes, and a console asks again and again. */
const ledgers = new WeakMap<Store, LRUCache<string, { ledger?: Ledger }>>();
const MOST_KEPT = 20_000;

/**
 * What an execution spent after it last wrote its memo, which it does every few seconds. Only its last checkpoint has
 * that. The day and the model are still those of the memo, which is written whenever they change.
 */
export async function unshownLine(
  store: Store,
  execution: Execution,
  shown: DaybookMemo,
): Promise<Line | undefined> {
  const [, [day, model], , upTo] = shown;
  const ledger = await lastLedger(store, execution);
  const added = ledger && addedSince(upTo, ledger);
  // Less is billed in a checkpoint that is older than the memo.
  return added && added[0] >= 0 ? [day, model, ...added] : undefined;
}

async function lastLedger(store: Store, execution: Execution): Promise<Ledger | undefined> {
  const known = ledgers.get(store) ?? new LRUCache({ max: MOST_KEPT });
  ledgers.set(store, known);
  const last = known.get(execution.runId) ?? {
    ledger: (await readTail(new Journal(store, execution), false)).checkpoint?.ledger,
  };
  known.set(execution.runId, last);
  return last.ledger;
}

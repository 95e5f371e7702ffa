// Tells the turns that a resumed or forked session copied from those that it took itself.
import { LRUCache } from 'lru-cache';
import { addCosts, type Cost } from './cost';
import type { RecordedTurn } from './recording';

/** Others, such as `call_0` or `functions.read_file:0`, are a gateway's counters, which other turns have too. */
export const isUnique = (id: unknown): id is string => typeof id === 'string' && /[a-z\d-]{16}/i.test(id);

/** A turn has up to about four keys. The copies of a session lie near each other. */
const MOST_KEYS = 200_000;
const UNKNOWN = '';

/** The turns and the charges that were read last. */
export class Copies {
  /** Whether the turn of each id has been paid for. One that is only quoted, as a span's history is, has not. */
  private readonly turns = new LRUCache<string, boolean>({ max: MOST_KEYS });
  /** The gists of the turns that each charge was for. */
  private readonly charges = new LRUCache<string, string[]>({ max: MOST_KEYS });

  /** Takes note of a turn, and says whether it is a copy, and what of its cost has not been counted yet. */
  meet(turn: RecordedTurn): { isCopy: boolean; cost?: Cost } {
    const ids = [...turn.ids, ...turn.calls.map(({ id }) => id).filter(isUnique)];
    const known = ids.map((id) => this.turns.get(id));
    const isPaid = known.includes(true);
    for (const id of ids) this.turns.set(id, isPaid || turn.cost !== undefined);
    const isCopy = known.some((each) => each !== undefined);
    if (!turn.charges) return { isCopy, cost: isPaid ? undefined : turn.cost };

    // A subagent's copy keeps the usage of turns that it leaves out, so several charges may not be this turn's.
    const gist = turn.charges.length === 1 ? (turn.gist ?? UNKNOWN) : UNKNOWN;
    const fresh = turn.charges.filter(({ keys }) => !this.meetCharge(keys, gist) && !isPaid);
    return {
      isCopy: isCopy || fresh.length === 0,
      cost: fresh.map(({ cost }): Cost | undefined => cost).reduce(addCosts, undefined),
    };
  }

  /** Two forks can reach the same totals by different turns. */
  private meetCharge(keys: string[], gist: string): boolean {
    let isKnown = false;
    for (const key of keys) {
      const gists = this.charges.get(key) ?? [];
      isKnown ||= gists.some((other) => other === gist || other === UNKNOWN || gist === UNKNOWN);
      if (!gists.includes(gist)) this.charges.set(key, [...gists.slice(-20), gist]);
    }
    return isKnown;
  }
}

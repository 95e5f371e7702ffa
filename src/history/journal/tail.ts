// Follows a run from a place in its journal. Temporal's long poll can only begin at the start of a history, which
// would make each message of a conversation slower than the last, so this looks at the end again and again.
import { sleep } from '../../clock';
import type { Execution } from '../../core/run/input';
import type { Described, Store } from '../store';
import type { JournalEvent } from './events';
import { Journal } from './journal';

/** Just after the event whose `at` this is. */
export interface Place extends Execution {
  at: number;
}

export interface Look {
  description: Described;
  journal: Journal;
  /** What is new since the last look, oldest first. */
  events: JournalEvent[];
}

export interface TailOptions {
  signal?: AbortSignal;
  /** The longest pause before the next look. */
  mostMs?: (description: Described) => number;
}

const PAUSE_MS = { least: 10, most: 500 };
/** A pause is this part of the time for which nothing has happened, which is all that it adds to a wait. */
const PART_OF_QUIET = 1 / 8;
/** Each follower slows the others by this much, so that together they never swamp the server. */
const MS_A_FOLLOWER = 8;

const followers = new WeakMap<Store, number>();

/** Goes on across rollovers, and ends with the look that finds the workflow closed. */
export async function* tail(
  store: Store,
  from: Place,
  { signal, mostMs = () => PAUSE_MS.most }: TailOptions = {},
): AsyncGenerator<Look> {
  let [place, length, changedAt] = [from, 0, store.clock.now()];
  followers.set(store, (followers.get(store) ?? 0) + 1);
  try {
    for (;;) {
      signal?.throwIfAborted();
      // First, so that the journal of an execution that is seen closed is whole.
      const description = await store.describe(place.workflowId, place.runId);
      if (!description) return;
      const journal = new Journal(store, place);
      const events = description.length === length ? [] : await journal.after(place.at);
      length = description.length;
      const last = events.at(-1);
      if (last) [place, changedAt] = [{ ...place, at: last.at }, store.clock.now()];
      yield { description, journal, events };

      if (last?.kind === 'ended' && last.nextId)
        [place, length] = [{ ...place, runId: last.nextId, at: 0 }, 0];
      else if (description.status !== 'RUNNING') return;
      else {
        const paced = Math.min(mostMs(description), (store.clock.now() - changedAt) * PART_OF_QUIET);
        const ms = Math.max(PAUSE_MS.least, paced, followers.get(store)! * MS_A_FOLLOWER);
        await sleep(store.clock, ms, signal);
      }
    }
  } finally {
    followers.set(store, followers.get(store)! - 1);
  }
}

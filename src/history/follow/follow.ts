// Follows a run's journals from any place, across rollovers and resumes.
import { sleep } from '../../clock';
import { UsageError } from '../../core/errors';
import type { Execution } from '../../core/run/input';
import type { Report } from '../../core/run/report';
import type { JournalEvent } from '../journal/events';
import { genuine, lineage, newest } from '../journal/executions';
import { Journal, type FollowOptions, type Place } from '../journal/journal';
import { readRun } from '../run/runs';
import type { Described, Store } from '../store';

export interface Look {
  journal: Journal;
  /** What is new since the last look, oldest first. */
  events: JournalEvent[];
  /** Set if the look reaches to the present. */
  description?: Described;
}

export type Following = FollowOptions & Pick<TailOptions, 'mostMs'>;

/**
 * What the journals hold after `from`, or from the first that Temporal still has. With `follow`, it goes on until
 * the run has closed. An idle conversation has not, so its reader must leave.
 */
export async function* looks(
  store: Store,
  id: string,
  from: Place | undefined,
  options: Following,
): AsyncGenerator<Look> {
  for (let place = from, first = true; ; first = false) {
    const chain = await chainFrom(store, id, place);
    if (!first && chain.length === 1) return;
    for (const execution of chain) {
      options.signal?.throwIfAborted();
      place = { ...execution, at: execution.runId === place?.runId ? place.at : 0 };
      const seen =
        options.follow && execution === chain.at(-1) ? tail(store, place, options) : written(store, place);
      for await (const look of seen) {
        const { journal, events } = look;
        const before: number = journal.execution.runId === place.runId ? place.at : 0;
        place = { ...journal.execution, at: events.at(-1)?.at ?? before };
        yield look;
      }
    }
    if (!options.follow) return;
  }
}

async function* written(store: Store, place: Place): AsyncGenerator<Look> {
  const journal = new Journal(store, place);
  yield { journal, events: await journal.after(place.at) };
}

async function chainFrom(store: Store, id: string, from?: Execution): Promise<Execution[]> {
  const { journal } = await genuine(store, await newest(store, id));
  if (from?.runId === journal.execution.runId) return [journal.execution];
  const chain = await lineage(store, journal.execution, from);
  if (!from || chain[0]?.runId === from.runId) return chain;
  // An execution that ended before it began hands nothing on, so the next one does not name it.
  if (await store.describe(from.workflowId, from.runId))
    return from.workflowId === journal.execution.workflowId ? [from] : [from, ...chain];
  throw new UsageError(
    `Cannot watch "${id}" from that cursor: Temporal no longer has that part of the run. Watch with no cursor to get what is left.`,
  );
}

/**
 * For each look: the run's report, if the look left it at a milestone with nothing more to read. Only the report tells
 * whether a conversation is idle, or a call still waits.
 */
export function restWatch(
  store: Store,
  id: string,
  from?: Place,
): (look: Look) => Promise<Report | undefined> {
  let [place, working, looked] = [from, false, false];
  return async ({ journal, events, description }) => {
    for (const event of events) {
      place = { ...journal.execution, at: event.at };
      if (event.kind === 'modelCall' || event.kind === 'toolCall') working = true;
      if (event.kind === 'milestone') working = false;
    }
    if (working || description?.status !== 'RUNNING' || (looked && events.length === 0)) return undefined;
    looked = true;
    const { report, description: latest } = await readRun(store, id, { text: false });
    return latest.runId === place?.runId && (await endsAt(journal, place)) ? report : undefined;
  };
}

/** Nothing has been written since this place. */
export const endsAt = async (journal: Journal, place?: Place): Promise<boolean> =>
  journal.execution.runId === place?.runId && (await journal.after(place.at)).length === 0;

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

/**
 * Goes on across rollovers, and ends with the look that finds the workflow closed. Temporal's long poll can only begin
 * at the start of a history, which would make each message slower than the last, so this looks at the end repeatedly.
 */
export async function* tail(
  store: Store,
  from: Place,
  { signal, mostMs = () => PAUSE_MS.most }: TailOptions = {},
): AsyncGenerator<Required<Look>> {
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

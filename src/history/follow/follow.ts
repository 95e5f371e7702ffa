// Follows a run's journals from any place, across rollovers and resumes.
import { UsageError } from '../../core/errors';
import type { Execution } from '../../core/run/input';
import type { Report } from '../../core/run/report';
import { genuine, lineage, newest } from '../journal/executions';
import { Journal, type FollowOptions } from '../journal/journal';
import { tail, type Look, type Place, type TailOptions } from '../journal/tail';
import { readRun } from '../run/runs';
import type { Described, Store } from '../store';

/** It has a description if it reaches to the present. */
export type Stretch = Omit<Look, 'description'> & { description?: Described };

export type Following = FollowOptions & Pick<TailOptions, 'mostMs'>;

/**
 * What the journals hold after `from`, or from the first that Temporal still has. With `follow`, it goes on until
 * the run has closed. An idle conversation has not, so its reader must leave.
 */
export async function* stretches(
  store: Store,
  id: string,
  from: Place | undefined,
  options: Following,
): AsyncGenerator<Stretch> {
  for (let place = from, first = true; ; first = false) {
    const chain = await chainFrom(store, id, place);
    if (!first && chain.length === 1) return;
    for (const execution of chain) {
      options.signal?.throwIfAborted();
      place = { ...execution, at: execution.runId === place?.runId ? place.at : 0 };
      const looks =
        options.follow && execution === chain.at(-1) ? tail(store, place, options) : written(store, place);
      for await (const look of looks) {
        const { journal, events } = look;
        const before: number = journal.execution.runId === place.runId ? place.at : 0;
        place = { ...journal.execution, at: events.at(-1)?.at ?? before };
        yield look;
      }
    }
    if (!options.follow) return;
  }
}

async function* written(store: Store, place: Place): AsyncGenerator<Stretch> {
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
): (stretch: Stretch) => Promise<Report | undefined> {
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

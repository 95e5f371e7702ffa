import { sleep } from '../src/clock';
import { newest } from '../src/history/executions';
import type { Store } from '../src/history/store';

const LOOK_EVERY_MS = 100;
/** A hook that keeps failing is tried again when the conversation next has a worker. */
const LONGEST_MS = 10_000;

/** Resolves once a run has closed, or has nothing in flight and has stopped writing. */
export async function settled(store: Store, id: string): Promise<void> {
  const end = store.clock.now() + LONGEST_MS;
  for (let lastLength; store.clock.now() < end; await sleep(store.clock, LOOK_EVERY_MS)) {
    const run = await newest(store, id);
    if (run.status !== 'RUNNING' || (run.length === lastLength && run.beats().length === 0)) return;
    lastLength = run.length;
  }
}

import { requestIn, type Pending } from '../src/core/people/decisions';
import { RUNNING, type Standing } from '../src/core/run/report';
import { oneLine } from '../src/core/text';
import type { MilestoneFacts, Run } from './run';

export interface Wait {
  /** What the run shows meanwhile. */
  standing: Standing;
  facts?: MilestoneFacts;
  /** Looked at after each signal. */
  isOver: () => boolean;
  /** The longest that the next stretch of waiting lasts. */
  stretchMs: () => number;
  /** Called after each stretch. True begins another. */
  goOn: () => Promise<boolean>;
}

/** Waits for a person or a pool. It costs nothing and is not working time. A cancel makes it throw. */
export async function waitFor(run: Run, { standing, facts, isOver, stretchMs, goOn }: Wait): Promise<void> {
  const summary = oneLine(standing.message, 120);
  await run.record(standing, facts);
  run.notify('onWaiting');
  if (requestIn(standing)) run.family.tellParent(standing as Pending);
  do await run.runtime.until(isOver, stretchMs(), { summary });
  while (await goOn());
  run.countWork(0);
  run.show(RUNNING);
}

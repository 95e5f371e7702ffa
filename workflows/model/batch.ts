// Waits for an attempt that was sent in a message batch. None of this is working time.
import type { Batched, ModelOutcome, Timed } from '../../src/core/run/protocol';
import { RUNNING, waiting } from '../../src/core/run/report';
import { routeOf } from '../../src/core/run/state';
import { oneLine } from '../../src/core/text';
import type { Run } from '../run';

/** Longer than a worker can take to gather and create a batch. */
export const SEND_BATCH_MS = 600_000;
/** Each look comes after this share of the time waited so far, so a result is never noticed much later than it came. */
const LOOK = { share: 0.25, leastMs: 2000, mostMs: 600_000 };
/** A batch expires after a day. One that cannot be read for a second day is given up. */
const LONGEST_MS = 2 * 86_400_000;
/** How long a cancelled run waits to learn whether its request was billed. */
const CANCEL_LOOKS_MS = [1000, 2000, 4000, 8000, 15_000];

export async function waitForBatch(run: Run, sent: Batched): Promise<Timed<ModelOutcome>> {
  const outcome = (await look(run, sent)) ?? (await cancel(run, sent));
  if (sent.members && run.runtime.patched('release-batches')) await release(run, sent.batch.id, sent.members);
  run.skipTime();
  if (run.isWaiting) run.show(RUNNING);
  return outcome;
}

/** Undefined when the run is cancelled first. */
async function look(run: Run, { batch, marks }: Batched): Promise<Timed<ModelOutcome> | undefined> {
  const { runtime } = run;
  const since = runtime.now();
  let showsProblem: boolean | undefined;
  for (let waitedMs = 0; ; waitedMs = runtime.now() - since) {
    const ms = Math.min(Math.max(Math.round(waitedMs * LOOK.share), LOOK.leastMs), LOOK.mostMs);
    await runtime.sleep(ms, `waiting for batch ${batch.id}`);
    if (runtime.cancelled) return undefined;
    const found = await runtime.runFree('collectBatch', { batch, marks }, `look at batch ${batch.id}`, {
      evenIfCancelled: true,
    });
    if (!('waiting' in found)) return found;
    if (waitedMs > LONGEST_MS)
      return unknown(found.problem ?? `The batch ${batch.id} did not end in two days.`);
    // A problem may read differently each time, and would fill the history.
    if (showsProblem === Boolean(found.problem)) continue;
    showsProblem = Boolean(found.problem);
    const problem = found.problem && oneLine(found.problem, 200);
    await run.record(waiting({ code: 'waiting-for-batch', batch: batch.id, problem }));
  }
}

async function cancel(run: Run, { batch, marks }: Batched): Promise<Timed<ModelOutcome>> {
  const { runtime } = run;
  const request = { batch, marks, cancelFor: routeOf(run.state).batch };
  for (const ms of [...CANCEL_LOOKS_MS, 0]) {
    const found = await runtime.runFree('collectBatch', request, `cancel batch ${batch.id}`, {
      evenIfCancelled: true,
    });
    if (!('waiting' in found)) return found;
    if (!found.waiting || ms === 0) break;
    await runtime.until(() => false, ms, { evenIfCancelled: true });
  }
  return unknown('The run was cancelled.');
}

/** The outcome is in the history by now. A batch that stays undeleted is no reason to lose it. */
async function release({ runtime }: Run, id: string, members: string): Promise<void> {
  await runtime
    .runFree('releaseBatch', { id, members }, `release batch ${id}`, { evenIfCancelled: true })
    .catch(() => undefined);
}

/** The request may yet be billed, so its reservation is kept. */
const unknown = (message: string) => ({ fault: { errorClass: 'transient', message }, elapsedMs: 0 }) as const;

import { privateQueue } from '../../src/core/ids';
import { readRun } from '../../src/history/runs';
import type { CommonFlags } from '../flags';
import { headline, totals } from '../render';
import { openSession } from '../session';
import { print, printJson } from '../terminal';

/** Long enough for a live worker to hear of it. */
const PROMPT_MS = 4000;
/** Long enough for a dead worker's call to be given up. */
const LONGEST_WAIT_MS = 30_000;

export default async function cancel(id: string, flags: CommonFlags): Promise<void> {
  const { client, store, target } = await openSession(flags);
  const ended = (ms: number) => client.wait(id, { signal: AbortSignal.timeout(ms) }).catch(() => undefined);
  await client.cancel(id);

  let report = await ended(PROMPT_MS);
  if (!report) {
    const {
      description,
      noWorker,
      report: { id: runId },
    } = await readRun(store, id, { text: false });
    if (description.taskQueue === privateQueue(runId)) {
      // Its `run` process has died, and only a worker can close a workflow.
      const [{ quietTemporal }, { closingActivities }, { serve }] = await Promise.all([
        import('../host.js'),
        import('../../worker/activities.js'),
        import('../../worker/worker.js'),
      ]);
      quietTemporal();
      const worker = await serve(target, [description.taskQueue], closingActivities());
      report = await worker.runUntil(() => ended(LONGEST_WAIT_MS));
    } else if (!noWorker) {
      report = await ended(LONGEST_WAIT_MS);
    }
  }

  const shown = report ?? (await client.show(id));
  if (flags.json) return printJson(shown);
  if (!report)
    print(
      'The cancel takes effect as soon as a worker serves the run. If none ever will, terminate it in the Temporal UI.',
    );
  else if (report.status !== 'cancelled') print('The run had already ended.');
  print(`${headline(shown)}\n${totals(shown)}`);
}

import { privateQueue } from '../../src/core/ids';
import { newest } from '../../src/history/executions';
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
  // `wait` would take an idle conversation for one that has ended.
  async function ended(ms: number) {
    const signal = AbortSignal.timeout(ms);
    await store.closed((await newest(store, id)).workflowId, signal).catch(() => undefined);
    return signal.aborted ? undefined : client.show(id);
  }
  await client.cancel(id);

  let report = await ended(PROMPT_MS);
  if (!report) {
    const {
      description,
      report: { id: runId, agent },
    } = await readRun(store, id, { text: false });
    if (description.taskQueue === privateQueue(runId)) {
      // Its `run` or `chat` process has gone, and only a worker can close a workflow.
      const [{ quietTemporal }, { closingActivities }, { serve }] = await Promise.all([
        import('../local-worker.js'),
        import('../../worker/activities.js'),
        import('../../worker/worker.js'),
      ]);
      quietTemporal();
      const worker = await serve(target, [description.taskQueue], closingActivities());
      report = await worker.runUntil(() => ended(LONGEST_WAIT_MS));
    } else if (!(await description.missingWorker(agent))) {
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

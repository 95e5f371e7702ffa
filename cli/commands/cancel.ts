import { privateQueue } from '../../src/core/ids';
import { readRunOrJob } from '../../src/history/job/jobs';
import { newestOfAnyKind } from '../../src/history/journal/executions';
import type { DecisionFlags } from '../input/flags';
import { jobHeadline, jobTotals } from '../job/render';
import { headline, totals } from '../output/render';
import { print, printJson } from '../output/terminal';
import { openSession } from '../session';

/** Long enough for a live worker to hear of it. */
const PROMPT_MS = 4000;
/** Long enough for a dead worker's call to be given up. */
const LONGEST_WAIT_MS = 30_000;

export default async function cancel(id: string, flags: DecisionFlags): Promise<void> {
  const { client, store, target } = await openSession(flags);
  // `wait` would take an idle conversation for one that has ended.
  async function ended(ms: number) {
    const signal = AbortSignal.timeout(ms);
    await store.closed((await newestOfAnyKind(store, id)).workflowId, signal).catch(() => undefined);
    return signal.aborted ? undefined : client.show(id);
  }
  await client.cancel(id, { by: flags.by });

  let report = await ended(PROMPT_MS);
  if (!report) {
    const {
      description,
      report: { id: runId, agent },
    } = await readRunOrJob(store, id, { text: false });
    if (description.taskQueue === privateQueue(runId)) {
      // Its `run`, `chat` or `map` process has gone, and only a worker can close a workflow.
      const [{ quietTemporal }, { closingActivities }, { serve }] = await Promise.all([
        import('../run/local-worker.js'),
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
  const kind = shown.items ? 'job' : 'run';
  if (!report)
    print(
      `The cancel takes effect as soon as a worker serves the ${kind}. If none ever will, terminate it in the Temporal UI.`,
    );
  else if (report.status !== 'cancelled') print(`The ${kind} had already ended.`);
  print(shown.items ? `${jobHeadline(shown)}\n${jobTotals(shown)}` : `${headline(shown)}\n${totals(shown)}`);
}

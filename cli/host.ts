// Runs one run in this process, on its private task queue, with live progress.
import { once } from 'node:events';
import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { privateQueue } from '../src/core/ids';
import type { Report, Step } from '../src/core/run/report';
import { newest } from '../src/history/executions';
import { activitiesFor } from '../worker/activities';
import { lateErrorText } from '../worker/stray-errors';
import { serve } from '../worker/worker';
import type { AgentFlags, CommonFlags } from './flags';
import type { AgentFile } from './load';
import { Progress } from './progress';
import { Questions } from './questions';
import { finish, stepLine } from './render';
import { connectTo, targetOf, uiLink, type Session } from './session';
import { colors, tell } from './terminal';

const SIGINT_EXIT = 130;
const SIGTERM_EXIT = 143;

/** Keeps Temporal's logs off the screen, and leaves signals to the command. */
export function quietTemporal(): void {
  const logger = new DefaultLogger('INFO', ({ message, meta }) => {
    if (process.env.LOOPFUSE_DEBUG) console.error(message, meta);
  });
  const filter = makeTelemetryFilterString({ core: 'ERROR' });
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
}

/** `begin` starts or attaches to the run, and returns a word for which it did. */
export async function host(
  id: string,
  file: AgentFile,
  flags: CommonFlags & AgentFlags,
  begin: (session: Session) => Promise<string>,
): Promise<number> {
  let progress: Progress | undefined = undefined;
  const subagents = new Set<string>();
  function onStep(step: Step, run: string) {
    if (run === id) return progress?.step(step);
    progress?.line(`  ${run.slice(id.length + 1)}: ${stepLine(step)}`, colors.dim);
    // A subagent can need an approval too.
    if (!subagents.has(run)) follow(run).catch(() => undefined);
    subagents.add(run);
  }
  const activities = activitiesFor({
    ...file,
    onStep,
    onText: (piece) => piece.run === id && progress?.text(piece),
  });
  quietTemporal();
  const target = await targetOf(flags);
  // A worker boots in a thread of its own, and all that follows fits in that half second.
  const serving = serve(target, [privateQueue(id)], activities, {
    onLateError: (late) => (progress ? progress.line(lateErrorText(late), colors.yellow) : undefined),
  });
  await Promise.race([serving, once(process, 'worker')]);
  const session = await connectTo(target);
  const { client, store } = session;

  const leave = new AbortController();
  const begun = begin(session);
  process.once('SIGINT', () => {
    progress?.line('Cancelling. Press Ctrl-C again to leave without waiting.', colors.yellow);
    process.once('SIGINT', () => process.exit(SIGINT_EXIT));
    begun.then(() => client.cancel(id)).catch(() => process.exit(SIGINT_EXIT));
  });
  // This is a deploy or a shutdown, not a person's decision, so the run stays open.
  process.once('SIGTERM', () => leave.abort());

  const verb = await begun;
  const { workflowId } = await newest(store, id);
  activities.warmUp();
  const worker = await serving;
  tell(`${verb} ${id}`, colors.bold);
  const link = uiLink(target, workflowId);
  if (link) tell(link, colors.dim);
  const shown = (progress = new Progress());
  const questions = new Questions(client, shown);
  function follow(run: string): Promise<Report> {
    return client
      .wait(run, { signal: leave.signal, onWaiting: (report) => questions.raise(report) })
      .finally(() => questions.withdraw(run));
  }
  try {
    const report = await worker.runUntil(() => follow(id)).finally(() => shown.end());
    return finish(report, flags);
  } catch (error) {
    if (!leave.signal.aborted) throw error;
    tell(
      `The run is still open. To go on, ${verb === 'Resumed' ? 'repeat this command without its message and limits' : `repeat this command with --id ${id}`}`,
    );
    return SIGTERM_EXIT;
  }
}

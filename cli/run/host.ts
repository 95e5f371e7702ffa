// How `run`, `map` and `resume` see one run or job through in this process.
import type { AgentFlags, CommonFlags } from '../input/flags';
import type { AgentFile } from '../input/load';
import { finishJob } from '../job/render';
import { finish } from '../output/render';
import { EXIT, tell } from '../output/terminal';
import { announce, type Session } from '../session';
import { LocalWorker } from './local-worker';

/** Starts or attaches to the run or job, and returns a word for which it did. */
type Begin = (session: Session) => Promise<string>;

export function host(
  id: string,
  file: AgentFile,
  flags: CommonFlags & AgentFlags,
  begin: Begin,
): Promise<number> {
  return hosting('run', id, file, flags, begin, async (local) => {
    const report = await local.serveUntil(async () => {
      const ended = await local.attend();
      await local.settle();
      return ended;
    });
    return finish(report, flags);
  });
}

export function hostJob(
  id: string,
  file: AgentFile,
  flags: CommonFlags & AgentFlags,
  begin: Begin,
): Promise<number> {
  return hosting('job', id, file, flags, begin, async (local) =>
    finishJob(local.session.store, await local.serveUntil(() => local.attendJob()), flags),
  );
}

/** `serve` gives the exit code. */
async function hosting(
  kind: 'run' | 'job',
  id: string,
  file: AgentFile,
  flags: CommonFlags,
  begin: Begin,
  serve: (local: LocalWorker) => Promise<number>,
): Promise<number> {
  const local = await LocalWorker.start(id, file, flags);
  const { session, leave } = local;
  const begun = begin(session);
  process.once('SIGINT', () => {
    local.warn('Cancelling. Press Ctrl-C again to leave without waiting.');
    process.once('SIGINT', () => process.exit(EXIT.SIGINT));
    begun.then(() => session.client.cancel(id)).catch(() => process.exit(EXIT.SIGINT));
  });
  // This is a deploy or a shutdown, not a person's decision, so it stays open.
  process.once('SIGTERM', () => leave.abort());

  const verb = await begun;
  await announce(session, id, verb);
  try {
    return await serve(local);
  } catch (error) {
    if (!leave.signal.aborted) throw error;
    tell(
      `The ${kind} is still open. To go on, ${verb === 'Resumed' ? 'repeat this command without its message and limits' : `repeat this command with --id ${id}`}`,
    );
    return EXIT.SIGTERM;
  }
}

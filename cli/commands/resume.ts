import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { isOpen } from '../../src/core/run/report';
import { readRun } from '../../src/history/runs';
import { limitsOf, type AgentFlags, type CommonFlags, type LimitFlags } from '../flags';
import { acknowledge, openSession } from '../session';
import { readTask } from '../task';

interface Flags extends CommonFlags, LimitFlags, AgentFlags {
  message?: string;
}

export default async function resume(
  givenId: string,
  given: string | undefined,
  flags: Flags,
): Promise<number | void> {
  const text = given ?? flags.message;
  const options = { limits: limitsOf(flags), message: text === undefined ? undefined : await readTask(text) };
  const session = await openSession(flags);
  const { report, description } = await readRun(session.store, givenId, { text: false });
  const { id } = report;
  const taskQueue = privateQueue(id);
  const isPrivate = description.taskQueue === taskQueue;

  if (!isPrivate && flags.agent === undefined) {
    await session.client.resume(id, options);
    return acknowledge(session, id, `Resumed. Follow it with: loopfuse wait ${id}`, flags);
  }
  if (flags.agent === undefined && report.agent !== 'assistant') {
    throw new UsageError(
      `The run "${id}" was started with loopfuse run, so no worker serves it: add --agent FILE, with the file that defines "${report.agent}".`,
    );
  }
  const [{ host }, { agentsFor, pickAgent }] = await Promise.all([
    import('../host.js'),
    import('../load.js'),
  ]);
  const file = await agentsFor(flags);
  pickAgent(file, report.agent);
  const unchanged = text === undefined && Object.values(options.limits).every((limit) => limit === undefined);
  return host(id, file, flags, async ({ client }) => {
    // A crashed `run` has not ended, and needs only a worker.
    if (isPrivate && isOpen(report) && unchanged) return 'Attached to';
    await client.resume(id, { ...options, taskQueue });
    return 'Resumed';
  });
}

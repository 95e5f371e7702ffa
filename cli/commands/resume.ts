import type { ListOptions } from '../../src/client/list';
import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { idles } from '../../src/core/run/input';
import { isOpen } from '../../src/core/run/report';
import { readRun } from '../../src/history/runs';
import { limitsOf, type AgentFlags, type CommonFlags, type LimitFlags } from '../flags';
import { resumeAll } from '../resume-all';
import { acknowledge, openSession } from '../session';
import { readTask } from '../task';

interface Flags extends CommonFlags, LimitFlags, AgentFlags, ListOptions {
  message?: string;
  all?: boolean;
}

const FILTERS = ['status', 'reason', 'stuck', 'limit'] as const;

export default async function resume(
  givenId: string | undefined,
  given: string | undefined,
  flags: Flags,
): Promise<number | void> {
  if (flags.all && givenId !== undefined)
    throw new UsageError('Give either an id or --all. With --all, a message goes after --message.');
  const text = given ?? flags.message;
  const message = text === undefined ? undefined : await readTask(text);
  const changes = { limits: limitsOf(flags), message, outage: flags.outage };
  if (flags.all) return resumeAll(flags, changes);
  if (givenId === undefined)
    throw new UsageError('Give the id of the run to resume, or --all for every failed run.');
  const filter = FILTERS.find((name) => flags[name] !== undefined);
  if (filter) throw new UsageError(`--${filter} selects runs for --all: leave it out, or leave out the id.`);

  const options = { ...changes, pool: flags.pool };
  const session = await openSession(flags);
  const { report, description, state, input } = await readRun(session.store, givenId, { text: false });
  const { id } = report;
  const taskQueue = privateQueue(id);
  const isPrivate = description.taskQueue === taskQueue;

  if (!isPrivate && flags.agent === undefined) {
    await session.client.resume(id, options);
    return acknowledge(session, id, `Resumed. Follow it with: loopfuse wait ${id}`, flags);
  }
  if (flags.agent === undefined && report.agent !== 'assistant') {
    throw new UsageError(
      `The run "${id}" was started with loopfuse ${idles(input) ? 'chat' : 'run'}, so no worker serves it: add --agent FILE, with the file that defines "${report.agent}".`,
    );
  }
  const [{ host }, { agentsFor, pickAgent }] = await Promise.all([
    import('../host.js'),
    import('../load.js'),
  ]);
  const file = await agentsFor(flags);
  pickAgent(file, report.agent);
  const unchanged = text === undefined && Object.values(options.limits).every((limit) => limit === undefined);
  const samePool = flags.pool === undefined || flags.pool === report.pool;
  const sameOutage = flags.outage === undefined || flags.outage === state?.rules.timeouts.outageMs;
  return host(id, file, flags, async ({ client }) => {
    // A crashed `run` has not ended, and needs only a worker.
    if (isPrivate && isOpen(report) && unchanged && samePool && sameOutage) return 'Attached to';
    await client.resume(id, { ...options, taskQueue });
    return 'Resumed';
  });
}

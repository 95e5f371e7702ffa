import type { ListOptions } from '../../src/client/list';
import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { withoutUndefined } from '../../src/core/json';
import { idles } from '../../src/core/run/input';
import { isOpen } from '../../src/core/run/report';
import { isJobView, readRunOrJob } from '../../src/history/job/jobs';
import {
  limitsOf,
  type AgentFlags,
  type DecisionFlags,
  type JobFlags,
  type LimitFlags,
} from '../input/flags';
import { readTask } from '../input/task';
import { resumeAll } from '../run/resume-all';
import { acknowledge, openSession } from '../session';

interface Flags extends DecisionFlags, LimitFlags, AgentFlags, JobFlags, ListOptions {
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
  const changes = {
    limits: limitsOf(flags),
    message,
    outage: flags.outage,
    by: flags.by,
    ...(flags.model !== undefined && { model: flags.model }),
  };
  if (flags.all) return resumeAll(flags, changes);
  if (givenId === undefined)
    throw new UsageError('Give the id of the run to resume, or --all for every failed run.');
  const filter = FILTERS.find((name) => flags[name] !== undefined);
  if (filter) throw new UsageError(`--${filter} selects runs for --all: leave it out, or leave out the id.`);

  const forJob = withoutUndefined({ itemUsd: flags.maxItemUsd, concurrency: flags.concurrency });
  const options = { ...changes, ...forJob, pool: flags.pool };
  const session = await openSession(flags);
  const view = await readRunOrJob(session.store, givenId, { text: false });
  const { report, description } = view;
  const { id } = report;
  if (!isJobView(view) && Object.keys(forJob).length > 0)
    throw new UsageError(`--max-item-usd and --concurrency are for a job, and "${id}" is a run.`);
  const taskQueue = privateQueue(id);
  const isPrivate = description.taskQueue === taskQueue;

  if (!isPrivate && flags.agent === undefined) {
    await session.client.resume(id, options);
    return acknowledge(session, id, `Resumed. Follow it with: loopfuse wait ${id}`, flags);
  }
  if (flags.agent === undefined && (isJobView(view) || report.agent !== 'assistant')) {
    const [kind, command] = isJobView(view)
      ? ['job', 'map --agent']
      : ['run', idles(view.input) ? 'chat' : 'run'];
    throw new UsageError(
      `The ${kind} "${id}" was started with loopfuse ${command}, so no worker serves it: add --agent FILE, with the file that defines "${report.agent}".`,
    );
  }
  const [{ host, hostJob }, { agentsFor, pickAgent }, { modelText }] = await Promise.all([
    import('../run/host.js'),
    import('../input/load.js'),
    import('../../src/agent/models.js'),
  ]);
  // A resume takes the agent as it is now, and the assistant's model is chosen by a flag that may have been left out.
  const route = isJobView(view) || flags.agent ? undefined : view.state?.rules.route;
  const file = await agentsFor({ ...flags, model: flags.model ?? (route && modelText(route)) });
  pickAgent(file, report.agent);
  const unchanged = [text, flags.model, ...Object.values({ ...options.limits, ...forJob })].every(
    (given) => given === undefined,
  );
  const samePool = flags.pool === undefined || flags.pool === report.pool;
  const { outageMs } = isJobView(view) ? view.state.plan : (view.state?.rules.timeouts ?? {});
  const sameOutage = flags.outage === undefined || Number(flags.outage) === outageMs;
  return (isJobView(view) ? hostJob : host)(id, file, flags, async ({ client }) => {
    // A crashed `run` has not ended, and needs only a worker.
    if (isPrivate && isOpen(report) && unchanged && samePool && sameOutage) return 'Attached to';
    await client.resume(id, { ...options, taskQueue });
    return 'Resumed';
  });
}

import { checkJob, startJob, type CheckedJob } from '../../src/client/job/start';
import { formatNano } from '../../src/core/budget/money';
import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { oneLine, someOf } from '../../src/core/text';
import { findJob } from '../../src/history/job/jobs';
import { AGENT_FILE, limitsOf, type AgentFlags, type JobFlags, type StartFlags } from '../input/flags';
import { readItemFile } from '../job/file';
import { followJob } from '../job/follow';
import { finishJob } from '../job/render';
import { colors, EXIT, tell, typable } from '../output/terminal';
import { announce, openSession, type Session } from '../session';

type Flags = StartFlags & AgentFlags & JobFlags & { id: string; maxUsd: number; batch?: boolean };

export default async function map(name: string, path: string, flags: Flags): Promise<number> {
  if (AGENT_FILE.test(name))
    throw new UsageError(
      `"${name}" looks like an agent file, not a name: use loopfuse map NAME FILE --agent ${name}`,
    );
  if (flags.mcpConfig !== undefined && flags.agent === undefined)
    throw new UsageError(
      '--mcp-config is for an agent that is served here: add --agent FILE, or give it to the worker.',
    );
  const { items, origin, ignored, skipped } = await readItemFile(path);
  if (skipped.length > 0) tell(`Skipped ${someOf(skipped, 10)}.`, colors.yellow);
  if (ignored.length > 0)
    tell(
      `Ignored the keys ${oneLine(ignored.join(', '), 200)}: an item has only id, task and vars.`,
      colors.yellow,
    );
  const { id, maxUsd: usd, maxItemUsd: itemUsd, concurrency, batch, pool, outage, label: labels } = flags;
  const options = {
    id,
    limits: { ...limitsOf(flags), usd },
    itemUsd,
    concurrency,
    batch,
    pool,
    outage,
    labels,
  };

  if (flags.agent !== undefined) {
    const [{ hostJob }, { agentsFor, pickAgent }] = await Promise.all([
      import('../run/host.js'),
      import('../input/load.js'),
    ]);
    const file = await agentsFor(flags);
    const job = await checkJob(
      pickAgent(file, name),
      items,
      { ...options, taskQueue: privateQueue(id) },
      origin,
    );
    return hostJob(id, file, flags, (session) => begin(session, job));
  }
  const job = await checkJob(name, items, options, origin);
  const session = await openSession(flags);
  await announce(session, id, await begin(session, job));
  process.once('SIGINT', () => {
    tell(
      typable(
        `\nThe job goes on. Come back with: loopfuse wait ${id}\nOr end it with: loopfuse cancel ${id}`,
      ),
    );
    process.exit(EXIT.SIGINT);
  });
  return finishJob(session.store, await followJob(session, id), flags);
}

async function begin({ store }: Session, job: CheckedJob): Promise<string> {
  if (await startJob(store, job)) return 'Started';
  const { limit, batch = false } = (await findJob(store, job.id))!.state.plan;
  if (limit !== job.plan.limit)
    tell(`This job keeps its limit of ${formatNano(limit)}. Only a resume changes that.`, colors.yellow);
  if (batch !== Boolean(job.plan.batch))
    tell(`This job was started ${batch ? 'with' : 'without'} --batch, and stays so.`, colors.yellow);
  return 'Attached to';
}

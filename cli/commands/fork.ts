import { newId } from '../../src/client/start';
import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { isOpen } from '../../src/core/run/report';
import { readRun } from '../../src/history/run/runs';
import { limitsOf, type RunFlags } from '../input/flags';
import { readTask } from '../input/task';
import { colors, tell } from '../output/terminal';
import { acknowledge, openSession } from '../session';

export default async function fork(
  source: string,
  text: string | undefined,
  flags: RunFlags & { turn: number; liveTools?: boolean; by?: string },
): Promise<number | void> {
  const message = text === undefined ? undefined : await readTask(text);
  const { turn, pool, vars, liveTools, by } = flags;
  const options = { turn, message, limits: limitsOf(flags), pool, vars, labels: flags.label, liveTools, by };
  const session = await openSession(flags);
  const { report, description } = await readRun(session.store, source, { text: false });
  const { name: agent = report.agent, id = newId(agent) } = flags;
  if (isOpen(report))
    tell(
      `${report.id} has not ended. The fork will not know of calls that it makes from now on.`,
      colors.yellow,
    );

  const hasWorker = !description.taskQueue.startsWith(privateQueue(''));
  if (hasWorker && flags.agent === undefined) {
    await session.client.fork(source, { ...options, id, agent });
    return acknowledge(session, id, `Forked as ${id}. Follow it with: loopfuse wait ${id}`, flags);
  }
  if (flags.agent === undefined && agent !== 'assistant') {
    throw new UsageError(
      `The run "${report.id}" was started with loopfuse run, so no worker serves it: add --agent FILE, with the file that defines "${agent}".`,
    );
  }
  const [{ host }, { agentsFor, pickAgent }] = await Promise.all([
    import('../run/host.js'),
    import('../input/load.js'),
  ]);
  const file = await agentsFor(flags);
  // A mended copy of an agent often has a name of its own.
  const { name } = pickAgent(file, flags.name ?? (file.agents.length === 1 ? undefined : agent));
  return host(id, file, flags, async ({ client }) => {
    await client.fork(source, { ...options, id, agent: name, taskQueue: privateQueue(id) });
    return 'Forked as';
  });
}

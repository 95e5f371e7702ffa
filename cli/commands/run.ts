import { privateQueue } from '../../src/core/ids';
import { checkSubmission, newRunId, startRun } from '../../src/temporal/start';
import { limitsOf, type AgentFlags, type CommonFlags, type LimitFlags } from '../flags';
import { host } from '../host';
import { agentsFor, pickAgent } from '../load';
import { readTask } from '../task';

interface Flags extends CommonFlags, LimitFlags, AgentFlags {
  name?: string;
  id?: string;
  pool?: string;
}

export default async function run(given: string, flags: Flags): Promise<number> {
  const task = await readTask(given);
  const file = await agentsFor(flags);
  const agent = pickAgent(file, flags.name).name;
  const id = flags.id ?? newRunId(agent);
  const input = { agent, task, limits: limitsOf(flags), pool: flags.pool };
  checkSubmission(id, input);
  return host(id, file, flags, async ({ temporal }) =>
    (await startRun(temporal, id, privateQueue(id), input)) ? 'Started' : 'Attached to',
  );
}

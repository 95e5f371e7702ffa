import { checkSubmission, newId, startRun } from '../../src/client/start';
import { agentQueue } from '../../src/core/ids';
import { limitsOf, type CommonFlags, type LimitFlags } from '../flags';
import { acknowledge, openSession, uiLink } from '../session';
import { readTask } from '../task';
import { colors, tell } from '../terminal';

interface Flags extends CommonFlags, LimitFlags {
  id?: string;
  pool?: string;
}

export default async function submit(agent: string, task: string, flags: Flags): Promise<void> {
  const id = flags.id ?? newId(agent);
  const input = { agent, task: await readTask(task), limits: limitsOf(flags), pool: flags.pool };
  checkSubmission(id, input);
  const session = await openSession(flags);
  const started = await startRun(session.store, id, agentQueue(agent), input);
  if (!started) tell('That run exists already, so nothing new was started.');
  const link = uiLink(session.target, id);
  if (link) tell(link, colors.dim);
  await acknowledge(session, id, id, flags);
}

import { uiLink } from '../../src/client/ui-link';
import { varsToSend } from '../../src/agent/vars';
import { fitContent } from '../../src/client/given-files';
import { checkSubmission, newId, startRun } from '../../src/client/start';
import { agentQueue } from '../../src/core/ids';
import { Attachments } from '../input/attach';
import { limitsOf, type StartFlags } from '../input/flags';
import { readTask } from '../input/task';
import { colors, tell } from '../output/terminal';
import { acknowledge, openSession } from '../session';

export default async function submit(agent: string, given: string, flags: StartFlags): Promise<void> {
  const task = await fitContent('task', new Attachments(flags.attach).with(await readTask(given)));
  const vars = varsToSend(flags.vars, `Cannot run "${agent}"`);
  const id = flags.id ?? newId(agent);
  const input = { agent, task, limits: limitsOf(flags), pool: flags.pool, vars, labels: flags.label };
  checkSubmission(id, input);
  const session = await openSession(flags);
  const started = await startRun(session.store, id, agentQueue(agent), input);
  if (!started) tell('That run exists already, so nothing new was started.');
  const link = uiLink(session.target, id);
  if (link) tell(link, colors.dim);
  await acknowledge(session, id, id, flags);
}

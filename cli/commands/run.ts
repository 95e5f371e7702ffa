import { openTwin } from '../../src/client/list';
import { fitContent } from '../../src/client/given-files';
import { checkSubmission, newId, startRun } from '../../src/client/start';
import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { Attachments } from '../input/attach';
import { AGENT_FILE, limitsOf, type RunFlags } from '../input/flags';
import { agentsFor, pickAgent } from '../input/load';
import { readTask } from '../input/task';
import { checkVars } from '../input/vars';
import { colors, tell } from '../output/terminal';
import { host } from '../run/host';

export default async function run(given: string, flags: RunFlags): Promise<number> {
  if (flags.agent === undefined && AGENT_FILE.test(given)) {
    throw new UsageError(
      `"${given}" looks like an agent file, not a task: use loopfuse run "TASK" --agent ${given}`,
    );
  }
  const task = await fitContent('task', new Attachments(flags.attach).with(await readTask(given)));
  const file = await agentsFor(flags);
  const agent = pickAgent(file, flags.name);
  const { id = newId(agent.name), pool, vars } = flags;
  // The run of an id may have its vars already.
  if (vars || flags.id === undefined) await checkVars(agent, vars);
  const input = { agent: agent.name, task, limits: limitsOf(flags), pool, vars, labels: flags.label };
  checkSubmission(id, input);
  return host(id, file, flags, async ({ store }) => {
    const twin = flags.id === undefined && (await openTwin(store, input).catch(() => undefined));
    if (twin) {
      tell(
        `${twin} has this agent and task, and is still open. This is a second run, which repeats its work and its side effects. ` +
          `To finish the first instead, press Ctrl-C and add --id ${twin}`,
        colors.yellow,
      );
    }
    return (await startRun(store, id, privateQueue(id), input)) ? 'Started' : 'Attached to';
  });
}

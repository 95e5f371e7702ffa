// Takes a run to another model. It is a change of agent like any other, which may also cut the context.
import { noteOfEffects } from '../../src/core/conversation/replace';
import { UsageError } from '../../src/core/errors';
import { cutToMessage, cutToTask, type Cut } from '../../src/core/finishing/afresh';
import { FINISHING } from '../../src/core/rulebook/finishing';
import { latestRulebook } from '../../src/core/rulebook';
import type { Afresh, ModelChange, Prepared } from '../../src/core/run/protocol';
import { runnerNote } from '../../src/core/transcript/authors';
import type { Context } from '../../src/core/transcript/context';
import { deedsSince } from '../../src/history/run/deeds';
import { offerOf, type FreezeOptions } from '../freeze';
import { currentRun, type Host } from '../host';
import { changeTo } from '../refresh';
import { firstFiles } from '../workspace/begin';

/** Throws as `freeze` does. */
export async function changeModel(
  options: Omit<FreezeOptions, 'searchable'>,
  { agent: name, scope, held, afresh }: ModelChange,
  host: Host,
): Promise<Prepared> {
  const agent = options.agents.get(name);
  if (!agent) throw new UsageError(`This worker does not have the agent "${name}".`);
  if (held.wanted && 'entry' in held.wanted && !agent.rules.escalate?.[held.wanted.entry])
    throw new UsageError(`This worker's "${name}" no longer has that entry of escalate.`);
  const setup = await options.setups.of(agent, host, scope);
  const { files } = await firstFiles(options.workspaces, setup, host, held.hasFiles);
  const offer = await offerOf(options, setup, host, { ...held, base: files?.base ?? held.base });
  const cut = afresh && (await cutOf(await options.contexts.load(host, held.context), afresh, host));
  return { change: await changeTo(options, offer, held, host, scope?.message, cut), files };
}

async function cutOf({ messages }: Context, { why, pending, messageAt }: Afresh, host: Host): Promise<Cut> {
  const { made, told } = await deedsSince(host.store, currentRun(host), messageAt ?? 0, pending);
  const cut = messageAt === undefined ? cutToTask(messages, pending, told) : cutToMessage(messages, pending);
  const effects = noteOfEffects(latestRulebook(), made, FINISHING.says.ofEffects);
  return { ...cut, pending: [...cut.pending, runnerNote(why), ...effects] };
}

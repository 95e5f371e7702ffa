// Holds a run's agent against this worker's, at a new message, at a resume, and when an MCP server's tools change.
import { aliasesIn, formerTools, onceToolsOf } from '../src/core/deploys/once-tools';
import { agentsPart } from '../src/core/deploys/transitions';
import type { Cut } from '../src/core/finishing/afresh';
import { isSameChoice } from '../src/core/finishing/shapes';
import { hash } from '../src/core/ids';
import { destinationKey, isSameModel } from '../src/core/model/routes';
import type { AgentChange, Held, Prepared, PrepareRequest } from '../src/core/run/protocol';
import type { Prompt } from '../src/core/transcript/context';
import { isSamePrompt, sizeUnderPrompt, sizeWhenCut, underPrompt } from '../src/core/transcript/prefix';
import { noteOnChangedSkills } from '../src/core/transcript/skills';
import { offerOf, type FreezeOptions, type Offer } from './freeze';
import type { Host } from './host';
import { refusalFor } from './refusals';
import { firstFiles } from './workspace/begin';

type Options = Omit<FreezeOptions, 'searchable'>;

/** Throws what `forRun` does. An agent that cannot be taken leaves the run with the one that it has. */
export async function refresh(options: Options, request: PrepareRequest, host: Host): Promise<Prepared> {
  const { scope, known, held } = request;
  const agent = options.agents.get(request.agent);
  if (!agent) return {};
  const setup = await options.setups.of(agent, host, scope);
  const instructions = hash(setup.instructions) === known ? undefined : setup.instructions;
  if (!held) return { instructions };

  let offer, first;
  try {
    if (!held.listsOnly) first = await firstFiles(options.workspaces, setup, host, held.hasFiles);
    offer = await offerOf(options, setup, host, { ...held, base: first?.files?.base ?? held.base });
  } catch (error) {
    return { instructions, kept: refusalFor(error, setup.redact, host.clock.now()).ending.message };
  }
  const isSameAgent = offer.edition.own === held.edition?.own;
  const isSame = isSameAgent && offer.edition.listed === held.edition?.listed;
  if ((isSame && isSameChoice(held.choice, held.wanted)) || (held.listsOnly && !isSameAgent))
    return { instructions };
  const warnings = [...(first?.warnings ?? []), ...offer.warnings];
  const change = await changeTo(options, { ...offer, warnings }, held, host, scope?.message);
  return { instructions, change, files: first?.files };
}

export async function changeTo(
  { contexts }: Options,
  { rules, prompt, stored, edition, warnings }: Offer,
  held: Held,
  host: Host,
  message?: number,
  cut?: Cut,
): Promise<AgentChange> {
  const before = await contexts.load(host, held.context);
  const staysOnFallback =
    (held.listsOnly && rules.fallback && destinationKey(held) === destinationKey(rules.fallback)) ||
    undefined;
  const route = staysOnFallback ? rules.fallback! : rules.route;
  const { model, bounds } = route;
  const otherModel = !isSameModel(route, held) || undefined;
  const change = {
    edition,
    rules: agentsPart(rules),
    model,
    staysOnFallback,
    warnings,
    note: noteOnChangedSkills(before.messages, before.prompt.tools, prompt.tools),
    ...toolChanges(before.prompt, prompt),
  };

  const after = underPrompt(before, prompt, { otherModel });
  const tools = onceToolsOf(rules.tools);
  const former = held.once && formerTools({ ...held.once, prompt: before.prompt }, { tools, prompt });
  const once = former && { formerTools: former, aliases: aliasesIn(after, former, tools, message) };
  if (!cut && !otherModel && isSamePrompt(before.prompt, prompt)) return { ...change, ...once };
  // It is not cached here: Temporal may try this again on a worker that has another agent.
  const prefix = { prompt: stored, otherModel, cut, context: host.here };
  const size = cut
    ? sizeWhenCut(underPrompt(before, prompt, prefix), held.size, bounds)
    : sizeUnderPrompt(after, held.size, bounds);
  return { ...change, ...once, prefix: { ...prefix, size } };
}

const MOST_NAMED = 20;

function toolChanges(before: Prompt, after: Prompt): Pick<AgentChange, 'added' | 'removed'> {
  const namesIn = ({ tools = [] }: Prompt) => tools.flatMap(({ name }) => name ?? []);
  const onlyIn = (one: Prompt, other: Prompt) => {
    const others = new Set(namesIn(other));
    return namesIn(one)
      .filter((name) => !others.has(name))
      .slice(0, MOST_NAMED);
  };
  return { added: onlyIn(after, before), removed: onlyIn(before, after) };
}

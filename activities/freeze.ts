import { freshSize, type Prompt } from '../src/core/context';
import { UsageError } from '../src/core/errors';
import { MAX_PROMPT_BYTES } from '../src/core/limits';
import type { Frozen, RunInput } from '../src/core/protocol';
import { sizeOf } from '../src/core/text';
import * as options from '../src/options';
import type { Agents } from './agents';
import type { Contexts } from './contexts';

/** Fixes what a run will need of its agent. Throws a `UsageError` for a run that cannot start. */
export function freeze(
  agents: Agents,
  contexts: Contexts,
  input: Pick<RunInput, 'agent' | 'limits'>,
  searchable: boolean,
): Frozen {
  const subject = `Cannot run "${input.agent}"`;
  const agent = agents.get(input.agent);
  if (!agent) throw new UsageError(`${subject}: this worker serves only ${[...agents.keys()].join(', ')}.`);
  const limits = {
    ...agent.rules.limits,
    ...options.parse(options.limits, input.limits ?? {}, `${subject}, limits`),
  };

  const tools = [...agent.tools.values()].sort((a, b) => (a.rules.name < b.rules.name ? -1 : 1));
  const prompt: Prompt = {
    system: agent.system,
    tools: tools.length > 0 ? tools.map((tool) => tool.definition) : undefined,
  };
  if (sizeOf(prompt) > MAX_PROMPT_BYTES) {
    throw new UsageError(
      `${subject}: its instructions and tool schemas are over the limit of 1 MB. Shorten them.`,
    );
  }
  const context = { prompt, messages: [] };
  return {
    rules: { ...agent.rules, limits, searchable, tools: tools.map((tool) => tool.rules) },
    prompt,
    context: contexts.keep(context),
    size: freshSize(context),
  };
}

import type { Agents, CompiledAgent } from '../src/agent/compile-agent';
import { inBatches } from '../src/agent/model-price';
import * as options from '../src/agent/options';
import { checkOptions } from '../src/agent/slips';
import { freezeVars } from '../src/agent/vars';
import { UsageError } from '../src/core/errors';
import { hash } from '../src/core/ids';
import type { Searchable } from '../src/core/run/display';
import { INPUT_KEYS } from '../src/core/run/input';
import { lowerLimits } from '../src/core/run/limits';
import type { FreezeRequest, Frozen } from '../src/core/run/protocol';
import { varsProblem, type FrozenVars } from '../src/core/run/vars';
import { freshSize } from '../src/core/transcript/context';
import { packPrompt } from '../src/history/transcript/transcript';
import type { Host } from './host';
import type { Sessions } from './mcp/sessions';
import type { Contexts } from './model/contexts';
import { costlyToolsWarning, promptOf, promptProblem } from './prompt';
import type { Setups } from './setups';

interface Options {
  agents: Agents;
  contexts: Contexts;
  sessions: Sessions;
  setups: Setups;
  searchable: Searchable;
}

/** Fixes what a run will need of its agent. Throws a `UsageError` or a `ToolFailure` for a run that cannot start. */
export async function freeze(
  { agents, contexts, sessions, setups, searchable }: Options,
  input: FreezeRequest,
  host: Host,
): Promise<Frozen> {
  const subject = `Cannot run "${input.agent}"`;
  const agent = agents.get(input.agent);
  if (!agent) throw new UsageError(`${subject}: this worker serves only ${[...agents.keys()].join(', ')}.`);
  checkOptions(input.unknownKeys ?? {}, INPUT_KEYS, subject);
  const limits = {
    ...lowerLimits(
      agent.rules.limits,
      options.parse(options.limits, input.agentLimits ?? {}, `${subject}, agentLimits`),
    ),
    ...options.parse(options.limits, input.limits ?? {}, `${subject}, limits`),
  };
  const pool = options.parse(options.name.optional(), input.pool, `${subject}, pool`);

  const vars = await varsOf(agent, input, subject);
  const setup = await setups.of(agent, host, { vars, message: input.inherited?.message });
  const { prompt, tools, warnings } = await promptOf(setup, sessions, host);
  const stored = packPrompt(prompt);
  const problem = promptProblem(prompt, stored);
  if (problem) throw new UsageError(`${subject}: ${problem}`);
  const context = { prompt, messages: [] };
  const size = freshSize(context);
  const rules = {
    ...(input.batch ? inBatches(agent.rules, input.batch) : agent.rules),
    limits,
    pool,
    ...searchable,
    tools,
  };
  return {
    rules,
    prompt: stored,
    context: contexts.keep(host, context),
    size,
    warnings: [...costlyToolsWarning(size, rules), ...warnings].slice(0, 50),
    vars,
    instructions: agent.forRun && hash(setup.instructions),
  };
}

/** Without a schema, an agent has the vars of the run above it, or else the caller's as they are. */
async function varsOf(
  agent: CompiledAgent,
  { vars, inherited }: FreezeRequest,
  subject: string,
): Promise<FrozenVars | undefined> {
  if (agent.vars) return freezeVars(agent.vars, vars ?? {}, subject);
  if (inherited?.vars || vars === undefined || vars === null) return inherited?.vars;
  const problem = varsProblem(vars);
  if (problem) throw new UsageError(`${subject}: ${problem}.`);
  return { value: vars };
}

import type { Agents, CompiledAgent } from '../src/agent/compile-agent';
import type { Offered } from '../src/agent/compile-tool';
import * as options from '../src/agent/options';
import { checkUnknownKeys } from '../src/agent/slips';
import { freshSize, type Prompt } from '../src/core/conversation/context';
import { UsageError } from '../src/core/errors';
import type { Searchable } from '../src/core/run/display';
import { INPUT_KEYS } from '../src/core/run/input';
import { lowerLimits, MAX_PROMPT_BYTES } from '../src/core/run/limits';
import type { FreezeRequest, Frozen } from '../src/core/run/protocol';
import { sizeOf } from '../src/core/text';
import type { Host } from './host';
import { withInstructions } from './mcp/instructions';
import type { Sessions } from './mcp/sessions';
import { listTools } from './mcp/tools';
import type { Contexts } from './model/contexts';

interface Options {
  agents: Agents;
  contexts: Contexts;
  sessions: Sessions;
  searchable: Searchable;
}

/** Fixes what a run will need of its agent. Throws a `UsageError` or a `ToolFailure` for a run that cannot start. */
export async function freeze(
  { agents, contexts, sessions, searchable }: Options,
  input: FreezeRequest,
  host: Host,
): Promise<Frozen> {
  const subject = `Cannot run "${input.agent}"`;
  const agent = agents.get(input.agent);
  if (!agent) throw new UsageError(`${subject}: this worker serves only ${[...agents.keys()].join(', ')}.`);
  const given = {
    agent: input.agent,
    task: '',
    limits: input.limits,
    pool: input.pool,
    ...input.unknownKeys,
  };
  const ignored = checkUnknownKeys(given, INPUT_KEYS, subject);
  const limits = {
    ...lowerLimits(
      agent.rules.limits,
      options.parse(options.limits, input.agentLimits ?? {}, `${subject}, agentLimits`),
    ),
    ...options.parse(options.limits, input.limits ?? {}, `${subject}, limits`),
  };
  const pool = options.parse(options.name.optional(), input.pool, `${subject}, pool`);

  const { tools, instructions, warnings } = await toolsOf(agent, sessions, host);
  const definitions = [...tools.map(({ definition }) => definition), ...agent.serverTools];
  const prompt: Prompt = {
    system: withInstructions(agent.system, instructions),
    tools: definitions.length > 0 ? definitions : undefined,
    format: agent.output?.format,
  };
  if (sizeOf(prompt) > MAX_PROMPT_BYTES) {
    throw new UsageError(
      `${subject}: its instructions and tool schemas are over the limit of 1 MB. Shorten them, or allow fewer MCP tools.`,
    );
  }
  const context = { prompt, messages: [] };
  return {
    rules: { ...agent.rules, limits, pool, ...searchable, tools: tools.map(({ rules }) => rules) },
    prompt,
    context: contexts.keep(host, context),
    size: freshSize(context),
    warnings: [...ignored, ...warnings].slice(0, 50),
  };
}

/** In the order of their names, so that runs of one agent share a prompt cache. */
async function toolsOf(
  agent: CompiledAgent,
  sessions: Sessions,
  host: Host,
): Promise<{ tools: Offered[]; instructions: string[]; warnings: string[] }> {
  const listings = await Promise.all(
    [...agent.mcpServers.values()].map((server) => listTools(sessions, host, server, agent.rules.retries)),
  );
  const warnings = listings.flatMap((listing) => listing.warnings);
  const byName = new Map<string, Offered>();
  for (const tool of [
    ...agent.tools.values(),
    ...agent.subagents,
    ...listings.flatMap(({ tools }) => tools),
  ]) {
    if (byName.has(tool.rules.name)) warnings.push(`left out a second tool named "${tool.rules.name}"`);
    else byName.set(tool.rules.name, tool);
  }
  const instructions = listings.flatMap((listing) => listing.instructions ?? []);
  return { tools: [...byName.keys()].sort().map((name) => byName.get(name)!), instructions, warnings };
}

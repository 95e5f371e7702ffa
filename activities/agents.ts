import type { Prompt } from '../src/core/context';
import { UsageError } from '../src/core/errors';
import { DEFAULT_LIMITS } from '../src/core/limits';
import { retryTable } from '../src/core/retries';
import type { Rules } from '../src/core/state';
import type { Agent } from '../src/define';
import { routeTo } from '../src/model-price';
import { agentOptions, parse } from '../src/options';
import { compileTool, type Runnable } from './tools';

/** An agent that has been checked, with its defaults filled in. */
export interface CompiledAgent {
  name: string;
  system: Prompt['system'];
  rules: Omit<Rules, 'tools' | 'searchable'>;
  tools: Map<string, Runnable>;
}

export type Agents = Map<string, CompiledAgent>;

export function compileAgents(agents: Agent[]): Agents {
  const compiled: Agents = new Map();
  for (const agent of agents.map(compileAgent)) {
    if (compiled.has(agent.name)) throw new UsageError(`Two agents are named "${agent.name}": rename one.`);
    compiled.set(agent.name, agent);
  }
  return compiled;
}

function compileAgent(agent: Agent): CompiledAgent {
  const subject = typeof agent?.name === 'string' ? `Cannot run "${agent.name}"` : 'Cannot run the agent';
  const given = parse(agentOptions, agent, subject);
  const tools = Object.entries(given.tools).map(([name, tool]) =>
    compileTool(name, tool, given.retries, subject),
  );
  return {
    name: given.name,
    system: given.instructions?.trim() ? given.instructions.toWellFormed() : undefined,
    rules: {
      route: routeTo(given.model, given.prices, subject),
      effort: given.effort,
      limits: { ...DEFAULT_LIMITS, ...given.limits },
      retries: retryTable(given.retries),
      timeouts: {
        callMs: given.timeouts.call,
        idleMs: given.timeouts.idle,
        approvalMs: given.timeouts.approval,
      },
      context: given.context,
      loop: given.loop,
      wrapUp: given.wrapUp,
    },
    tools: new Map(tools.map((tool) => [tool.rules.name, tool])),
  };
}

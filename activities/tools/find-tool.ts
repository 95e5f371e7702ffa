import type Anthropic from '@anthropic-ai/sdk';
import type { Agents } from '../../src/agent/compile-agent';
import type { Callable } from '../../src/agent/compile-tool';
import type { Redact } from '../../src/agent/secrets';
import type { ContextRef } from '../../src/core/conversation/context';
import { messageOf } from '../../src/core/errors';
import type { ToolTarget } from '../../src/core/run/protocol';
import { cut } from '../../src/core/text';
import { invalidCall, type ToolError } from '../../src/core/tools/results';
import { currentRun, type Host } from '../host';
import type { Sessions } from '../mcp/sessions';
import { mcpTool } from '../mcp/tools';
import type { Contexts } from '../model/contexts';

export interface Toolbox {
  agents: Agents;
  contexts: Contexts;
  sessions: Sessions;
  redact: Redact;
}

export type Prepared = { tool: Callable; input: unknown } | { invalid: ToolError };

/** Finds a call's tool and parses its arguments. `onSession` hears which MCP session the call goes to. */
export async function prepare(
  toolbox: Toolbox,
  host: Host,
  target: ToolTarget & { context: ContextRef },
  onSession: (token: string) => void = () => {},
): Promise<Prepared> {
  const tool = await find(toolbox, host, target, onSession);
  if (!tool) return { invalid: invalidCall(`The tool ${target.call.name} is no longer available.`) };
  try {
    return { tool, input: await tool.parse(target.call.input) };
  } catch (error) {
    return { invalid: invalidCall(cut(toolbox.redact(`Invalid arguments: ${messageOf(error)}`), 2000)) };
  }
}

async function find(
  { agents, contexts, sessions }: Toolbox,
  host: Host,
  { agent, call, mcp, context }: ToolTarget & { context: ContextRef },
  onSession: (token: string) => void,
): Promise<Callable | undefined> {
  if (!mcp) return agents.get(agent)?.tools.get(call.name);
  const server = agents.get(agent)?.mcpServers.get(mcp.server);
  const { tools = [] } = (await contexts.load(host, context)).prompt;
  const definition = tools.find(
    (tool): tool is Anthropic.Tool => 'input_schema' in tool && tool.name === call.name,
  );
  return server && definition && mcpTool(sessions, currentRun(host), server, mcp, definition, onSession);
}

import type { Agents } from '../../src/agent/compile-agent';
import { NO_CODE, type Callable } from '../../src/agent/compile-tool';
import type { Redact } from '../../src/agent/secrets';
import { messageOf } from '../../src/core/errors';
import type { ToolTarget } from '../../src/core/run/protocol';
import { cut } from '../../src/core/text';
import { invalidCall, type ToolError } from '../../src/core/tools/results';
import type { ContextRef } from '../../src/core/transcript/context';
import { SEARCH_TOOL } from '../../src/core/transcript/tool-references';
import type { SchemaTool } from '../../src/core/transcript/types';
import { runKey, type Host } from '../host';
import type { Sessions } from '../mcp/sessions';
import { mcpTool, type OnSession } from '../mcp/tools';
import type { Contexts } from '../model/contexts';
import { SetupFailed } from '../refusals';
import { searchTool } from '../search/tool';
import type { Setup, Setups } from '../setups';
import type { Workspaces } from '../workspace/workspaces';
import type { Copies } from './copies';
import type { ForkRecords } from './fork-records';
import { fromThrown } from './results';

export interface Toolbox {
  agents: Agents;
  contexts: Contexts;
  copies: Copies;
  records: ForkRecords;
  sessions: Sessions;
  setups: Setups;
  workspaces: Workspaces;
  redact: Redact;
}

export interface Ready {
  setup: Setup;
  tool: Callable;
  input: unknown;
}

type Target = ToolTarget & { context: ContextRef };

/** The workflow runs a subagent, so here there is only its call to show to the hooks. */
const SUBAGENT: Callable = { parse: (input) => input, needsApproval: () => false, run: NO_CODE };

/** Finds a call's tool and parses its arguments. `onSession` hears which MCP session the call goes to. */
export async function prepare(
  toolbox: Toolbox,
  host: Host,
  target: Target,
  onSession: OnSession = () => {},
): Promise<Ready | { invalid: ToolError }> {
  const agent = toolbox.agents.get(target.agent);
  let setup;
  try {
    setup = agent && (await toolbox.setups.of(agent, host, target.scope));
  } catch (error) {
    const cause = error instanceof SetupFailed ? error.cause : error;
    const result = fromThrown(cause, { textBytes: 2000, redact: toolbox.redact }, host.clock.now());
    return {
      invalid: { ...result, text: `The tool could not be set up: ${result.text}`, outcome: 'harmless' },
    };
  }
  const tool = setup && (await find(toolbox, host, setup, target, onSession));
  if (!setup || !tool)
    return { invalid: invalidCall(`The tool ${target.call.name} is no longer available.`) };
  try {
    return { setup, tool, input: await tool.parse(target.call.input) };
  } catch (error) {
    return { invalid: invalidCall(cut(setup.redact(`Invalid arguments: ${messageOf(error)}`), 2000)) };
  }
}

async function find(
  { contexts, sessions }: Toolbox,
  host: Host,
  setup: Setup,
  { call, mcp, context }: Target,
  onSession: OnSession,
): Promise<Callable | undefined> {
  if (!mcp) {
    const isSubagent = setup.agent.subagents.some(({ rules }) => rules.name === call.name);
    const own = setup.callable(call.name) ?? (isSubagent ? SUBAGENT : undefined);
    if (own || call.name !== SEARCH_TOOL) return own;
    return searchTool((await contexts.load(host, context)).prompt, setup.redact);
  }
  const server = setup.mcpServers.get(mcp.server);
  const { tools = [] } = (await contexts.load(host, context)).prompt;
  const definition = tools.find(
    (tool): tool is SchemaTool => 'input_schema' in tool && tool.name === call.name,
  );
  return server && definition && mcpTool(sessions, runKey(host), server, mcp, definition, onSession);
}

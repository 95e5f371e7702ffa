// What an agent is for one run: its own parts, with those that `forRun` has made.
import { z } from 'zod';
import { sizeOf } from '../core/text';
import { refuseBuiltIn } from './claude-only';
import { refuseSearchName, type CompiledAgent } from './compile-agent';
import { compileServer, type McpServer } from './compile-mcp-server';
import { compileTool, type OwnTool } from './compile-tool';
import { agentOptions, parse } from './options';
import { refuseReadResult } from './read-result';
import { refuseSkillName } from './skills/tool';
import { refuseWorkspaceNames, type WorkspaceSettings } from './workspace';

export interface RunParts {
  instructions: string;
  tools: Map<string, OwnTool>;
  mcpServers: Map<string, McpServer>;
  workspace?: WorkspaceSettings | false;
}

/** A conversation carries them in its state. */
const MAX_INSTRUCTION_BYTES = 128 * 1024;

const { tools, mcpServers, workspace } = agentOptions.shape;
const instructions = z
  .string('must be text')
  .refine((text) => sizeOf(text) <= MAX_INSTRUCTION_BYTES, 'must be 128 KB at most')
  .default('');
const runParts = z.strictObject(
  { instructions, tools, mcpServers, workspace },
  { error: ({ code }) => (code === 'invalid_type' ? 'must give an object, or nothing' : undefined) },
);

/** A server whose settings are as they were `before` stays the same server, and so keeps its session. */
export function compileRun(agent: CompiledAgent, made: unknown, before?: RunParts): RunParts {
  const subject = `Cannot run "${agent.name}", forRun`;
  const given = parse(runParts, made ?? {}, subject);
  if (agent.toolSearch) refuseSearchName(Object.keys(given.tools), subject);
  if (agent.rules.context.pageResults) refuseReadResult(Object.keys(given.tools), subject);
  if (agent.skills.length > 0) refuseSkillName(Object.keys(given.tools), subject);
  if (given.workspace ?? agent.workspace)
    refuseWorkspaceNames([...agent.tools.keys(), ...Object.keys(given.tools)], subject);
  const servers = Object.entries(given.mcpServers).map(([name, options]) => {
    const [server, earlier] = [compileServer(name, options, subject), before?.mcpServers.get(name)];
    return earlier && isSame(earlier, server) ? earlier : server;
  });
  const tools = Object.entries(given.tools).map(([name, tool]) =>
    compileTool(name, tool, agent.toolDefaults, subject),
  );
  refuseBuiltIn(tools, agent.models, subject);
  return {
    instructions: given.instructions.trim() ? given.instructions.toWellFormed() : '',
    tools: new Map(tools.map((tool) => [tool.rules.name, tool])),
    mcpServers: new Map(servers.filter(({ disabled }) => !disabled).map((server) => [server.name, server])),
    workspace: given.workspace,
  };
}

const settingsOf = (server: McpServer) => JSON.stringify({ ...server, authProvider: undefined });

const isSame = (one: McpServer, other: McpServer) =>
  one.authProvider === other.authProvider && settingsOf(one) === settingsOf(other);

// Loads the user's own modules, in TypeScript or JavaScript, as ESM or CommonJS.
import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { createPathsMatcher, getTsconfig } from 'get-tsconfig';
import { createJiti } from 'jiti';
import type { ModelClient } from '../../activities/providers/anthropic/client';
import type { Agent } from '../../src/agent/define';
import { messageOf, UsageError } from '../../src/core/errors';
import { oneLine } from '../../src/core/text';
import { colors, reserveStdout, tell } from '../output/terminal';
import type { AgentFlags } from './flags';

export interface AgentFile {
  agents: Agent[];
  anthropic?: ModelClient;
}

/** A promise that one tool forgot must not end the process, and with it every other run's call in flight. */
function survive(error: unknown): void {
  // Its message could hold a secret that only the activities know to redact.
  const place =
    error instanceof Error ? (error.stack?.split('\n').find((line) => /^\s+at /.test(line)) ?? '') : '';
  tell(`A promise was rejected and nothing handled it. ${place.trim()}`, colors.yellow);
}

/** The tsconfig.json whose `paths` apply: the nearest to the file or else, as under tsx, to the working folder. */
function pathsFor(file: string): { tsconfig?: string; unreadable?: string } {
  let unreadable;
  for (const folder of [dirname(resolve(file)), process.cwd()]) {
    try {
      const found = getTsconfig(folder);
      if (found && createPathsMatcher(found)) return { tsconfig: found.path, unreadable };
    } catch (error) {
      // It may extend a package that production does not install. Only a file that needs it should fail.
      unreadable ??= messageOf(error);
    }
  }
  return { unreadable };
}

export async function loadModule(file: string, what: string): Promise<Record<string, unknown>> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`There is no ${what} at ${resolve(file)}: check the path.`);
  reserveStdout();
  if (process.listenerCount('unhandledRejection') === 0) process.on('unhandledRejection', survive);
  const { tsconfig, unreadable } = pathsFor(file);
  try {
    const jiti = createJiti(__filename, {
      interopDefault: false,
      tsconfigPaths: tsconfig ?? false,
      nativeModules: ['loopfuse', 'zod', '@anthropic-ai/sdk'],
    });
    const module = await jiti.import<Record<string, unknown> | undefined>(resolve(file));
    // CommonJS gives its export as the module itself, or one level down when it was compiled from ESM.
    const inner = module?.default as Record<string, unknown> | undefined;
    return inner?.default ? inner : inner ? module! : { default: module };
  } catch (error) {
    const problem = oneLine(messageOf(error).split('Require stack:')[0]!, 400);
    const note = unreadable ? ` (Its tsconfig.json could not be read: ${oneLine(unreadable, 200)})` : '';
    throw new UsageError(`Cannot load ${file}: ${problem}${note}`, { cause: error });
  }
}

async function loadAgents(file: string): Promise<AgentFile> {
  const module = await loadModule(file, 'agent file');
  const agents = [module.default].flat();
  if (
    agents.length === 0 ||
    !agents.every((agent) => typeof agent === 'object' && agent && ('name' in agent || 'model' in agent))
  ) {
    throw new UsageError(`${file} exports no agent: end it with export default defineAgent({ ... }).`);
  }
  return { agents: agents as Agent[], anthropic: module.anthropic as ModelClient | undefined };
}

export function pickAgent({ agents }: AgentFile, name: string | undefined): Agent {
  const agent = agents.find((candidate) => name === undefined || candidate.name === name);
  if (agent) return agent;
  throw new UsageError(
    `There is no agent "${name}" in that file: it has ${agents.map((other) => other.name).join(', ')}.`,
  );
}

async function requireSandbox(): Promise<void> {
  const problem = await (await import('../../activities/workspace/sandbox/index.js')).sandboxProblem();
  if (problem)
    throw new UsageError(
      `Cannot use --allow-shell. ${problem} Or add --no-sandbox, and a command can do anything that you can.`,
    );
}

/** The agents of `--agent`, or else the built-in assistant. */
export async function agentsFor(flags: AgentFlags): Promise<AgentFile> {
  if (flags.allowShell && flags.sandbox !== false) await requireSandbox();
  const file =
    flags.agent === undefined
      ? { agents: [(await import('../assistant/assistant.js')).assistant(flags)] }
      : await loadAgents(flags.agent);
  // These change the agents in place, because one of them may also be another's subagent.
  if (flags.outage !== undefined)
    for (const agent of file.agents) agent.timeouts = { ...agent.timeouts, outage: flags.outage };
  if (flags.toolSearch) for (const agent of file.agents) agent.toolSearch = true;
  if (flags.mcpConfig === undefined) return file;
  const servers = (await import('../assistant/mcp-config.js')).readMcpConfig(flags.mcpConfig);
  for (const agent of file.agents) agent.mcpServers = { ...servers, ...agent.mcpServers };
  return file;
}

import { z } from 'zod';
import type { AroundTool } from '../../activities/tools/run-tool';
import type { Agents, CompiledAgent } from '../agent/compile-agent';
import { compileTool } from '../agent/compile-tool';
import type { ToolContext } from '../agent/define';
import { UsageError } from '../core/errors';
import type { Frozen, Refused } from '../core/run/protocol';

// A test may name the input's type or leave it out.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type StandIn = (input: any, context: ToolContext) => unknown;

export interface TestCall {
  name: string;
  /** As the tool's schema parsed it. */
  input: unknown;
  /** What the tool returned, at its last attempt. */
  result: unknown;
  /** What it threw instead. */
  error?: unknown;
}

/** Puts a test's stand-ins in the place of tools, and keeps a list of the calls that ran. */
export class StandIns {
  private readonly standIns: Map<string, StandIn>;
  private readonly ran = new Map<string, TestCall>();

  /** A misspelt name would let the real tool run, so it is refused. */
  constructor(
    given: Record<string, StandIn>,
    private readonly agents: Agents,
  ) {
    this.standIns = new Map(Object.entries(given));
    const all = [...agents.values()];
    const known = all.flatMap(({ tools, subagents }) => [
      ...tools.keys(),
      ...subagents.map(({ rules }) => rules.name),
    ]);
    this.refuseUnknown(known, (name) => !all.some((agent) => isOfServer(agent, name)));
    for (const agent of all) this.replaceSubagents(agent);
  }

  get calls(): TestCall[] {
    return [...this.ran.values()];
  }

  /** A server's tools are known only once it has listed them. */
  checkOffered(agent: string, frozen: Frozen | Refused): void {
    if ('ending' in frozen) return;
    const offered = frozen.rules.tools.map(({ name }) => name);
    this.refuseUnknown(offered, (name) => isOfServer(this.agents.get(agent)!, name));
  }

  readonly around: AroundTool = async ({ run, id, name, input }, context, proceed) => {
    const call: TestCall = { name, input, result: undefined };
    this.ran.set(`${run} ${id}`, call);
    const standIn = this.standIns.get(name);
    try {
      return (call.result = await (standIn ? standIn(input, context) : proceed()));
    } catch (error) {
      call.error = error;
      throw error;
    }
  };

  private refuseUnknown(known: string[], mustBeKnown: (name: string) => boolean): void {
    const unknown = [...this.standIns.keys()].find((name) => !known.includes(name) && mustBeKnown(name));
    if (unknown === undefined) return;
    const choices = [...new Set(known)].join(', ') || 'none';
    throw new UsageError(
      `Cannot test the agent: it has no tool "${unknown}" to stand in for. Its tools are: ${choices}.`,
    );
  }

  /** A subagent that has a stand-in becomes a plain tool with the same definition. */
  private replaceSubagents(agent: CompiledAgent): void {
    for (const { definition } of agent.subagents) {
      const run = this.standIns.get(definition.name);
      if (!run) continue;
      const tool = compileTool(
        definition.name,
        { description: '', input: z.object({ task: z.string() }), run },
        {},
        '',
      );
      agent.tools.set(definition.name, { ...tool, definition });
    }
    agent.subagents = agent.subagents.filter(({ definition }) => !this.standIns.has(definition.name));
  }
}

const isOfServer = ({ mcpServers }: CompiledAgent, name: string) =>
  [...mcpServers.keys()].some((server) => name.startsWith(`${server.replace(/[^\w-]/g, '_')}__`));

import { z } from 'zod';
import { Settled } from '../../activities/tools/results';
import type { AroundTool } from '../../activities/tools/run-tool';
import type { Agents, CompiledAgent } from '../agent/compile-agent';
import { compileTool } from '../agent/compile-tool';
import type { ToolContext } from '../agent/define';
import { choicesFor } from '../agent/options';
import { WORKSPACE_TOOLS } from '../agent/workspace';
import { messageOf, UsageError } from '../core/errors';
import type { Decision } from '../core/people/decisions';
import type { Frozen, Refused } from '../core/run/protocol';
import type { PendingCall } from '../core/run/report';
import { SEARCH_TOOL } from '../core/transcript/tool-references';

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
    this.refuseUnknown(toolNames(agents), (name) => !mayHaveTool(agents, name));
    for (const agent of agents.values()) this.replaceSubagents(agent);
  }

  get calls(): TestCall[] {
    return [...this.ran.values()];
  }

  /** The tools of a server, and those from `forRun`, are known only once the run has begun. */
  checkOffered(agent: string, frozen: Frozen | Refused): void {
    if ('ending' in frozen) return;
    const offered = frozen.rules.tools.map(({ name }) => name);
    const own = this.agents.get(agent)!;
    const others = [...this.agents.values()].filter((other) => other !== own);
    const mayBeOthers = (name: string) =>
      others.some((other) => other.tools.has(name) || other.name === name || isMadeLater(other, name));
    this.refuseUnknown(
      offered,
      (name) => isOfServer(own, name) || (isMadeLater(own, name) && !mayBeOthers(name)),
    );
  }

  /** The answer to a call of an external tool, if that has a stand-in. */
  async answer(
    { tool: name, input }: PendingCall,
    given: Pick<ToolContext, 'runId' | 'callId' | 'vars' | 'signal'>,
  ): Promise<Decision | undefined> {
    if (!this.standIns.has(name)) return undefined;
    const context = { ...given, idempotencyKey: given.callId, progress: () => undefined };
    const call = { run: given.runId, id: given.callId, name, input };
    try {
      return { result: (await this.around(call, context, () => undefined)) ?? '' };
    } catch (error) {
      return { result: messageOf(error), isError: true };
    }
  }

  readonly around = async (
    { run, id, name, input }: Pick<Parameters<AroundTool>[0], 'run' | 'id' | 'name' | 'input'>,
    context: ToolContext,
    proceed: () => unknown,
  ): Promise<unknown> => {
    const call: TestCall = { name, input, result: undefined };
    this.ran.set(`${run} ${id}`, call);
    const standIn = this.standIns.get(name);
    try {
      const result = await (standIn ? standIn(input, context) : proceed());
      if (!(result instanceof Settled)) call.result = result;
      else if (!result.error) call.result = result.value;
      else if (result.error.outcome === 'refused') this.ran.delete(`${run} ${id}`);
      else call.error = new Error(result.error.text);
      return result;
    } catch (error) {
      call.error = error;
      throw error;
    }
  };

  private refuseUnknown(known: string[], mustBeKnown: (name: string) => boolean): void {
    const unknown = [...this.standIns.keys()].find((name) => !known.includes(name) && mustBeKnown(name));
    if (unknown === undefined) return;
    const choices = choicesFor(unknown, [...new Set(known)]);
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

const toolNames = (agents: Agents) =>
  [...agents.values()].flatMap(({ tools, subagents, toolSearch, workspace }) => [
    ...(workspace ? WORKSPACE_TOOLS : []),
    ...(toolSearch ? [SEARCH_TOOL] : []),
    ...tools.keys(),
    ...subagents.map(({ rules }) => rules.name),
  ]);

export const mayHaveTool = (agents: Agents, name: string): boolean =>
  toolNames(agents).includes(name) || [...agents.values()].some((agent) => isMadeLater(agent, name));

const isMadeLater = (agent: CompiledAgent, name: string) =>
  agent.forRun !== undefined || isOfServer(agent, name);

const isOfServer = ({ mcpServers }: CompiledAgent, name: string) =>
  [...mcpServers.keys()].some((server) => name.startsWith(`${server.replace(/[^\w-]/g, '_')}__`));

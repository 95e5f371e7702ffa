import type { z } from 'zod';
import { onceToolsOf } from '../core/deploys/once-tools';
import { UsageError } from '../core/errors';
import type { Choice } from '../core/finishing/shapes';
import { latestVersion } from '../core/rulebook';
import { inThisFormat } from '../core/run/format';
import { DEFAULT_LIMITS, type ModelRoute, type Rules } from '../core/run/rules';
import { retryTable } from '../core/tools/retries';
import type { Prompt } from '../core/transcript/context';
import { SEARCH_TOOL } from '../core/transcript/tool-references';
import type { BuiltInTool } from '../core/transcript/types';
import { needsClaude, refuseBuiltIn } from './claude-only';
import { compileServer, type McpServer } from './compile-mcp-server';
import { compileTool, type Offered, type OwnTool, type ToolDefaults } from './compile-tool';
import type { Agent } from './define';
import { isNamed, resolveEntries, resolveNamed, type ResolvedEntry } from './escalate';
import type { Hooks } from './hooks';
import { cachedForAnHour } from './model-price';
import { compactionPoint, resolveModel, type ResolvedModel } from './models';
import { agentOptions, parse, type AgentOptions } from './options';
import { capabilitiesOf } from './provider';
import { readResult, refuseReadResult } from './read-result';
import { checkComplexity, outputSchema } from './schemas';
import { mountsOf } from './skills/mounts';
import { readSkills, type Skill } from './skills/read';
import { refuseSkillName, skillTool } from './skills/tool';
import { refuseWorkspaceNames, type WorkspaceSettings } from './workspace';

/** An agent that has been checked, with its defaults filled in. */
export interface CompiledAgent {
  name: string;
  description?: string;
  system?: string;
  vars?: z.ZodType;
  forRun?: (run: { vars: unknown; runId: string }) => unknown;
  hooks: Hooks;
  toolDefaults: ToolDefaults;
  /** Every model that a run of it may call. */
  models: ResolvedModel[];
  rules: Omit<Rules, 'tools' | 'searchable'>;
  /** The same on another model. Throws a `UsageError` for one that cannot serve the agent. */
  rulesFor(choice: Choice): { model: ResolvedModel; rules: CompiledAgent['rules'] };
  done?: AgentOptions['done'];
  tools: Map<string, OwnTool>;
  subagents: Offered[];
  mcpServers: Map<string, McpServer>;
  /** With `false`, it does not work on a parent's files either. */
  workspace?: WorkspaceSettings | false;
  toolSearch?: boolean;
  skills: Skill[];
  /** What a workspace's commands see of them. */
  skillMounts: Record<string, string>;
  serverTools: BuiltInTool[];
  output?: { schema: z.ZodType; format: Prompt['format'] };
}

export type Agents = Map<string, CompiledAgent>;

const MAX_DEPTH = 3;
const MAX_STRICT_TOOLS = 20;
/** For a model whose own cap is not known. Many refuse a request that asks for more than this. */
const MODEST_OUTPUT_TOKENS = 32_000;

/** Such a stream has no pings, so a model that thinks looks like a dead connection. */
const AI_SDK_IDLE_MS = 900_000;

const DONE_MS = { function: 60_000, command: 600_000 };

/** The agents and all of their subagents, by name. */
export function compileAgents(agents: Agent[], client?: object): Agents {
  const compiled: Agents = new Map();
  const sources = new Map<string, Agent>();
  const add = (agent: Agent, depth: number): CompiledAgent => {
    const result = compileAgent(agent, client, (child) => {
      if (depth < MAX_DEPTH) return add(child, depth + 1);
      throw new UsageError(
        `Cannot run "${agent.name}": subagents may go ${MAX_DEPTH} levels deep at most, and an agent cannot be its own subagent.`,
      );
    });
    if ((sources.get(result.name) ?? agent) !== agent)
      throw new UsageError(`Two agents are named "${result.name}": rename one.`);
    sources.set(result.name, agent);
    compiled.set(result.name, result);
    return result;
  };
  for (const agent of agents) add(agent, 0);
  return compiled;
}

function compileAgent(
  agent: Agent,
  client: object | undefined,
  compileChild: (child: Agent) => CompiledAgent,
): CompiledAgent {
  const subject = typeof agent?.name === 'string' ? `Cannot run "${agent.name}"` : 'Cannot run the agent';
  const given = parse(agentOptions, agent, subject);
  // A command's output is often long, and running it again to see the rest may be slow.
  if (given.workspace && agent.context?.pageResults === undefined) given.context.pageResults = true;
  const toolDefaults = { retries: given.retries, answerMs: given.timeouts.approval };
  const hooks = Object.entries(given.hooks).flatMap(([name, hook]) => (hook ? [[name, true] as const] : []));
  const tools = Object.entries(given.tools).map(([name, tool]) =>
    compileTool(name, tool, toolDefaults, subject),
  );
  const children = given.subagents.map((child) => compileChild(child as Agent));
  const servers = Object.entries(given.mcpServers).map(([name, server]) =>
    compileServer(name, server, subject),
  );
  const { output, providerOptions, softLimit } = given;
  const place = { client, providerOptions, softLimit };
  const main = resolveModel(given, { ...place, source: `${given.name}.model`, subject });
  const fallback =
    given.fallbackModel &&
    resolveModel(given.fallbackModel, {
      ...place,
      source: `${given.name}.fallbackModel`,
      subject: `${subject}, fallbackModel`,
    });
  const entries = resolveEntries(given, { ...place, subject });
  const models = [main, ...entries, ...(fallback ? [fallback] : [])];
  const claudes = models.flatMap(({ sdk, route }) => (sdk ? [] : route.model));
  const cached = (route: ModelRoute) => (given.context.cache && !route.via ? cachedForAnHour(route) : route);
  const idleMs = ({ sdk, route }: ResolvedModel) =>
    sdk ? AI_SDK_IDLE_MS : capabilitiesOf(client, route.model).idleMs;

  if (given.serverTools.length > 0) needsClaude('serverTools', models, subject);
  if (given.context.cache && claudes.length === 0) needsClaude('cache', models, subject);
  refuseBuiltIn(tools, models, subject);
  if (providerOptions && claudes.length === models.length)
    throw new UsageError(`${subject}: providerOptions is for models of the AI SDK, and it has none.`);

  const names = [
    ...Object.keys(given.tools),
    ...children.map(({ name }) => name),
    ...given.serverTools.map(({ name }) => name),
  ];
  const twice = names.find((name, at) => names.indexOf(name) < at);
  if (twice)
    throw new UsageError(`${subject}: two of its tools or subagents are named "${twice}". Rename one.`);
  if (given.workspace) refuseWorkspaceNames(names, subject);
  if (given.toolSearch) refuseSearchName(names, subject);
  const skills = readSkills(given.skills, subject);
  if (skills.length > 0) {
    refuseSkillName(names, subject);
    tools.push(skillTool(skills, toolDefaults));
  }
  if (given.context.pageResults) {
    refuseReadResult(names, subject);
    tools.push(readResult(toolDefaults));
  }
  if (claudes.length > 0 && tools.filter(({ definition }) => definition.strict).length > MAX_STRICT_TOOLS) {
    throw new UsageError(
      `${subject}: the API allows ${MAX_STRICT_TOOLS} strict tools. Keep strict for those that need it.`,
    );
  }
  const format = output && outputSchema(output, `${subject}: output`);
  checkComplexity(claudes, tools, format, subject);
  if (!given.softLimit && (given.serverTools.length > 0 || children.some(({ rules }) => rules.soft))) {
    const why =
      given.serverTools.length > 0
        ? 'what server tools cost cannot be known beforehand'
        : 'a subagent has softLimit';
    throw new UsageError(
      `${subject}: ${why}, so a call could pass the limit. To accept that, set softLimit: true.`,
    );
  }

  const first = { ...main, effort: given.effort };
  function chosen(choice: Choice): ResolvedEntry {
    // A deploy may have shortened the list.
    if ('entry' in choice) return entries[choice.entry] ?? entries.at(-1) ?? first;
    const own = [...entries, first, ...models].find(({ route }) => isNamed(route, choice.model));
    if (own) return own;
    const named = resolveNamed(choice.model, subject, client);
    if (given.serverTools.length > 0) needsClaude('serverTools', [named], subject);
    refuseBuiltIn(tools, [named], subject);
    return named;
  }
  const rulesOn = (model: ResolvedEntry) =>
    inThisFormat<CompiledAgent['rules']>({
      version: latestVersion(),
      route: cached(model.route),
      fallback: fallback && cached(fallback.route),
      effort: model.effort,
      escalate:
        entries.length > 0
          ? entries.map(({ route, effort }) => ({ route: cached(route), effort }))
          : undefined,
      limits: {
        ...DEFAULT_LIMITS,
        ...(models.some(({ route }) => !route.outputTokens) && { outputTokens: MODEST_OUTPUT_TOKENS }),
        ...given.limits,
      },
      soft: given.softLimit,
      retries: retryTable(capabilitiesOf(client).refreshesTokens ? { auth: 1 } : {}, given.retries),
      timeouts: {
        callMs: given.timeouts.call,
        idleMs: given.timeouts.idle ?? idleMs(model),
        fallbackIdleMs:
          fallback && !given.timeouts.idle && idleMs(fallback) !== idleMs(model)
            ? idleMs(fallback)
            : undefined,
        approvalMs: given.timeouts.approval,
        doneMs: given.done
          ? (given.timeouts.done ?? DONE_MS[typeof given.done === 'string' ? 'command' : 'function'])
          : undefined,
        conversationMs: given.timeouts.conversation,
        outageMs: given.timeouts.outage,
        expectsOutage: given.timeouts.outage ? true : undefined,
        heartbeatMs: given.timeouts.heartbeat,
      },
      context: {
        ...given.context,
        compactAtTokens: given.context.compactAtTokens ?? compactionPoint([model, ...models]),
      },
      loop: given.loop,
      wrapUp: given.wrapUp,
      typed: output !== undefined,
      forRun: given.forRun && true,
      hooks: hooks.length > 0 ? Object.fromEntries(hooks) : undefined,
    });

  return {
    name: given.name,
    description: given.description,
    system: given.instructions?.trim() ? given.instructions.toWellFormed() : undefined,
    vars: given.vars,
    forRun: given.forRun,
    hooks: given.hooks as Hooks,
    toolDefaults,
    models,
    rules: rulesOn(first),
    rulesFor(choice) {
      const model = chosen(choice);
      return { model, rules: { ...rulesOn(model), choice } };
    },
    done: given.done,
    tools: new Map(tools.map((tool) => [tool.rules.name, tool])),
    subagents: children.map(asTool),
    mcpServers: new Map(servers.filter(({ disabled }) => !disabled).map((server) => [server.name, server])),
    workspace: given.workspace,
    toolSearch: given.toolSearch,
    skills,
    skillMounts: Object.fromEntries(skills.flatMap((skill) => mountsOf(skill))),
    serverTools: given.serverTools,
    output: output && format && { schema: output, format: { type: 'json_schema', schema: format } },
  };
}

export function refuseSearchName(names: string[], subject: string): void {
  if (names.includes(SEARCH_TOOL))
    throw new UsageError(`${subject}: toolSearch adds a tool named "${SEARCH_TOOL}". Rename yours.`);
}

function asTool({
  name,
  description,
  rules: { limits },
  tools,
  subagents,
  mcpServers,
  forRun,
  workspace,
}: CompiledAgent): Offered {
  const below = [...tools.values(), ...subagents].map(({ rules }) => rules);
  const effects = [
    ...below.map(({ effect }) => effect),
    ...[...mcpServers.values()].flatMap(({ effect }) =>
      typeof effect === 'object' ? Object.values(effect) : effect,
    ),
  ];
  // What `forRun` will give is not known yet.
  const runsAlone =
    forRun !== undefined || effects.includes('once') || below.some((rules) => rules.runsAlone);
  const leavesEffects =
    runsAlone ||
    mcpServers.size > 0 ||
    effects.includes('idempotent') ||
    below.some((rules) => rules.leavesEffects);
  const task = {
    type: 'string',
    description: 'The whole task. The agent sees nothing else of this conversation.',
  };
  return {
    definition: {
      name,
      description: description?.toWellFormed() ?? `Hand a task to the agent "${name}" and get its answer.`,
      input_schema: { type: 'object', properties: { task }, required: ['task'] },
    },
    rules: {
      name,
      effect: 'write',
      timeoutMs: limits.timeMs,
      retries: {},
      subagent: limits,
      leavesEffects,
      runsAlone,
      keepsApart: workspace !== undefined || undefined,
      onceBelow: onceToolsOf(below),
    },
  };
}

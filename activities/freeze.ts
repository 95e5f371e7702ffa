import { isDeepStrictEqual } from 'node:util';
import stringify from 'safe-stable-stringify';
import { needsClaude } from '../src/agent/claude-only';
import type { Agents, CompiledAgent } from '../src/agent/compile-agent';
import type { Offered } from '../src/agent/compile-tool';
import { checkLabels } from '../src/agent/labels';
import { inBatches } from '../src/agent/model-price';
import * as options from '../src/agent/options';
import { checkOptions } from '../src/agent/slips';
import { freezeVars } from '../src/agent/vars';
import { worstCase } from '../src/core/budget/cost';
import { formatNano } from '../src/core/budget/money';
import { agentsPart } from '../src/core/deploys/transitions';
import { UsageError } from '../src/core/errors';
import { DEFER_TOOLS } from '../src/core/guard/diagnosis';
import { hash } from '../src/core/ids';
import type { Searchable } from '../src/core/run/display';
import { INPUT_KEYS } from '../src/core/run/input';
import { lowerLimits, MAX_PROMPT_BYTES } from '../src/core/run/limits';
import type { FreezeRequest, Frozen, Held, StoredPrompt } from '../src/core/run/protocol';
import type { Edition, ModelRoute, Rules, ToolRules } from '../src/core/run/rules';
import { sessionKey } from '../src/core/run/state';
import { varsProblem, type FrozenVars } from '../src/core/run/vars';
import { sizeOf } from '../src/core/text';
import { freshSize, withoutDeferred, type ContextSize, type Prompt } from '../src/core/transcript/context';
import { DEFAULT_BOUNDS } from '../src/core/transcript/messages';
import { isDeferred } from '../src/core/transcript/tool-references';
import { packPrompt } from '../src/history/transcript/transcript';
import type { Host } from './host';
import type { Sessions } from './mcp/sessions';
import { listTools, withInstructions } from './mcp/tools';
import type { Contexts } from './model/contexts';
import type { Providers } from './providers';
import { deferredIfMarked, moreToFind, overviewOf, searchOffer } from './search/offer';
import type { Setup, Setups } from './setups';
import { firstFiles } from './workspace/begin';
import type { RepositoryNotes } from './workspace/instructions';
import type { Workspaces } from './workspace/workspaces';

export interface FreezeOptions {
  agents: Agents;
  contexts: Contexts;
  sessions: Sessions;
  setups: Setups;
  providers: Providers;
  workspaces: Workspaces;
  searchable: Searchable;
}

/** Fixes what a run will need of its agent. Throws a `UsageError` or a `ToolFailure` for a run that cannot start. */
export async function freeze(given: FreezeOptions, input: FreezeRequest, host: Host): Promise<Frozen> {
  const { agents, contexts, setups, searchable } = given;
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
  checkLabels(input.labels, subject);

  const vars = await varsOf(agent, input, subject);
  const setup = await setups.of(agent, host, { ...input.inherited, vars });
  const { files, warnings: ofFiles } = await firstFiles(given.workspaces, setup, host, input.hasFiles);
  const { base } = files ?? input;
  const { prompt, stored, edition, warnings, ...offer } = await offerOf(given, setup, host, {
    ...input,
    base,
  });
  const context = { prompt, messages: [] };
  const size = freshSize(context);
  const rules = { ...offer.rules, limits, pool, ...searchable };
  return {
    rules,
    prompt: stored,
    context: contexts.keep(host, context),
    size,
    warnings: [...costlyToolsWarning(size, rules), ...ofFiles, ...warnings].slice(0, 50),
    vars,
    instructions: agent.forRun && hash(setup.instructions),
    edition,
    files,
  };
}

/** An agent as this worker has it now, for one run. */
export interface Offer {
  rules: Omit<Rules, 'searchable'>;
  prompt: Prompt;
  stored: StoredPrompt;
  edition: Edition;
  warnings: string[];
}

/** Lists the tools of its MCP servers, and throws as `freeze` does. */
export async function offerOf(
  { sessions, providers, workspaces }: Pick<FreezeOptions, 'sessions' | 'providers' | 'workspaces'>,
  setup: Setup,
  host: Host,
  run: Partial<Pick<Held, 'batch' | 'sessions' | 'wanted' | 'base'>>,
): Promise<Offer> {
  const { agent } = setup;
  const subject = `Cannot run "${agent.name}"`;
  const chosen = run.wanted && agent.rulesFor(run.wanted);
  if (run.batch) needsClaude('batch', agent.models, subject);
  if (chosen) providers.add(chosen.model);
  if (typeof agent.done === 'string' && !setup.workspace)
    throw new UsageError(
      `${subject}: done is a command, so it needs a workspace. Give it one, or a function.`,
    );
  const own = chosen?.rules ?? agent.rules;
  const listings = await Promise.all(
    [...setup.mcpServers.values()].map(async (server) => ({
      ...(await listTools(
        sessions,
        host,
        server,
        agent.rules.retries,
        run.sessions?.[sessionKey(server.name)],
      )),
      isOwn: agent.mcpServers.get(server.name) !== server,
    })),
  );
  const notes = setup.workspace && run.base && (await workspaces.notes(host, run.base));
  const { prompt, tools, warnings } = promptOf(setup, listings, notes);
  const stored = packPrompt(prompt);
  const problem = promptProblem(prompt, stored);
  if (problem) throw new UsageError(`${subject}: ${problem}`);
  const rules = {
    ...withBounds(run.batch ? inBatches(own, run.batch) : own, providers),
    tools,
  };
  return { rules, prompt, stored, edition: editionOf(setup, listings), warnings: warnings.slice(0, 50) };
}

type Listing = Awaited<ReturnType<typeof listTools>> & { isOwn: boolean };

/** What `forRun` adds to the instructions is left out: a change of that is said in a message, which keeps the cache. */
function editionOf({ agent, tools }: Setup, listings: Listing[]): Edition {
  const inOrder = (offered: Offered[]) =>
    offered.map(({ definition, rules, defer }) => stringify([definition, rules, defer])).sort();
  const { rules, system, subagents, serverTools, toolSearch, output } = agent;
  const own = [agentsPart({ ...rules, tools: [] }), system, serverTools, toolSearch, output?.format];
  return {
    own: hash(stringify([own, inOrder([...tools.values(), ...subagents])])),
    listed: hash(stringify(listings.map(({ tools, instructions }) => [inOrder(tools), instructions]))),
  };
}

/** A route is stored with every attempt, so it carries its bounds only where they are not the default. */
function withBounds(rules: CompiledAgent['rules'], providers: Providers): CompiledAgent['rules'] {
  const bounded = (route: ModelRoute) => {
    const provider = providers.for(route);
    const bounds = { ...provider.bounds, ...provider.capabilities(route.model).bounds };
    return isDeepStrictEqual(bounds, DEFAULT_BOUNDS) ? route : { ...route, bounds };
  };
  return { ...rules, route: bounded(rules.route), fallback: rules.fallback && bounded(rules.fallback) };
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

// A run's tools and instructions, laid out so that what all runs of its agent share comes first, and is the same bytes.

/** No model caches a prefix that is much shorter. */
const LEAST_SHARED_BYTES = 1024;

function promptOf(
  setup: Setup,
  listings: Listing[],
  notes: RepositoryNotes = { warnings: [] },
): { prompt: Prompt; tools: ToolRules[]; warnings: string[] } {
  const { agent } = setup;
  const { common, own, warnings } = partsOf(setup, listings);
  const [commonToFind, ownToFind] = [overviewOf(common.tools), overviewOf(own.tools)];
  if (commonToFind) common.tools.push(searchOffer(commonToFind, agent.rules.retries));
  else if (ownToFind) own.tools.push(searchOffer(ownToFind, agent.rules.retries));
  // The search tool is shared, and so cannot speak of what only this run has.
  const hint = commonToFind && ownToFind && moreToFind(ownToFind);
  const system = withInstructions(agent.system, common.quotations);
  const ownParts = [setup.instructions, hint, notes.text && setup.redact(notes.text)];
  const ownSystem = withInstructions(ownParts.filter(Boolean).join('\n\n'), own.quotations);
  const sharedTools = [...common.tools.map(({ definition }) => definition), ...agent.serverTools];
  const definitions = [...sharedTools, ...own.tools.map(({ definition }) => definition)];
  const isWorthSharing =
    sizeOf([system, sharedTools.filter((tool) => !isDeferred(tool))]) >= LEAST_SHARED_BYTES;
  const prompt: Prompt = {
    system: ownSystem ? [system, ownSystem].flatMap((text) => (text ? { type: 'text', text } : [])) : system,
    tools: definitions.length > 0 ? definitions : undefined,
    format: agent.output?.format,
    shared: isWorthSharing ? { tools: sharedTools.length, system: system !== undefined } : undefined,
    ttl: agent.rules.context.cache,
  };
  const tools = [...common.tools, ...own.tools].map(({ rules }) => rules);
  return { prompt, tools, warnings: [...notes.warnings, ...warnings] };
}

/** What the agent has, and what `forRun` added. Each has its tools in the order of their names. */
function partsOf({ agent, tools }: Setup, listings: Listing[]) {
  const warnings = listings.flatMap((listing) => listing.warnings);
  const byName = new Map<string, Offered & { isOwn: boolean }>();
  for (const tool of [
    ...[...tools.values()].map((tool) => ({
      ...tool,
      isOwn: !tool.rules.workspace && agent.tools.get(tool.rules.name) !== tool,
    })),
    ...agent.subagents.map((tool) => ({ ...tool, isOwn: false })),
    ...listings.flatMap(({ tools, isOwn }) => tools.map((tool) => ({ ...tool, isOwn }))),
  ]) {
    if (byName.has(tool.rules.name)) warnings.push(`left out a second tool named "${tool.rules.name}"`);
    else byName.set(tool.rules.name, tool);
  }
  const sorted = [...byName.keys()].sort().map((name) => byName.get(name)!);
  if (agent.toolSearch === undefined && [...tools.values()].some(({ defer }) => defer))
    warnings.push('"defer" has no effect without toolSearch: true, so every tool is sent');
  const part = (own: boolean) => ({
    tools: sorted
      .filter(({ isOwn }) => isOwn === own)
      .map((tool): Offered => (agent.toolSearch ? deferredIfMarked(tool) : tool)),
    quotations: listings.flatMap(({ instructions, isOwn }) => (isOwn === own && instructions) || []),
  });
  return { common: part(false), own: part(true), warnings };
}

// Whether a run's prompt is too large to store, or so large that its tools would use up the budget.

/** Each tool's rules travel with the run's state, in one payload. */
const MOST_DEFERRED = { tools: 2000, bytes: 4 * 1024 * 1024 };
/** The share of a limit that the tools may take in one call without a warning. */
const THREATENING_SHARE = 0.2;

const ALLOW_FEWER = "Allow fewer with each MCP server's tools option, or share them out among subagents.";

function promptProblem(prompt: Prompt, stored: StoredPrompt): string | undefined {
  if (sizeOf(withoutDeferred(prompt)) > MAX_PROMPT_BYTES)
    return 'its instructions and tool schemas are over the limit of 1 MB. Shorten them, allow fewer MCP tools, or defer tools with toolSearch: true.';
  const deferred = prompt.tools?.filter(isDeferred) ?? [];
  if (deferred.length > MOST_DEFERRED.tools)
    return `it has ${deferred.length} deferred tools, and the limit is ${MOST_DEFERRED.tools}. ${ALLOW_FEWER}`;
  if (sizeOf(deferred) > MOST_DEFERRED.bytes)
    return `the schemas of its deferred tools are over the limit of 4 MB. ${ALLOW_FEWER}`;
  return sizeOf(stored) > MAX_PROMPT_BYTES
    ? `its instructions and tool schemas are over the limit of 1 MB even when compressed. ${ALLOW_FEWER}`
    : undefined;
}

function costlyToolsWarning({ toolTokens }: ContextSize, { route, limits }: Rules): string[] {
  if (!toolTokens) return [];
  const nano = worstCase(route.price, toolTokens, 0);
  const { tokens = Infinity } = limits;
  if (nano < limits.nano * THREATENING_SHARE && toolTokens < tokens * THREATENING_SHARE) return [];
  return [
    `tool schemas take about ${toolTokens} tokens, up to ${formatNano(nano)}, in every call. ${DEFER_TOOLS}`,
  ];
}

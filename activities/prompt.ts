// A run's tools and instructions, laid out so that what all runs of its agent share comes first, and is the same bytes.
import type { Offered } from '../src/agent/compile-tool';
import { worstCase } from '../src/core/budget/cost';
import { formatNano } from '../src/core/budget/money';
import { DEFER_TOOLS } from '../src/core/guard/diagnosis';
import { MAX_PROMPT_BYTES } from '../src/core/run/limits';
import type { StoredPrompt } from '../src/core/run/protocol';
import type { Rules, ToolRules } from '../src/core/run/rules';
import { sizeOf } from '../src/core/text';
import { withoutDeferred, type ContextSize, type Prompt } from '../src/core/transcript/context';
import { isDeferred } from '../src/core/transcript/tool-references';
import type { Host } from './host';
import { withInstructions } from './mcp/instructions';
import type { Sessions } from './mcp/sessions';
import { listTools } from './mcp/tools';
import { deferredIfMarked, moreToFind, overviewOf, searchOffer } from './search/offer';
import type { Setup } from './setups';

/** No model caches a prefix that is much shorter. */
const LEAST_SHARED_BYTES = 1024;

export async function promptOf(
  setup: Setup,
  sessions: Sessions,
  host: Host,
): Promise<{ prompt: Prompt; tools: ToolRules[]; warnings: string[] }> {
  const { agent } = setup;
  const { common, own, warnings } = await partsOf(setup, sessions, host);
  const [commonToFind, ownToFind] = [overviewOf(common.tools), overviewOf(own.tools)];
  if (commonToFind) common.tools.push(searchOffer(commonToFind, agent.rules.retries));
  else if (ownToFind) own.tools.push(searchOffer(ownToFind, agent.rules.retries));
  // The search tool is shared, and so cannot speak of what only this run has.
  const hint = commonToFind && ownToFind && moreToFind(ownToFind);
  const system = withInstructions(agent.system, common.quotations);
  const ownSystem = withInstructions([setup.instructions, hint].filter(Boolean).join('\n\n'), own.quotations);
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
  return { prompt, tools: [...common.tools, ...own.tools].map(({ rules }) => rules), warnings };
}

/** What the agent has, and what `forRun` added. Each has its tools in the order of their names. */
async function partsOf({ agent, tools, mcpServers }: Setup, sessions: Sessions, host: Host) {
  const listings = await Promise.all(
    [...mcpServers.values()].map(async (server) => ({
      ...(await listTools(sessions, host, server, agent.rules.retries)),
      isOwn: agent.mcpServers.get(server.name) !== server,
    })),
  );
  const warnings = listings.flatMap((listing) => listing.warnings);
  const byName = new Map<string, Offered & { isOwn: boolean }>();
  for (const tool of [
    ...[...tools.values()].map((tool) => ({ ...tool, isOwn: agent.tools.get(tool.rules.name) !== tool })),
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

export function promptProblem(prompt: Prompt, stored: StoredPrompt): string | undefined {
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

export function costlyToolsWarning({ toolTokens }: ContextSize, { route, limits }: Rules): string[] {
  if (!toolTokens) return [];
  const nano = worstCase(route.price, toolTokens, 0);
  const { tokens = Infinity } = limits;
  if (nano < limits.nano * THREATENING_SHARE && toolTokens < tokens * THREATENING_SHARE) return [];
  return [
    `tool schemas take about ${toolTokens} tokens, up to ${formatNano(nano)}, in every call. ${DEFER_TOOLS}`,
  ];
}

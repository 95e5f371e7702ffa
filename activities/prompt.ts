// A run's tools and instructions, laid out so that what all runs of its agent share comes first, and is the same bytes.
import type { Offered } from '../src/agent/compile-tool';
import type { Prompt } from '../src/core/conversation/context';
import { isDeferred } from '../src/core/conversation/tool-references';
import type { ToolRules } from '../src/core/run/rules';
import { sizeOf } from '../src/core/text';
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

// What a run with `toolSearch` is told of its tools.
import type { Offered } from '../../src/agent/compile-tool';
import { plural, someOf } from '../../src/core/text';
import type { Retries } from '../../src/core/tools/retries';
import { referenceBound, SEARCH_TOOL } from '../../src/core/transcript/tool-references';

export function deferredIfMarked<Tool extends Offered>(tool: Tool): Tool {
  if (!tool.defer) return tool;
  const definition = { ...tool.definition, defer_loading: true };
  return { ...tool, definition, rules: { ...tool.rules, deferred: referenceBound(definition) } };
}

const MOST_NAMED = 40;

const firstWordOf = (name: string) => `${/^.[a-z\d]*/.exec(name)![0]}*`;

/** Says what there is to find, as a model does not search for what it has no reason to expect. */
export function overviewOf(tools: Offered[]): string | undefined {
  const deferred = tools.map(({ rules }) => rules).filter((rules) => rules.deferred);
  const servers = [...new Set(deferred.flatMap(({ mcp }) => mcp?.server ?? []))].map(
    (server) => `${plural(deferred.filter(({ mcp }) => mcp?.server === server).length, 'tool')} of ${server}`,
  );
  const others = deferred.flatMap(({ name, mcp }) => (mcp ? [] : name));
  // Every request pays for this, and the first few of many names would say little of the rest.
  const kinds = others.length > MOST_NAMED ? new Set(others.map(firstWordOf)) : others;
  return deferred.length > 0 ? someOf([...servers, ...kinds]) : undefined;
}

export const moreToFind = (overview: string): string => `${SEARCH_TOOL} also finds: ${overview}.`;

export const searchOffer = (overview: string, retries: Retries): Offered => ({
  definition: {
    name: SEARCH_TOOL,
    description: `Loads more tools, by keywords or names. Search for each need before you conclude that you lack a tool. It finds: ${overview}.`,
    input_schema: {
      type: 'object',
      properties: { query: { type: 'string' } },
      required: ['query'],
    },
  },
  rules: { name: SEARCH_TOOL, effect: 'read', timeoutMs: 60_000, retries },
});

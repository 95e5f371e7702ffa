// What a run with `toolSearch` is told of its tools.
import type { Offered } from '../../src/agent/compile-tool';
import { referenceBound, SEARCH_TOOL } from '../../src/core/conversation/tool-references';
import { plural, someOf } from '../../src/core/text';
import type { Retries } from '../../src/core/tools/retries';

export function deferredIfMarked<Tool extends Offered>(tool: Tool): Tool {
  if (!tool.defer) return tool;
  const definition = { ...tool.definition, defer_loading: true };
  return { ...tool, definition, rules: { ...tool.rules, deferred: referenceBound(definition) } };
}

/** Says what there is to find, as a model does not search for what it has no reason to expect. */
export function overviewOf(tools: Offered[]): string | undefined {
  const deferred = tools.map(({ rules }) => rules).filter((rules) => rules.deferred);
  const servers = [...new Set(deferred.flatMap(({ mcp }) => mcp?.server ?? []))].map(
    (server) => `${plural(deferred.filter(({ mcp }) => mcp?.server === server).length, 'tool')} of ${server}`,
  );
  const others = deferred.flatMap(({ name, mcp }) => (mcp ? [] : name));
  return deferred.length > 0 ? someOf([...servers, ...others]) : undefined;
}

export const moreToFind = (overview: string): string => `${SEARCH_TOOL} also finds: ${overview}.`;

export const searchOffer = (overview: string, retries: Retries): Offered => ({
  definition: {
    name: SEARCH_TOOL,
    description:
      'Finds more tools, and loads the best few so that you can call them. Search before you conclude that you ' +
      `lack a tool, with one search for each thing that you need to do. It finds: ${overview}.`,
    input_schema: {
      type: 'object',
      properties: {
        query: {
          type: 'string',
          description: 'A few words for what the tool does, such as "create invoice", or exact tool names.',
        },
      },
      required: ['query'],
    },
  },
  rules: { name: SEARCH_TOOL, effect: 'read', timeoutMs: 60_000, retries },
});

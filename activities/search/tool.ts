// Runs `search_tools`. It searches the run's frozen prompt, so every worker gives the same answer.
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Callable } from '../../src/agent/compile-tool';
import { noResults } from '../../src/agent/define';
import { check } from '../../src/agent/schemas';
import type { Redact } from '../../src/agent/secrets';
import type { Prompt } from '../../src/core/transcript/context';
import { deferredByName } from '../../src/core/transcript/tool-references';
import { Catalog } from './catalog';

const searchInput = z.object({ query: z.string().trim().min(1, 'give a few words, or the name of a tool') });

const NO_MATCH =
  'No tool matches. Try other words for the action and its object, or the name of the service. The tools that you already have are not searched.';

/** The runs of an agent mostly have the same tools, and so share an index. */
const catalogs = new LRUCache<string, Catalog, Map<string, object>>({
  max: 20,
  memoMethod: (_key, _stale, { context: tools }) => new Catalog(tools),
});

/** Undefined where nothing is deferred. */
export function searchTool({ tools }: Prompt, redact: Redact): Callable | undefined {
  const deferred = deferredByName(tools);
  if (deferred.size === 0) return undefined;
  return {
    needsApproval: () => false,
    parse: (input) => check(searchInput, input),
    run({ query }: z.output<typeof searchInput>) {
      const key = createHash('sha256')
        .update(JSON.stringify([...deferred.values()]))
        .digest('base64');
      return catalogs.memo(key, { context: deferred }).find(query).join('\n') || noResults(NO_MATCH);
    },
    toolsNamedIn: (text) =>
      [...new Set(text.match(/([\w-]|\[redacted\])+/g))].flatMap((word) =>
        // A server's setting counts as a secret, and may be part of a name.
        [...deferred.keys()].filter((name) => (word.includes('[') ? redact(name) : name) === word),
      ),
  };
}

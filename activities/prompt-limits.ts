// Whether a run's prompt is too large to store, or so large that its tools would use up the budget.
import { worstCase } from '../src/core/budget/cost';
import { formatNano } from '../src/core/budget/money';
import { withoutDeferred, type ContextSize, type Prompt } from '../src/core/conversation/context';
import { isDeferred } from '../src/core/conversation/tool-references';
import { DEFER_TOOLS } from '../src/core/guard/diagnosis';
import { MAX_PROMPT_BYTES } from '../src/core/run/limits';
import type { StoredPrompt } from '../src/core/run/protocol';
import type { Rules } from '../src/core/run/rules';
import { sizeOf } from '../src/core/text';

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

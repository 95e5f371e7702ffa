// How the real API checks and bills deferred tools. Written apart from the runner's sums, so that each tests the other.
import type Anthropic from '@anthropic-ai/sdk';
import { blocksOf, type Block } from '../../core/transcript/messages';
import type { ModelRequest } from './script';

const MOST_DEFERRED = 10_000;

export const isLoaded = (tool: object): boolean => !('defer_loading' in tool && tool.defer_loading);

const partsOf = (block: Block) =>
  block.type === 'tool_result' && Array.isArray(block.content) ? block.content : [];

const namesIn = (block: Block) =>
  partsOf(block).flatMap((part) => (part.type === 'tool_reference' ? part.tool_name : []));

const find = (tools: Anthropic.ToolUnion[], name: string) =>
  tools.find((tool) => 'name' in tool && tool.name === name);

/** The definitions that the API puts in the place of a block's references. */
export const expansionOf = (block: Block, tools: Anthropic.ToolUnion[]): object[] =>
  namesIn(block).flatMap((name) => find(tools, name) ?? []);

export function* deferralProblems({ tools = [], messages }: ModelRequest): Generator<string> {
  const deferred = tools.filter((tool) => !isLoaded(tool));
  if (deferred.length > 0 && deferred.length === tools.length)
    yield 'At least one tool must have defer_loading=false. All tools cannot be deferred.';
  if (deferred.length > MOST_DEFERRED) yield `tools: at most ${MOST_DEFERRED} may be deferred`;
  if (deferred.some(({ cache_control }) => cache_control))
    yield 'tools: a tool cannot have both defer_loading=true and cache_control';
  for (const block of messages.flatMap(({ content }) => blocksOf(content))) {
    if ((block.type as string) === 'tool_reference') yield 'A tool_reference must be inside a tool_result';
    const names = namesIn(block);
    if (names.length > 0 && names.length < partsOf(block).length)
      yield 'Tool definitions cannot be mixed with other content in a tool_result';
    for (const name of names)
      if (!find(tools, name)) yield `Tool reference '${name}' not found in available tools`;
  }
}

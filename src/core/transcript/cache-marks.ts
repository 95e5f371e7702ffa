// Where a request asks the API to cache. It may do so in four places: after the tools and after the instructions that
// runs share, where the last request ended, and at its own end.
import type Anthropic from '@anthropic-ai/sdk';
import type { Prompt } from './context';
import { blocksOf, isThinking, type Message } from './messages';
import { isDeferred } from './tool-references';

/** From a mark, the API looks for a cached prefix at this many places, the mark's own included. */
const LOOKBACK_BLOCKS = 20;

export const cacheMs = (ttl?: '1h'): number => (ttl ? 3_600_000 : 300_000);

export const markOf = ({ ttl }: Prompt): Anthropic.CacheControlEphemeral => ({
  type: 'ephemeral',
  ...(ttl && { ttl }),
});

/** The tools and instructions as they are sent. */
export function markedPrompt(prompt: Prompt): Pick<Prompt, 'system' | 'tools'> {
  const { system, tools, shared } = prompt;
  const cache_control = markOf(prompt);
  const marksTools = shared && (!shared.system || shared.tools < (tools?.length ?? 0));
  // The API refuses a mark on a deferred tool.
  const last = marksTools ? tools?.slice(0, shared.tools).findLastIndex((tool) => !isDeferred(tool)) : -1;
  const [first, ...own] =
    typeof system === 'string' ? [{ type: 'text', text: system } as const] : (system ?? []);
  return {
    system: shared?.system && first ? [{ ...first, cache_control }, ...own] : system,
    tools: tools?.map((tool, at) => (at === last ? { ...tool, cache_control } : tool)),
  };
}

/**
 * Which messages to mark. `sentBefore` is the number of messages in the last request, whose end is in the cache. The
 * API marks the `end` itself if asked, but legacy Bedrock refuses to.
 */
export function marksFor(
  messages: Message[],
  sentBefore: number,
  end: 'automatic' | 'marked' | 'none',
): number[] {
  const added = messages.slice(sentBefore).reduce((sum, { content }) => sum + blocksOf(content).length, 0);
  const isOutOfReach = end === 'none' || added >= LOOKBACK_BLOCKS;
  // A mark would turn a person's text into blocks, which scripts and gateways may not expect. The reply to it will do.
  const isPlain =
    typeof messages[sentBefore - 1]?.content === 'string' && added > 0 && added < LOOKBACK_BLOCKS;
  return [
    ...(isOutOfReach && sentBefore > 0 ? [isPlain ? sentBefore : sentBefore - 1] : []),
    ...(end === 'marked' ? [messages.length - 1] : []),
  ];
}

export const withMarks = (prompt: Prompt, messages: Message[], marks: number[] = []): Message[] =>
  messages.map((message, at) => (marks.includes(at) ? marked(message, markOf(prompt)) : message));

function marked({ role, content }: Message, cache_control: object): Message {
  const blocks = blocksOf(content);
  const last = blocks.findLastIndex((block) => !isThinking(block));
  return {
    role,
    content: blocks.map((block, at) => (at === last ? { ...block, cache_control } : block)),
  } as Message;
}

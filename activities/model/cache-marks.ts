import type Anthropic from '@anthropic-ai/sdk';
import type { Provider } from '../../src/agent/provider';
import { blocksOf, type Message } from '../../src/core/conversation/messages';

const EPHEMERAL = { type: 'ephemeral' } as const;

/** From a mark, the API looks for a cached prefix at this many places, the mark's own included. */
const LOOKBACK_BLOCKS = 20;

/**
 * Asks for the conversation to be cached. Legacy Bedrock refuses the top-level field, so on a cloud the last block
 * is marked instead. `sentBefore` is the number of messages in the last request, whose end is in the cache.
 */
export function cached(
  messages: Message[],
  sentBefore: number,
  { cloud }: Provider,
): Pick<Anthropic.MessageCreateParams, 'messages' | 'cache_control'> {
  const added = messages.slice(sentBefore).reduce((sum, { content }) => sum + blocksOf(content).length, 0);
  const marks = [cloud && messages.length - 1, added >= LOOKBACK_BLOCKS && sentBefore - 1];
  return {
    messages: messages.map((message, at) => (marks.includes(at) ? marked(message) : message)),
    ...(!cloud && { cache_control: EPHEMERAL }),
  };
}

function marked({ role, content }: Message): Message {
  const blocks = blocksOf(content);
  const last = blocks.findLastIndex(({ type }) => type !== 'thinking' && type !== 'redacted_thinking');
  return {
    role,
    content: blocks.map((block, at) => (at === last ? { ...block, cache_control: EPHEMERAL } : block)),
  } as Message;
}

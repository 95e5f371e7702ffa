import { blocksOf, isThinking, type Message } from './messages';

export const EPHEMERAL = { type: 'ephemeral' } as const;

/** From a mark, the API looks for a cached prefix at this many places, the mark's own included. */
const LOOKBACK_BLOCKS = 20;

/**
 * Which messages to mark for the cache, beside the mark that the API places itself. Legacy Bedrock refuses to place
 * one, so on a cloud the last is marked. `sentBefore` is the number of messages in the last request, whose end is in
 * the cache.
 */
export function marksFor(messages: Message[], sentBefore: number, onCloud: boolean): number[] {
  const added = messages.slice(sentBefore).reduce((sum, { content }) => sum + blocksOf(content).length, 0);
  return [
    ...(added >= LOOKBACK_BLOCKS && sentBefore > 0 ? [sentBefore - 1] : []),
    ...(onCloud ? [messages.length - 1] : []),
  ];
}

export const withMarks = (messages: Message[], marks: number[] = []): Message[] =>
  messages.map((message, at) => (marks.includes(at) ? marked(message) : message));

function marked({ role, content }: Message): Message {
  const blocks = blocksOf(content);
  const last = blocks.findLastIndex((block) => !isThinking(block));
  return {
    role,
    content: blocks.map((block, at) => (at === last ? { ...block, cache_control: EPHEMERAL } : block)),
  } as Message;
}

import { blocksOf, isThinking, type Block, type Message } from './messages';

const resultIds = ({ content }: Message) =>
  blocksOf(content).flatMap((block) => ('tool_use_id' in block ? block.tool_use_id : []));

const isPersonsText = ({ role, content }: Message) =>
  role === 'user' && blocksOf(content).some(({ type }) => type !== 'tool_result');

/**
 * The API runs a server tool that is still open when the next request comes, and refuses any user text before that.
 * Where a message or a note must go first, the call is left out, and the model can ask for it again. Every later
 * request leaves out the same, so requests still only append.
 */
export function withoutInterruptedCalls(messages: Message[]): Message[] {
  const isOpenCall = (block: Block, answered: Set<string>) =>
    block.type === 'server_tool_use' && !answered.has(block.id);
  if (!messages.some(({ content }) => blocksOf(content).some(({ type }) => type === 'server_tool_use')))
    return messages;
  const answered = new Set(messages.flatMap(resultIds));
  const lastText = messages.findLastIndex(isPersonsText);
  return messages.flatMap((message, at) => {
    const blocks = blocksOf(message.content);
    if (at > lastText || !blocks.some((block) => isOpenCall(block, answered))) return message;
    const content = blocks.filter((block) => !isOpenCall(block, answered));
    return content.every(isThinking) ? [] : { ...message, content };
  });
}

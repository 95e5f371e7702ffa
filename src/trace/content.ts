// Anthropic's messages, in the shape that the GenAI conventions give them.
import { blocksOf, textOf, type Block, type Message } from '../core/transcript/messages';

export type Show = (text: string) => string;

/** Each string is treated by itself, so that the whole stays valid JSON. */
export const contentJson = (value: unknown, show: Show): string | undefined =>
  JSON.stringify(value, (_, item: unknown) => (typeof item === 'string' ? show(item) : item));

export const messagesOf = (messages: Message[]): object[] =>
  messages.map(({ role, content }) => ({
    role: blocksOf(content)[0]?.type === 'tool_result' ? 'tool' : role,
    parts: partsOf(content),
  }));

export const partsOf = (content: Message['content']): object[] => blocksOf(content).map(partOf);

function partOf(block: Block): object {
  switch (block.type) {
    case 'text':
      return { type: 'text', content: block.text };
    case 'thinking':
      return { type: 'reasoning', content: block.thinking };
    case 'tool_use':
    case 'server_tool_use':
      return { type: 'tool_call', id: block.id, name: block.name, arguments: block.input };
    case 'tool_result':
      return { type: 'tool_call_response', id: block.tool_use_id, response: textOf(block.content) };
    default:
      // Images, documents and the like are named, and their data is left out.
      return { type: block.type };
  }
}

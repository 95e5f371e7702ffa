// Finding and replacing the attachments of messages.
import type Anthropic from '@anthropic-ai/sdk';
import type { Attachment } from '../attachment';
import { isInline } from './content';

type Message = Anthropic.MessageParam;
type Block = Anthropic.ContentBlockParam;

/** An image or a PDF whose bytes are elsewhere. A document of plain text is only text. */
export const isAttachment = (block: Block): block is Attachment =>
  (block.type === 'image' || block.type === 'document') &&
  (block.source.type === 'file' || block.source.type === 'url');

const listed = (content: unknown) => (Array.isArray(content) ? (content as Block[]) : []);

const within = (content: unknown): Attachment[] =>
  listed(content).flatMap((block) =>
    block.type === 'tool_result' ? within(block.content) : isAttachment(block) ? block : [],
  );

export const attachmentsIn = (messages: Message[]): Attachment[] =>
  messages.flatMap(({ content }) => within(content));

/** Whether a person's message still holds the bytes of an attachment, as a workflow's own input may. */
export const holdsBytes = ({ content }: Message): boolean => listed(content).some(isInline);

/** Messages without attachments stay the same objects. */
export function withAttachments(messages: Message[], replace: (attachment: Attachment) => Block): Message[] {
  const swapped = (block: Block): Block => {
    if (block.type !== 'tool_result') return isAttachment(block) ? replace(block) : block;
    if (!Array.isArray(block.content)) return block;
    return { ...block, content: listed(block.content).map(swapped) as typeof block.content };
  };
  return messages.map((message) =>
    within(message.content).length > 0
      ? ({ ...message, content: listed(message.content).map(swapped) } as Message)
      : message,
  );
}

/** Puts a note where each attachment was, stored or not. */
export function withoutAttachments(messages: Message[], text: string): Message[] {
  const note = { type: 'text', text } as const;
  return withAttachments(messages, () => note).map((message) =>
    holdsBytes(message)
      ? ({ ...message, content: listed(message.content).map((b) => (isInline(b) ? note : b)) } as Message)
      : message,
  );
}

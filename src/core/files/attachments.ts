// An image or a PDF in a message. Its bytes are stored apart from the run, which holds only a reference.
import { isRecord } from '../json';
import { isInline } from '../transcript/content';
import type { Block, DocumentBlock, ImageBlock, ImageType, Message } from '../transcript/types';

export type Attachment = ImageBlock | DocumentBlock;

/** The source of a stored attachment. It names no run, so it can only ever find a file of the run that holds it. */
export interface Reference {
  type: 'file';
  file_id: typeof STORED;
  sha256: string;
  mediaType: ImageType | 'application/pdf';
  bytes: number;
  /** Of an image, in pixels. */
  longestSide?: number;
  /** Of an image's file, for a page to show. A document has a title. */
  name?: string;
}

export const STORED = 'loopfuse';

export const MB = 1024 * 1024;
export const MAX_FILE_BYTES = 5 * MB;
export const MAX_MESSAGE_BYTES = 8 * MB;

// The API takes 100 images a request, or 20 if any is over 2,000 px.
const MOST_IMAGES = 100;
const MANY_IMAGES = 20;
export const LARGE_SIDE = 2000;

/** Rounded up, so that what is just over a limit does not read as equal to it. */
export const megabytes = (bytes: number): string => `${Math.ceil((bytes / MB) * 100) / 100} MB`;

export const isStored = (source: unknown): source is Reference =>
  isRecord(source) && source.type === 'file' && source.file_id === STORED;

export const referenceOf = ({ source }: Attachment): Reference | undefined =>
  isStored(source) ? source : undefined;

/** What some attachments take of a request. */
export interface Load {
  bytes: number;
  images: number;
  largeImages: number;
  /** No size bounds the tokens of these. */
  pdfs: number;
  /** Those that the API fetches itself, by a URL or from its own files. */
  linked: number;
}

const NO_LOAD: Load = { bytes: 0, images: 0, largeImages: 0, pdfs: 0, linked: 0 };

export function loadOf(attachments: Attachment[], before = NO_LOAD): Load {
  const load = { ...before };
  for (const attachment of attachments) {
    const { bytes = 0, longestSide = Infinity } = referenceOf(attachment) ?? {};
    load.bytes += bytes;
    load.linked += Number(!isStored(attachment.source));
    if (attachment.type === 'image') {
      load.images += 1;
      load.largeImages += Number(longestSide > LARGE_SIDE);
    } else {
      load.pdfs += 1;
    }
  }
  return load;
}

export const tooManyImages = ({ images, largeImages }: Pick<Load, 'images' | 'largeImages'>): boolean =>
  images > (largeImages > 0 ? MANY_IMAGES : MOST_IMAGES);

/** Why one message cannot hold these, if it cannot. `whose` is as in "the attachments of one turn". */
export function loadProblem(attachments: Attachment[], whose: string): string | undefined {
  const load = loadOf(attachments);
  if (load.bytes > MAX_MESSAGE_BYTES)
    return `the attachments of ${whose} may take ${megabytes(MAX_MESSAGE_BYTES)} in all, and these take ${megabytes(load.bytes)}`;
  if (!tooManyImages(load)) return undefined;
  return `${whose} may hold ${MOST_IMAGES} images, or ${MANY_IMAGES} if any is over ${LARGE_SIDE} px a side or of unknown size, and these are ${load.images}`;
}

// Finding and replacing the attachments of messages.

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
      ? { ...message, content: listed(message.content).map(swapped) }
      : message,
  );
}

/** Puts a note where each attachment was, stored or not. */
export function withoutAttachments(messages: Message[], text: string): Message[] {
  const note = { type: 'text', text } as const;
  return withAttachments(messages, () => note).map((message) =>
    holdsBytes(message)
      ? { ...message, content: listed(message.content).map((b) => (isInline(b) ? note : b)) }
      : message,
  );
}

// Checks the images and PDFs that come from outside, and stores them.
import { imageSize } from 'image-size';
import { MAX_SENT_BYTES } from '../core/conversation/messages';
import { UsageError } from '../core/errors';
import {
  isAttachment,
  isStored,
  loadProblem,
  MAX_FILE_BYTES,
  STORED,
  type Attachment,
  type Reference,
} from '../core/files/attachments';
import { MAX_TASK_BYTES } from '../core/run/limits';
import {
  contentProblem,
  sendable,
  shapeProblem,
  type Content,
  type ContentBlock,
} from '../core/transcript/content';
import { writeChunks } from '../history/files/chunks';
import { sha256, writeFiles, type File } from '../history/files/files';
import type { Store } from '../history/store';
import { bytesOf, fitContent, isPdf, tooLarge } from './given-files';

const MEDIA_TYPES: Record<string, Reference['mediaType']> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
};
const LONGEST_SIDE = 8000;

type Kind = Pick<Reference, 'mediaType' | 'longestSide'>;

/** What the bytes are, whatever they were labelled, or why the API would not take them. */
export function kindOf(data: Uint8Array): Kind | string {
  if (isPdf(data)) return { mediaType: 'application/pdf' };
  let found;
  try {
    found = imageSize(data);
  } catch {
    found = undefined;
  }
  const mediaType = MEDIA_TYPES[found?.type ?? ''];
  if (!found?.width || !found.height || !mediaType)
    return 'it is not a PNG, JPEG, GIF or WebP image, or a PDF';
  const longestSide = Math.max(found.width, found.height);
  return longestSide > LONGEST_SIDE
    ? `an image may be ${LONGEST_SIDE} px a side, and this is ${longestSide}`
    : { mediaType, longestSide };
}

/** An image that has been made fit, or a PDF, as a file that is ready to store, or why it cannot be attached. */
export function fileOf(given: Uint8Array | string): File | string {
  const data = bytesOf(given);
  if (typeof data === 'string') return data;
  const bytes = data.length;
  if (bytes > MAX_FILE_BYTES) return tooLarge(bytes);
  const kind = kindOf(data);
  if (typeof kind === 'string') return kind;
  // A copy, since whoever gave the bytes may change them before they are stored.
  const own = new Uint8Array(data);
  return { reference: { type: 'file', file_id: STORED, sha256: sha256(own), bytes, ...kind }, data: own };
}

/** The block for a file. What else `given` says is kept, unless it was wrong about the kind. */
export function attachmentOf({ reference }: File, given?: Attachment): Attachment {
  const type = reference.mediaType === 'application/pdf' ? 'document' : 'image';
  const name = type === 'image' && given?.type === 'document' && given.title;
  return { ...(given?.type === type && given), type, source: name ? { ...reference, name } : reference };
}

/** A document of plain text as a file, for a page to link to. The model reads the text in the message. */
export function textFileOf(block: ContentBlock) {
  if (block.type !== 'document' || block.source.type !== 'text') return undefined;
  const data = Buffer.from(block.source.data);
  return { mediaType: 'text/plain', sha256: sha256(data), data };
}

/** Content with references in place of its data, and the files to store for it. Throws a `UsageError`. */
export function splitContent(
  what: string,
  given: Content,
  { mayRefer = false, maxBytes = MAX_TASK_BYTES } = {},
): { content: Content; files: File[] } {
  const refuse = (problem?: string) => {
    if (problem) throw new UsageError(problem);
  };
  refuse(shapeProblem(what, given));
  const files: File[] = [];
  const blocks = (typeof given === 'string' ? [] : given).map((block, at) => {
    if (block.type === 'text') return block;
    const cannot = `Cannot attach block ${at + 1} of the ${what}:`;
    if (isStored(block.source) && !mayRefer) refuse(`${cannot} it refers to a stored file. Give its data.`);
    if (block.source.type !== 'base64') return block;
    const file = fileOf(block.source.data);
    if (typeof file === 'string') throw new UsageError(`${cannot} ${file}.`);
    files.push(file);
    const tooMuch = loadProblem(
      files.map((one) => attachmentOf(one)),
      `a ${what}`,
    );
    refuse(tooMuch && `${cannot} ${tooMuch}.`);
    return attachmentOf(file, block);
  });
  const tooMany = loadProblem(blocks.filter(isAttachment), `a ${what}`);
  refuse(tooMany && `Cannot send the ${what}: ${tooMany}.`);
  const content = typeof given === 'string' ? given : sendable(blocks);
  refuse(contentProblem(what, content, maxBytes));
  return { content, files };
}

/** Stores the files of a message for a run, and gives the content with references to them. */
export async function storeAttachments(store: Store, run: string, given: Content): Promise<Content> {
  const { content, files } = splitContent('message', await fitContent('message', given), {
    maxBytes: MAX_SENT_BYTES,
  });
  await writeFiles(store, run, files);
  for (const text of typeof content === 'string' ? [] : content.flatMap((block) => textFileOf(block) ?? []))
    await writeChunks(store, run, text.sha256, text.data);
  return content;
}

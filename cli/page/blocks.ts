// The content of a message or a reply.
import { MB, megabytes, referenceOf, type Attachment } from '../../src/core/files/attachments';
import { blocksOf, type Block } from '../../src/core/transcript/messages';
import { readFile } from '../../src/history/files/files';
import type { Moment, Timeline } from '../../src/history/run/timeline';
import type { Store } from '../../src/history/store';
import { folded, markup, passage, type Part } from './markup';

/** The base64 of each image that the page holds. */
export type Images = Map<Block, string>;

/** So that the page can still be sent by mail. */
const MOST_IMAGE_BYTES = 10 * MB;

function givenIn(moment: Moment): Block[] {
  if ('message' in moment) return blocksOf(moment.message.content);
  return 'reply' in moment ? moment.reply.calls.flatMap(({ sent }) => sent?.attached ?? []) : [];
}

function bytesOf(attachment: Attachment): number | undefined {
  const { source } = attachment;
  return source.type === 'base64' ? Buffer.byteLength(source.data, 'base64') : referenceOf(attachment)?.bytes;
}

export async function readImages(store: Store, { report, moments }: Timeline): Promise<Images> {
  const images: Images = new Map();
  let room = MOST_IMAGE_BYTES;
  for (const block of moments.flatMap(givenIn)) {
    if (block.type !== 'image') continue;
    const bytes = bytesOf(block) ?? Infinity;
    if (bytes > room) continue;
    room -= bytes;
    const { source } = block;
    const data =
      source.type === 'base64' ? source.data : await readFile(store, report.id, referenceOf(block)!);
    if (data) images.set(block, data);
  }
  return images;
}

function attachment(block: Attachment, data?: string): Part {
  const { source } = block;
  const type = source.type === 'base64' ? source.media_type : referenceOf(block)?.mediaType;
  if (data) return markup`<img alt="An attached image" src="data:${type};base64,${data}">`;
  const bytes = bytesOf(block);
  const facts = [
    block.type === 'image' ? 'an image' : (block.title ?? 'a PDF'),
    bytes !== undefined && megabytes(bytes),
    source.type === 'url' && source.url,
  ];
  return markup`<p class="aside">Attached, and not in this page: ${facts.filter(Boolean).join(', ')}</p>`;
}

function content(block: Block, images: Images): Part {
  if (block.type === 'text') return passage(block.text, 'prose');
  if (block.type === 'thinking')
    return block.thinking && folded('Thinking', markup`<div class="prose">${block.thinking}</div>`);
  // A call is shown with its result.
  if (block.type === 'tool_use' || block.type === 'redacted_thinking') return undefined;
  if (block.type === 'document' && block.source.type === 'text')
    return folded(
      `Attached: ${block.title ?? 'a text'}`,
      markup`<div class="data">${block.source.data}</div>`,
    );
  if (block.type === 'image' || (block.type === 'document' && block.source.type !== 'content'))
    return attachment(block, images.get(block));
  const json = JSON.stringify(
    block,
    (key, value: unknown) => (key.startsWith('encrypted_') ? undefined : value),
    2,
  );
  return folded(block.type.replaceAll('_', ' '), markup`<div class="data">${json}</div>`);
}

export const contents = (blocks: Block[], images: Images): Part =>
  blocks.map((block) => content(block, images));

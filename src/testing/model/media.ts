// How the real API checks and bills images and PDFs. Written apart from the runner's checks, so that each tests the other.
import { inflateSync } from 'node:zlib';
import { imageSize } from 'image-size';
import type { Attachment } from '../../core/files/attachments';
import type { Block } from '../../core/transcript/messages';

const PATCH_PX = 28;
const MOST_IMAGE_TOKENS = 4784;
/** A page is billed as its text and an image of it. */
const PAGE_TOKENS = 3000;
const MOST_PAGES = 100;
const MOST_IMAGE_BASE64 = 10 * 1024 * 1024;

const isMedia = (block: Block): block is Attachment =>
  block.type === 'image' || (block.type === 'document' && !['text', 'content'].includes(block.source.type));

function imageIn(data: string) {
  try {
    return imageSize(Buffer.from(data, 'base64'));
  } catch {
    return undefined;
  }
}

/** 0 for what is no whole PDF. Pages may be listed in compressed streams of objects. */
function pagesIn(data: string): number {
  const text = Buffer.from(data, 'base64').toString('latin1');
  if (!text.slice(0, 1024).includes('%PDF-') || !text.includes('%%EOF')) return 0;
  const packed = [...text.matchAll(/\/ObjStm[^]{0,500}?stream\r?\n([^]*?)endstream/g)].map(([, stream]) => {
    try {
      return inflateSync(Buffer.from(stream!, 'latin1')).toString('latin1');
    } catch {
      return '';
    }
  });
  return [text, ...packed].join().match(/\/Type\s*\/Page\b/g)?.length ?? 0;
}

/** Undefined for any other block. What is at a URL or in the Files API counts as a large image, or as a page. */
export function mediaTokens(block: Block): number | undefined {
  if (!isMedia(block)) return undefined;
  const data = block.source.type === 'base64' ? block.source.data : undefined;
  if (block.type === 'document') return PAGE_TOKENS * (data === undefined ? 1 : pagesIn(data));
  const { width = Infinity, height = Infinity } = imageIn(data ?? '') ?? {};
  return Math.min(MOST_IMAGE_TOKENS, Math.ceil(width / PATCH_PX) * Math.ceil(height / PATCH_PX));
}

export function isUnreadable(block: Block): boolean {
  if (!isMedia(block) || block.source.type !== 'base64') return false;
  return block.type === 'image' ? !imageIn(block.source.data) : pagesIn(block.source.data) === 0;
}

export function* mediaProblems(blocks: Block[]): Generator<string> {
  const media = blocks.filter(isMedia);
  const images = media.filter(({ type }) => type === 'image').length;
  if (images > 100) yield 'Too many images: the maximum is 100';
  let pages = 0;
  for (const { type, source } of media) {
    if (source.type === 'file' && !source.file_id.startsWith('file_')) yield 'Invalid file source id';
    if (source.type !== 'base64') continue;
    if (type === 'document') {
      const own = source.media_type === 'application/pdf' ? pagesIn(source.data) : 0;
      if (own === 0) yield 'The PDF specified was not valid.';
      pages += own;
      continue;
    }
    if (source.data.length > MOST_IMAGE_BASE64) yield 'image exceeds 10 MB maximum';
    const image = imageIn(source.data);
    if (!image) yield 'Could not process image';
    else if (`image/${image.type?.replace('jpg', 'jpeg')}` !== source.media_type)
      yield 'Image does not match the provided media type';
    else if (Math.max(image.width, image.height) > (images > 20 ? 2000 : 8000))
      yield `image dimensions exceed the maximum${images > 20 ? ' for many-image requests' : ''}`;
  }
  if (pages > MOST_PAGES) yield `A maximum of ${MOST_PAGES} PDF pages may be provided.`;
}

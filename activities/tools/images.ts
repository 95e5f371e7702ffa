import { imageSize } from 'image-size';
import type { Image } from '../../src/core/tools/results';

const MEDIA_TYPES: Record<string, Image['mediaType']> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
};
const LONGEST_SIDE = 8000;

/** An image that the API will accept, typed by its bytes and not by its label, or a note on why not. */
export function imageOrNote(bytes: Uint8Array, maxBase64Bytes: number): Image | string {
  const note = (why: string) => `[${bytes.length} bytes of binary data were left out: ${why}.]`;
  if (Math.ceil(bytes.length / 3) * 4 > maxBase64Bytes)
    return note('the images of one turn may take 768 KB in all');
  let found;
  try {
    found = imageSize(bytes);
  } catch {
    found = undefined;
  }
  const mediaType = MEDIA_TYPES[found?.type ?? ''];
  if (!found?.width || !found.height || !mediaType) return note('it is not a PNG, JPEG, GIF or WebP image');
  const longestSide = Math.max(found.width, found.height);
  if (longestSide > LONGEST_SIDE)
    return note(`an image may be ${LONGEST_SIDE} px a side, and this is ${longestSide}`);
  return { mediaType, data: Buffer.from(bytes).toString('base64'), longestSide };
}

// Runs of rulebook 1 keep their images in the history.
import { kindOf } from '../../src/client/attachments';
import type { Image } from '../../src/core/tools/results';

/** An image that the API will accept, typed by its bytes and not by its label, or a note on why not. */
export function imageOrNote(bytes: Uint8Array, maxBase64Bytes: number): Image | string {
  const note = (why: string) => `[${bytes.length} bytes of binary data were left out: ${why}.]`;
  if (Math.ceil(bytes.length / 3) * 4 > maxBase64Bytes)
    return note('the images of one turn may take 768 KB in all');
  const kind = kindOf(bytes);
  if (typeof kind === 'string') return note(kind.replace(', or a PDF', ''));
  const { mediaType, longestSide = 0 } = kind;
  if (mediaType === 'application/pdf') return note('it is not a PNG, JPEG, GIF or WebP image');
  return { mediaType, data: Buffer.from(bytes).toString('base64'), longestSide };
}

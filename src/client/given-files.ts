// Files as people give them, and what is sent in their place. Labels are often wrong, so only the bytes count.
import { isUtf8 } from 'node:buffer';
import { decode } from 'iconv-lite';
import { UsageError } from '../core/errors';
import { MAX_FILE_BYTES, MB, megabytes } from '../core/files/attachments';
import { isInline, shapeProblem, type Content, type ContentBlock } from '../core/transcript/content';
import { fitImage } from './images';

/** Of an image, before it is scaled down. */
export const MAX_GIVEN_BYTES = 50 * MB;

export const NO_KNOWN_KIND = 'it is not a PNG, JPEG, GIF, WebP, AVIF or TIFF image, a PDF or a text file';

const startOf = (data: Uint8Array, bytes: number) => Buffer.from(data.subarray(0, bytes)).toString('latin1');

export const isPdf = (data: Uint8Array): boolean => /^(\xef\xbb\xbf)?\s*%PDF-/.test(startOf(data, 64));

// eslint-disable-next-line no-control-regex
const CONTROL = /[\x01-\x06\x0e-\x19]/;
/** An export from a database may have a few NULs after its values. */
const isBinary = (text: string) => CONTROL.test(text) || text.replaceAll('\0', '').length < 0.9 * text.length;

/** Western text has no long run of accented letters, and nothing that reads as Shift JIS or UTF-8. */
const NOT_WESTERN = /[\x80-\xff]{5}|([\x81-\x83\x86-\x8f][\x40-\xfc]){2}|[\xc2\xc3][\x80-\xbf]/;

/** Undefined if the bytes are no text. Windows saves "Unicode" as UTF-16 with a mark, and "ANSI" with none. */
export function textIn(data: Uint8Array): { text: string } | { problem: string } | undefined {
  const start = startOf(data, 4096);
  const isWide = /^(\xff\xfe|\xfe\xff)/.test(start);
  if (isPdf(data) || (!isWide && isBinary(start))) return undefined;
  const encoding = isWide ? 'utf-16' : isUtf8(data) ? 'utf-8' : 'windows-1252';
  const text = decode(Buffer.from(data.buffer, data.byteOffset, data.length), encoding);
  if (isBinary(text)) return undefined;
  if (encoding === 'windows-1252' && NOT_WESTERN.test(startOf(data, data.length)))
    return { problem: 'its text is not in UTF-8, UTF-16 or Windows-1252: save it as UTF-8' };
  return text.trim()
    ? { text: text.replaceAll('\0', '').replace(/\r\n?/g, '\n') }
    : { problem: 'it is empty' };
}

/** Bytes, base64 or a data URL. A string says why it is not read. */
export function bytesOf(given: Uint8Array | string): Uint8Array | string {
  const data = typeof given === 'string' ? given.replace(/^data:[^,]*,/, '') : given;
  const bytes = typeof data === 'string' ? Buffer.byteLength(data, 'base64') : data.length;
  if (bytes > MAX_GIVEN_BYTES) return tooLarge(bytes);
  return typeof data === 'string' ? Buffer.from(data, 'base64') : data;
}

export const tooLarge = (bytes: number): string =>
  `an image may take ${megabytes(MAX_GIVEN_BYTES)} and a PDF ${megabytes(MAX_FILE_BYTES)}, and this takes ${megabytes(bytes)}`;

/** Going by its first bytes, why a file that is no text cannot be sent. No other kind of file reaches a decoder. */
export function binaryProblem(data: Uint8Array): string | undefined {
  if (isPdf(data)) return data.length > MAX_FILE_BYTES ? tooLarge(data.length) : undefined;
  const start = startOf(data, 16);
  // sharp's own builds leave out this codec, which is patented.
  if (/^.{4}ftyp(hei[cxms]|hev[cx]|mif1|msf1)/s.test(start) && !startOf(data, 40).includes('avif'))
    return 'it is a HEIC photo: save it as a JPEG';
  if (start.startsWith('PK\x03\x04') || start.startsWith('\xd0\xcf\x11\xe0'))
    return 'it is an Office file or an archive: save it as a PDF, a CSV or text';
  return IMAGE.test(start) ? undefined : NO_KNOWN_KIND;
}

const IMAGE = /^(\x89PNG|\xff\xd8\xff|GIF8|RIFF.{4}WEBP|.{4}ftyp(avi[fs]|mif1|msf1)|II\*\0|MM\0\*)/s;

/** An image or a PDF as it is to be stored, or why it cannot be. */
export async function fitBinary(given: Uint8Array | string): Promise<Uint8Array | string> {
  const data = bytesOf(given);
  if (typeof data === 'string') return data;
  return binaryProblem(data) ?? (isPdf(data) ? data : fitImage(data));
}

/** The block for a file of any kind, still as it was saved. `fitBlock` finds what it really is. */
export const blockFor = (data: string, title?: string): ContentBlock => ({
  type: 'document',
  title,
  source: { type: 'base64', media_type: 'application/pdf', data },
});

/** A block that holds base64, with its image made fit or its text decoded. A string says why it cannot be sent. */
export async function fitBlock(block: ContentBlock): Promise<ContentBlock | string> {
  if (block.type === 'text' || block.source.type !== 'base64') return block;
  const data = bytesOf(block.source.data);
  if (typeof data === 'string') return data;
  const read = block.type === 'document' ? textIn(data) : undefined;
  if (read && 'problem' in read) return read.problem;
  // In the message itself, its tokens are bounded and the runner's mark is quoted, as for any other text.
  if (read)
    return {
      ...block,
      type: 'document',
      source: { type: 'text', media_type: 'text/plain', data: read.text },
    };
  const fit = await fitBinary(data);
  if (typeof fit === 'string') return fit;
  if (fit === data) return block;
  return { ...block, source: { ...block.source, data: Buffer.from(fit).toString('base64') } } as ContentBlock;
}

/** The same for a task or a message. Throws a `UsageError`. What is malformed is left for `splitContent` to refuse. */
export async function fitContent(what: string, given: Content): Promise<Content> {
  if (typeof given === 'string' || shapeProblem(what, given) || !given.some(isInline)) return given;
  const blocks = [];
  for (const [at, block] of given.entries()) {
    const fit = await fitBlock(block);
    const title = block.type === 'document' && block.title;
    if (typeof fit === 'string')
      throw new UsageError(
        `Cannot attach ${title ? `"${title}"` : `block ${at + 1} of the ${what}`}: ${fit}.`,
      );
    blocks.push(fit);
  }
  return blocks;
}

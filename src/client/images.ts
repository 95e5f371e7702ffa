// Makes an image fit to send: upright, of a size that a model reads, and without what a camera wrote about it.
import type { Metadata, Sharp } from 'sharp';
import { messageOf } from '../core/errors';
import { LARGE_SIDE, MAX_FILE_BYTES } from '../core/files/attachments';

/** The API scales down what is larger. Below this, a screenshot keeps the coordinates that its tool goes by. */
const LONGEST_READ = 2576;
/** Above the 200 million of the largest phone cameras. */
const MOST_PIXELS = 250_000_000;

const SENT_AS_IS = ['png', 'jpeg', 'gif', 'webp'];

// eslint-disable-next-line @typescript-eslint/no-require-imports
const sharp = () => require('sharp') as (data: Uint8Array, options: object) => Sharp;

/** The same bytes if they need no change, so that doing this twice loses nothing. Otherwise a string says why not. */
export async function fitImage(data: Uint8Array): Promise<Uint8Array | string> {
  const open = sharp();
  try {
    // Cameras write files that draw warnings, and that every viewer shows.
    const image = open(data, { failOn: 'error', autoOrient: true, limitInputPixels: false });
    const about = await image.metadata();
    const problem = problemWith(about);
    if (problem) return problem;
    if (!isFit(about, data.length)) return await redrawn(image, about, data.length);
    // Only reading every pixel finds a file that was cut short.
    await image.resize(8, 8, { fit: 'fill' }).raw().toBuffer();
    return data;
  } catch (error) {
    return `the image is damaged (${messageOf(error)
      .split('\n')[0]!
      .replace(/[:\s]+$/, '')})`;
  }
}

/** A JPEG of at most `bytes`. It gives up quality before size, so that a screenshot keeps its coordinates. */
export async function shrinkImage(data: Uint8Array, bytes: number): Promise<Uint8Array> {
  const image = sharp()(data, { failOn: 'error', autoOrient: true }).flatten({ background: 'white' });
  for (let [quality, side] = [85, LONGEST_READ]; ;) {
    const jpeg = await image
      .resize(side, side, { fit: 'inside', withoutEnlargement: true })
      .jpeg({ quality })
      .toBuffer();
    if (jpeg.length <= bytes) return jpeg;
    if (quality > 45) quality -= 20;
    else side = Math.floor(side * 0.75);
  }
}

function problemWith({ format, width, height, pages = 1 }: Metadata): string | undefined {
  if (width * height > MOST_PIXELS)
    return `an image may have ${MOST_PIXELS / 1e6} million pixels, and this is ${width} × ${height}`;
  return format === 'tiff' && pages > 1 ? `it is a TIFF of ${pages} pages: save it as a PDF` : undefined;
}

const isLarge = ({ width, height }: Metadata, bytes: number) =>
  Math.max(width, height) > LONGEST_READ || bytes > MAX_FILE_BYTES;

/** A place can be named in any of these records, and the first also says which way is up. */
const hasRecords = ({ exif, xmp, iptc, comments }: Metadata) => Boolean(exif ?? xmp ?? iptc ?? comments);

const isFit = (about: Metadata, bytes: number) =>
  SENT_AS_IS.includes(about.format) && about.space !== 'cmyk' && !hasRecords(about) && !isLarge(about, bytes);

/** sharp writes no metadata. Of an animation it keeps the first frame, which is all that a model sees. */
async function redrawn(image: Sharp, about: Metadata, bytes: number): Promise<Uint8Array> {
  const scaled = () => image.resize(LARGE_SIDE, LARGE_SIDE, { fit: 'inside', withoutEnlargement: true });
  if (isLarge(about, bytes)) scaled();
  // JPEG would blur the text of a screenshot, and has no transparency.
  if (about.hasAlpha || about.format === 'png' || about.format === 'gif') {
    const png = await image.clone().png().toBuffer();
    if (png.length <= MAX_FILE_BYTES / 2) return png;
  }
  const jpeg = await image.flatten({ background: 'white' }).jpeg({ quality: 85 }).toBuffer();
  return jpeg.length <= MAX_FILE_BYTES ? jpeg : scaled().toBuffer();
}

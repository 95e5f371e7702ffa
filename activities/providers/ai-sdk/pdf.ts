// The two things that a PDF is billed by. Both may come out too high, as when a file keeps its earlier versions.
import { constants, inflateSync } from 'node:zlib';
import { MB } from '../../../src/core/files/attachments';

/** A file of 5 MB can unpack to a thousand times that. */
const MOST_UNPACKED_BYTES = 128 * MB;

/** Undefined if no page can be found, as in a file that is encrypted, or if it unpacks to too much. */
export function readPdf(file: Buffer): { pages: number; textBytes: number } | undefined {
  const whole = file.toString('latin1');
  const found = { pages: 0, listed: 0, textBytes: 0 };
  const read = (text: string) => {
    found.pages += text.match(/\/Type\s*\/Page\b/g)?.length ?? 0;
    // One page may be listed many times.
    if (/\/Type\s*\/Pages\b/.test(text))
      for (const [, kids = ''] of text.matchAll(/\/Kids\s*\[([\d\sR]*)\]/g))
        found.listed = Math.max(found.listed, kids.split('R').length - 1);
  };
  read(whole);

  let room = MOST_UNPACKED_BYTES;
  const starts = /(?<!end)stream\r?\n/g;
  for (let start; (start = starts.exec(whole));) {
    const [from, to] = [starts.lastIndex, whole.indexOf('endstream', starts.lastIndex)];
    if (to < 0) break;
    starts.lastIndex = to;
    const head = whole
      .slice(Math.max(0, start.index - 500), start.index)
      .split('obj')
      .at(-1)!;
    if (/\/Subtype\s*\/Image\b|\/Length1\b/.test(head)) continue;
    const unpacked = unpack(file.subarray(from, to), room);
    if (unpacked === 'too large') return undefined;
    room -= unpacked?.length ?? 0;
    const text = unpacked?.toString('latin1') ?? whole.slice(from, to);
    if (unpacked) read(text);
    if (/\bBT\b/.test(text) && /\bTf\b/.test(text)) found.textBytes += shownBytes(text);
  }
  const pages = Math.max(found.pages, found.listed);
  return pages > 0 ? { pages, textBytes: found.textBytes } : undefined;
}

/** Undefined for a stream that is not packed, or not by Flate. */
function unpack(packed: Buffer, room: number): Buffer | 'too large' | undefined {
  try {
    return inflateSync(packed, { maxOutputLength: room + 1, finishFlush: constants.Z_SYNC_FLUSH });
  } catch (error) {
    return (error as { code?: string }).code === 'ERR_BUFFER_TOO_LARGE' ? 'too large' : undefined;
  }
}

/** The bytes of the strings that a page draws, with one for a space after each. */
function shownBytes(commands: string): number {
  let bytes = 0;
  for (const [string] of commands.replace(/\\[^]/g, '_').matchAll(/\([^()]*\)|<[\da-f\s]+>/gi))
    bytes += 1 + Math.ceil((string.length - 2) / (string.startsWith('<') ? 2 : 1));
  return bytes;
}

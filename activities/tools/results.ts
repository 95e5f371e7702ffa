// Turns whatever a tool returns or throws into a result that the API and Temporal will both accept.
import { types } from 'node:util';
import stringify from 'safe-stable-stringify';
import { z } from 'zod';
import { isNoResults, isToolFailure } from '../../src/agent/define';
import type { Redact } from '../../src/agent/secrets';
import { attachmentOf, fileOf, kindOf } from '../../src/client/attachments';
import { bytesOf, fitBinary, textIn } from '../../src/client/given-files';
import { loadProblem, MAX_MESSAGE_BYTES, megabytes } from '../../src/core/files/attachments';
import { latestRulebook } from '../../src/core/rulebook';
import { cut } from '../../src/core/text';
import { classify, ERROR_CLASSES } from '../../src/core/tools/error-classes';
import {
  errorResult,
  undelivered,
  type Image,
  type ToolError,
  type ToolResult,
} from '../../src/core/tools/results';
import type { File } from '../../src/history/files/files';
import { bodyText, errorText } from './error-text';

export interface Caps {
  textBytes: number;
  imageBytes: number;
  /** Absent under rulebook 1. The files of a result are put in `files`, to be stored before it is given. */
  attachments?: { bytes: number; files: File[] };
  redact: Redact;
}

type ErrorCaps = Pick<Caps, 'textBytes' | 'redact'>;

/** Content blocks as the Anthropic SDK and MCP write them. Strict, so that a tool's own records stay records. */
const extras = {
  annotations: z.unknown().optional(),
  _meta: z.unknown().optional(),
  cache_control: z.unknown().optional(),
};
const source = z.looseObject({ type: z.string(), data: z.unknown().optional() });
const contentBlocks = z
  .array(
    z.union([
      z.strictObject({
        type: z.literal('text'),
        text: z.string(),
        citations: z.unknown().optional(),
        ...extras,
      }),
      z.looseObject({ type: z.enum(['image', 'document']), source }),
      z.looseObject({ type: z.enum(['image', 'audio']), data: z.string(), mimeType: z.string() }),
    ]),
  )
  .min(1);

const toJson = stringify.configure({ deterministic: false, maximumDepth: 100, maximumBreadth: 100_000 });

export async function fromReturned(value: unknown, caps: Caps): Promise<ToolResult> {
  const fit = (text: string) => cut(caps.redact(text), caps.textBytes);
  try {
    if (isNoResults(value)) return { status: 'no_results', text: fit(String(value.message)) };
    if (caps.attachments) return await withFiles(partsOf(value), caps.attachments, fit);
    const texts: string[] = [];
    const images: Image[] = [];
    let room = caps.imageBytes;
    for (const part of partsOf(value)) {
      const image = typeof part === 'string' ? part : imageIn(part, room);
      if (typeof image === 'string') texts.push(image);
      else room -= images[images.push(image) - 1]!.data.length;
    }
    const text = fit(texts.join('\n'));
    if (images.length > 0) return { status: 'ok', text: text.trim() ? text : '(image)', images };
    return { status: 'ok', text: text.trim() ? text : '(no output)' };
  } catch {
    // The tool did its work, so this is no error for the model to retry.
    return { status: 'ok', text: '[The tool finished, but its result could not be turned into text.]' };
  }
}

async function withFiles(
  parts: Part[],
  room: NonNullable<Caps['attachments']>,
  fit: (text: string) => string,
): Promise<ToolResult> {
  const text = fit(parts.filter((part) => typeof part === 'string').join('\n'));
  const refused = (why: string) => undelivered(latestRulebook(), `${why}.`, text);
  const files: File[] = [];
  let left = room.bytes;
  for (const part of parts) {
    if (typeof part === 'string') continue;
    if (part.data === undefined) return refused(`a block of type ${part.type} needs its data as base64`);
    const data = await fitBinary(part.data);
    const file = typeof data === 'string' ? data : fileOf(data);
    if (typeof file === 'string') return refused(file);
    files.push(file);
    left -= file.data.length;
    if (left < 0)
      return refused(`the attachments of one turn may take ${megabytes(MAX_MESSAGE_BYTES)} in all`);
  }
  if (files.length === 0) return { status: 'ok', text: text.trim() ? text : '(no output)' };
  const attachments = files.map((file) => attachmentOf(file));
  const problem = loadProblem(attachments, 'one turn');
  if (problem) return refused(problem);
  room.files.push(...files);
  return { status: 'ok', text: text.trim() ? text : `(${attachments[0]!.type})`, attachments };
}

function imageIn({ type, data }: Binary, room: number): Image | string {
  if (type !== 'image' || data === undefined)
    return `[A block of type ${type} was left out: only text and image data can be shown.]`;
  return imageOrNote(
    typeof data === 'string' ? Buffer.from(data.replace(/^data:[^,]*,/, ''), 'base64') : data,
    room,
  );
}

/** All the text of what a tool returned, before it is cut. */
export const wholeText = (value: unknown): string =>
  isNoResults(value)
    ? String(value.message)
    : partsOf(value)
        .filter((part) => typeof part === 'string')
        .join('\n');

/** Bytes or base64, and the type of block that they came in. */
interface Binary {
  type: string;
  data?: Uint8Array | string;
}

type Part = string | Binary;

function partsOf(value: unknown): Part[] {
  if (typeof value === 'string') return [value];
  if (types.isUint8Array(value)) return [textOr({ type: 'image', data: value })];
  if (types.isAnyArrayBuffer(value)) return partsOf(new Uint8Array(value));
  // As JSON, bytes would be a list of numbers.
  if (Array.isArray(value) && value.some(types.isUint8Array)) return value.flatMap(partsOf);
  const list: unknown[] = Array.isArray(value) ? value : [value];
  const typed = list.every((item) => typeof item === 'object' && item !== null && 'type' in item);
  const blocks = typed ? contentBlocks.safeParse(list).data : undefined;
  if (!blocks) return [toJson(value, readable) ?? ''];
  return blocks.flatMap((block): Part | Part[] => {
    if (block.type === 'text') return block.text;
    const from = source.safeParse(block.source).data;
    const data = from?.data ?? block.data;
    if (from?.type === 'text' && typeof data === 'string') return data;
    if (from?.type === 'content') return partsOf(from.content);
    if (typeof data !== 'string' && !types.isUint8Array(data)) return { type: block.type };
    return block.type === 'document' ? textOr({ type: block.type, data }) : { type: block.type, data };
  });
}

/** The bytes of a text file are text like any other, which is redacted, shown to hooks, and paged. */
function textOr(part: Required<Binary>): Part {
  const data = bytesOf(part.data);
  const read = typeof data === 'string' ? undefined : textIn(data);
  return read && 'text' in read ? read.text : part;
}

/** JSON would show these as `{}`. */
function readable(_key: string, value: unknown): unknown {
  if (types.isMap(value) || types.isSet(value)) return [...value];
  return types.isNativeError(value) ? `${value.name}: ${value.message}` : value;
}

/** As `fromThrown`, with the body of a failed HTTP response, which may have yet to be read. */
export async function fromRejected(error: unknown, caps: ErrorCaps, now: number): Promise<ToolError> {
  return fromThrown(error, caps, now, await bodyText(error).catch(() => ''));
}

export function fromThrown(error: unknown, caps: ErrorCaps, now: number, body = ''): ToolError {
  const fit = (text: unknown, bytes: number) => cut(caps.redact(String(text)), bytes);
  try {
    const fault = classify(error, now, errorText(error, body));
    const result = errorResult({
      ...fault,
      message: fit(fault.message.trim() || 'The tool failed.', caps.textBytes),
    });
    if (!isToolFailure(error)) return result;
    return {
      ...result,
      errorClass: ERROR_CLASSES.find((known) => known === error.errorClass) ?? result.errorClass,
      advice: error.advice ? fit(error.advice, 1000) : undefined,
      retryAfterMs: Number.isFinite(error.retryAfterMs) ? error.retryAfterMs : result.retryAfterMs,
      outcome: error.nothingHappened ? 'harmless' : undefined,
    };
  } catch {
    return errorResult({
      errorClass: 'unknown',
      message: 'The tool failed with an error that could not be read.',
    });
  }
}

// Runs of rulebook 1 keep their images in the history.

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

/** A page of a stored result, or a result from an earlier run. `afterTool` has seen its text, and is not asked again. */
export class Settled {
  constructor(
    readonly value: unknown,
    readonly error?: ToolError,
  ) {}
}

// Turns whatever a tool returns or throws into a result that the API and Temporal will both accept.
import { types } from 'node:util';
import stringify from 'safe-stable-stringify';
import { z } from 'zod';
import { isNoResults, isToolFailure } from '../../src/agent/define';
import type { Redact } from '../../src/agent/secrets';
import { cut } from '../../src/core/text';
import { classify, ERROR_CLASSES } from '../../src/core/tools/error-classes';
import { errorResult, type Image, type ToolError, type ToolResult } from '../../src/core/tools/results';
import { bodyText, errorText } from './error-text';
import { imageOrNote } from './images';

export interface Caps {
  textBytes: number;
  imageBytes: number;
  redact: Redact;
}

type ErrorCaps = Pick<Caps, 'textBytes' | 'redact'>;

/** Content blocks as the Anthropic SDK and MCP write them. Strict, so that a tool's own records stay records. */
const extras = {
  annotations: z.unknown().optional(),
  _meta: z.unknown().optional(),
  cache_control: z.unknown().optional(),
};
const source = z.looseObject({ type: z.string(), data: z.string().optional() });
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

export function fromReturned(value: unknown, caps: Caps): ToolResult {
  const fit = (text: string) => cut(caps.redact(text), caps.textBytes);
  try {
    if (isNoResults(value)) return { status: 'no_results', text: fit(String(value.message)) };
    const texts: string[] = [];
    const images: Image[] = [];
    let room = caps.imageBytes;
    for (const part of partsOf(value)) {
      const image = typeof part === 'string' ? part : imageOrNote(part, room);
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

/** All the text of what a tool returned, before it is cut. */
export const wholeText = (value: unknown): string =>
  isNoResults(value)
    ? String(value.message)
    : partsOf(value)
        .filter((part) => typeof part === 'string')
        .join('\n');

function partsOf(value: unknown): (string | Uint8Array)[] {
  if (typeof value === 'string' || types.isUint8Array(value)) return [value];
  if (types.isAnyArrayBuffer(value)) return [new Uint8Array(value)];
  const list: unknown[] = Array.isArray(value) ? value : [value];
  const typed = list.every((item) => typeof item === 'object' && item !== null && 'type' in item);
  const blocks = typed ? contentBlocks.safeParse(list).data : undefined;
  if (!blocks) return [toJson(value, readable) ?? ''];
  return blocks.map((block) => {
    if (block.type === 'text') return block.text;
    const data = source.safeParse(block.source).data?.data ?? block.data;
    if (block.type === 'image' && typeof data === 'string')
      return Buffer.from(data.replace(/^data:[^,]*,/, ''), 'base64');
    return `[A block of type ${block.type} was left out: only text and image data can be shown.]`;
  });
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

// Turns the result of `tools/call` into what a tool of the user's own would return or throw.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { ToolFailure } from '../../src/agent/define';
import { isRecord } from '../../src/core/json';

type Block = { type: string; text?: string; data?: string; mimeType?: string; source?: object };

const contentBlock = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  resource: z.looseObject({}).optional(),
});

export function contentOf({ content, structuredContent, isError }: Record<string, unknown>): unknown {
  const blocks = [content ?? []].flat().map(blockOf);
  const texts = blocks.flatMap(({ text }) => text ?? []);
  // Some servers write null for a field that they do not use.
  if (structuredContent !== undefined && structuredContent !== null && !repeats(texts, structuredContent))
    blocks.push({ type: 'text', text: JSON.stringify(structuredContent) });
  if (!isError) return blocks.length > 0 ? blocks : '';
  const message = blocks.map((block) => block.text ?? '').join('\n');
  throw new ToolFailure(message, { errorClass: message.includes('-32602') ? 'validation' : 'unknown' });
}

function blockOf(given: unknown): Block {
  const block = contentBlock.safeParse(given).data;
  if (block?.type === 'image' || block?.type === 'audio')
    return { type: block.type, data: String(block.data), mimeType: String(block.mimeType) };
  if (typeof block?.resource?.blob === 'string')
    return { type: 'document', source: { type: 'base64', data: block.resource.blob } };
  const text = block?.text ?? block?.resource?.text ?? given;
  return { type: 'text', text: typeof text === 'string' ? text : JSON.stringify(given) };
}

/** Whether the text blocks already say all that the structured content does. */
function repeats(texts: string[], structured: unknown): boolean {
  const values = texts.map(parsed);
  const said = (value: unknown) =>
    [...texts, ...values].some((one) => isDeepStrictEqual(one, value)) ||
    (values.length > 0 && isDeepStrictEqual(values, value));
  if (said(structured)) return true;
  if (!isRecord(structured)) return false;
  // SDKs wrap a value that is no object, as { result: ... } or { content: ... }, and give it bare as the text.
  const keys = Object.keys(structured);
  if (keys.length === 1 && /^(result|content)$/.test(keys[0]!) && said(structured[keys[0]!])) return true;
  const forms = [JSON.stringify(structured), JSON.stringify(structured, null, 2)];
  return texts.some((text) => forms.some((form) => text.includes(form)));
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

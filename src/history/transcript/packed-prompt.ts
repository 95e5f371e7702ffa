// The schemas of many deferred tools would not fit in a payload, or would fill the store. They compress well.
import { gunzipSync, gzipSync } from 'node:zlib';
import type { StoredPrompt } from '../../core/run/protocol';
import { sizeOf } from '../../core/text';
import type { Prompt } from '../../core/transcript/context';
import { isDeferred } from '../../core/transcript/tool-references';

/** Smaller lists stay readable in Temporal's UI. */
const LEAST_PACKED_BYTES = 128 * 1024;

export function packPrompt(prompt: Prompt): StoredPrompt {
  const { tools, ...rest } = prompt;
  if (!tools?.some(isDeferred) || sizeOf(tools) < LEAST_PACKED_BYTES) return prompt;
  return { ...rest, packedTools: gzipSync(JSON.stringify(tools)).toString('base64') };
}

export function unpackPrompt({ packedTools, ...prompt }: StoredPrompt): Prompt {
  if (packedTools === undefined) return prompt;
  const json = gunzipSync(Buffer.from(packedTools, 'base64')).toString();
  return { ...prompt, tools: JSON.parse(json) as Prompt['tools'] };
}

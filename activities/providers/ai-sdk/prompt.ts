// The stored transcript as an AI SDK prompt. It depends on nothing else, so every worker sends the same bytes.
import { UsageError } from '../../../src/core/errors';
import { hash } from '../../../src/core/ids';
import { blocksOf, type Block, type Message } from '../../../src/core/transcript/messages';
import type { DocumentBlock, ImageBlock } from '../../../src/core/transcript/types';
import { sealIn } from './seals';
import type { Part, PromptMessage } from './specification';
import type { Target } from './target';
import { sentName } from './tools';

/** By the id in the transcript, what each call was sent as. */
type Calls = Map<string, { toolCallId: string; toolName: string }>;

export function promptOf(messages: Message[], target: Target): PromptMessage[] {
  const calls: Calls = new Map();
  return messages
    .flatMap(({ role, content }) =>
      role === 'user'
        ? fromUser(blocksOf(content), calls, target)
        : fromModel(blocksOf(content), calls, target),
    )
    .filter(({ content }) => content.length > 0);
}

/** Google's word for a call that another model made. Its own adapter adds this itself. */
const UNSIGNED = { google: { thoughtSignature: 'skip_thought_signature_validator' } };

function fromModel(blocks: Block[], calls: Calls, target: Target): PromptMessage {
  const { signer, adapter, gemini = 0, isOpenRouter } = target;
  const seals = blocks.map((block) => sealIn(block, signer));
  const isSigned = seals.some((seal) => seal?.of === 'call' && seal.options);
  const unsigned =
    adapter === 'compatible' && gemini >= 3 && !isOpenRouter && !isSigned ? UNSIGNED : undefined;

  const content = blocks.flatMap((block, at): Part | [] => {
    const [own, next] = [seals[at], seals[at + 1]];
    if (block.type === 'thinking' && own)
      return { type: 'reasoning', text: block.thinking, providerOptions: own.options };
    if (own?.of === 'text' && own.blank !== undefined)
      return { type: 'text', text: own.blank, providerOptions: own.options };
    if (block.type === 'text' && block.text.trim() !== '') {
      const providerOptions = next?.of === 'text' && next.blank === undefined ? next.options : undefined;
      return { type: 'text', text: block.text, providerOptions };
    }
    if (block.type !== 'tool_use') return [];
    const seal = next?.of === 'call' && next.id === block.id ? next : undefined;
    const call = { toolCallId: seal?.givenId ?? sentId(block.id, target), toolName: sentName(block.name) };
    calls.set(block.id, call);
    return { type: 'tool-call', ...call, input: block.input, providerOptions: seal?.options ?? unsigned };
  });
  return {
    role: 'assistant',
    content,
    providerOptions: seals.find((seal) => seal?.of === 'message')?.options,
  };
}

/** OpenAI takes an id of 40 characters, and Mistral only one of nine letters and digits. */
export function sentId(id: string, { model }: Target): string {
  const fits = /[a-z]stral|mixtral/i.test(model.modelId) ? /^[a-z\d]{9}$/i : /^[\w-]{1,40}$/;
  return fits.test(id) ? id : hash(id).slice(0, 9);
}

/** Few APIs take a file inside a tool's result, and all take one in the message after it. */
function fromUser(blocks: Block[], calls: Calls, target: Target): PromptMessage[] {
  const results: Part[] = [];
  const rest: Part[] = [];
  for (const block of blocks) {
    if (block.type !== 'tool_result') {
      rest.push(...partsOf(block, target));
      continue;
    }
    const parts = blocksOf(block.content).flatMap((inner) => partsOf(inner, target));
    const call = calls.get(block.tool_use_id);
    if (!call) {
      rest.push(...parts);
      continue;
    }
    const value = parts.map((part) => (part.type === 'text' ? part.text : '[attached below]')).join('\n');
    results.push({
      type: 'tool-result',
      ...call,
      output: { type: block.is_error ? 'error-text' : 'text', value },
    });
    const files = parts.filter(({ type }) => type === 'file');
    if (files.length > 0) rest.push(text(`Attached to the result of call ${call.toolCallId}:`), ...files);
  }
  return [
    { role: 'tool', content: results },
    { role: 'user', content: rest },
  ];
}

const text = (text: string): Part => ({ type: 'text', text });

function partsOf(block: Block, target: Target): Part[] {
  switch (block.type) {
    case 'text':
      return [text(block.text)];
    case 'image':
      return [fileOf(block, target)];
    case 'document': {
      const { source, title, context } = block;
      const heading = [title && `Document: ${title}`, context].filter(Boolean).join('\n');
      const body =
        source.type === 'text'
          ? [text(source.data)]
          : source.type === 'content'
            ? blocksOf(source.content).flatMap((inner) => partsOf(inner, target))
            : [fileOf(block, target)];
      // Some adapters join texts with nothing between them.
      return heading ? [text(`${heading}\n`), ...body] : body;
    }
    case 'search_result':
      return [text([block.title, block.source, ...block.content.map((part) => part.text)].join('\n'))];
    default: {
      const { tool_name: found } = block as { tool_name?: string };
      return found ? [text(`You can now call ${sentName(found)}.`)] : [];
    }
  }
}

function fileOf({ type, source }: ImageBlock | DocumentBlock, { model }: Target): Part {
  if (source.type !== 'base64' && source.type !== 'url') {
    throw new UsageError(
      `${model.modelId} cannot read a file that is kept in Anthropic's Files API: attach the file itself.`,
    );
  }
  const isV3 = model.specificationVersion === 'v3';
  const data =
    source.type === 'base64'
      ? isV3
        ? source.data
        : { type: 'data', data: source.data }
      : isV3
        ? new URL(source.url)
        : { type: 'url', url: new URL(source.url) };
  if (type === 'document')
    return { type: 'file', mediaType: 'application/pdf', filename: 'document.pdf', data };
  const mediaType = source.type === 'base64' ? source.media_type : imageTypeAt(source.url);
  // By default OpenAI's later models take an image at its full size, which the bound does not cover.
  return { type: 'file', mediaType, data, providerOptions: { openai: { imageDetail: 'high' } } };
}

/** Gemini must be told the type of an image that it fetches. */
const imageTypeAt = (url: string) =>
  `image/${/\.(png|gif|webp)$/i.exec(new URL(url).pathname)?.[1]?.toLowerCase() ?? 'jpeg'}`;

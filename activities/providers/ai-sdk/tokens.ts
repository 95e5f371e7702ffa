// What can be said of a number of tokens without the model's tokenizer.
import type { Usage } from '../../../src/core/budget/cost';
import type { RequestBody } from '../../../src/core/model/request';
import { sizeOf } from '../../../src/core/text';
import { blocksOf, flatten, type Block } from '../../../src/core/transcript/messages';
import { readPdf } from './pdf';
import { sealIn } from './seals';
import { boundsFor, type Target } from './target';

export const promptTokensIn = (usage: Usage): number =>
  (usage.input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);

/** Tokenizers split text at spaces, so each of these words is at least a token. */
const wordsIn = (text: string) => text.match(/\s[\p{L}\p{N}]{3}/gu)?.length ?? 0;

/** No server's context is smaller, so a lower count is a mistake of another kind. */
const LEAST_CONTEXT_TOKENS = 1024;

/** Whether the server counted fewer tokens than the prompt must have, as Ollama does when it drops what does not fit. */
export const isCut = ({ system, messages }: RequestBody, counted: number, { adapter }: Target): boolean =>
  adapter !== 'google' &&
  counted >= LEAST_CONTEXT_TOKENS &&
  counted < 0.9 * wordsIn(flatten([{ role: 'user', content: system ?? '' }, ...messages]));

/** A guess, for telling a prompt that can never pass a quota from one that must wait. Each digit is a token. */
export function likelyTokens({ messages }: RequestBody): number {
  const text = flatten(messages);
  const digits = text.length - text.replace(/\d+/g, '').length;
  return digits + (Buffer.byteLength(text) - digits) / 3;
}

/** The fewest tokens that a stream can have had so far. */
export class OutputMeter {
  private deltas = 0;
  private bytes = 0;
  private words = 0;

  add(delta: string): void {
    this.deltas += 1;
    this.bytes += Buffer.byteLength(delta);
    this.words += wordsIn(delta);
  }

  /** A server sends at least a token at a time, but a gateway may split that into characters. */
  get tokens(): number {
    return Math.max(this.words, Math.min(this.deltas, this.bytes / 4));
  }
}

/** For what a server writes around the tools and the messages. */
const FRAMING_TOKENS = 2000;
/** A page is billed as its picture and its text. Gemini's picture is at most 1,120 tokens. */
const PAGE_TOKENS = { picture: 3000, geminiPicture: 1120, leastText: 3000 };

/**
 * An upper bound on a request that has a PDF. Undefined if it has none, since the run then has a closer bound of its
 * own, or if the pages cannot be counted.
 */
export function boundWithPdfs({ messages, ...prompt }: RequestBody, target: Target): number | undefined {
  const blocks = messages
    .flatMap(({ content }) => blocksOf(content))
    .flatMap((block) =>
      block.type === 'tool_result' ? [{ ...block, content: '' }, ...blocksOf(block.content)] : block,
    );
  if (!blocks.some(isPdf)) return undefined;
  const { tokensPerByte, imageTokens } = boundsFor(target);
  const picture = target.gemini
    ? PAGE_TOKENS.geminiPicture
    : target.model.modelId.includes('gpt-4o-mini')
      ? imageTokens
      : PAGE_TOKENS.picture;

  function bound(block: Block): number {
    if (block.type === 'image') return imageTokens;
    if (block.type === 'document' && isPdf(block)) {
      const { source, ...labels } = block;
      const pdf = source.type === 'base64' ? readPdf(Buffer.from(source.data, 'base64')) : undefined;
      if (!pdf) return NaN;
      const text = Math.max(pdf.textBytes, pdf.pages * PAGE_TOKENS.leastText);
      return pdf.pages * picture + text + sizeOf(labels) * tokensPerByte;
    }
    const seal = sealIn(block, target.signer);
    return seal?.of === 'message' && seal.hiddenTokens ? seal.hiddenTokens : sizeOf(block) * tokensPerByte;
  }
  const tokens = blocks.reduce(
    (sum, block) => sum + bound(block),
    FRAMING_TOKENS + sizeOf(prompt) * tokensPerByte,
  );
  return Number.isNaN(tokens) ? undefined : tokens;
}

const isPdf = (block: Block) =>
  block.type === 'document' && block.source.type !== 'text' && block.source.type !== 'content';

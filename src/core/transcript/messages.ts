import { attachmentsIn } from '../files/attachments';
import { sizeOf } from '../text';
import type { ToolCall } from '../tools/calls';
import { sendable, type Content } from './content';
import type { Block, Message, MessageFacts, ResultBlock } from './types';

export type { Block, Message };

export const userMessage = (content: Content): Message => ({ role: 'user', content: sendable(content) });

export const withoutFacts = (messages: Message[]): Message[] =>
  messages.map(({ facts, ...message }) => message);

export const factsOf = (messages: Message[]): (MessageFacts | null)[] =>
  messages.map(({ facts }) => facts ?? null);

export function blocksOf(content: Message['content'] | ResultBlock['content']): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : ((content ?? []) as Block[]);
}

export function textOf(content: Parameters<typeof blocksOf>[0]): string {
  return blocksOf(content)
    .map((block, at, all) => (block.type === 'text' && !isSpacer(block, at, all) ? block.text : ''))
    .join('');
}

export const isThinking = ({ type }: Block): boolean => type === 'thinking' || type === 'redacted_thinking';

/** Blank text between thinking blocks. It says nothing, but the API refuses the thinking if it comes back without. */
export const isSpacer = (block: Block, at: number, all: Block[]): boolean =>
  block.type === 'text' &&
  block.text.trim() === '' &&
  all.slice(0, at).some(isThinking) &&
  all.slice(at).some(isThinking);

/** A spacer stays and goes with the thinking around it. */
export const isOfThinking = (block: Block, at: number, all: Block[]): boolean =>
  isThinking(block) || isSpacer(block, at, all);

/** Begins the signature of what a model of the AI SDK leaves in thinking blocks. */
export const SEAL_PREFIX = 'ai-sdk:';

export const signatureOf = (block?: Block): string =>
  block?.type === 'thinking' ? block.signature : block?.type === 'redacted_thinking' ? block.data : '';

export function callsOf(content: Message['content']): ToolCall[] {
  return blocksOf(content).flatMap((block) =>
    block.type === 'tool_use' ? { id: block.id, name: block.name, input: block.input } : [],
  );
}

/** What a provider promises of the size of a request. Every reservation rests on it. */
export interface Bounds {
  /** A tokenizer marks capitals and rewrites rare characters, so text can have more tokens than bytes. */
  tokensPerByte: number;
  /** Above the cost of the largest image that its models accept. */
  imageTokens: number;
  /** Text and base64 together, if it takes less than the rulebook allows. */
  requestBytes?: number;
  /** Each PDF counts towards the most images that a request may hold. */
  pdfsAreImages?: true;
}

/** The bounds of every run that was frozen without any, so they can never change. */
export const DEFAULT_BOUNDS: Bounds = { tokensPerByte: 3, imageTokens: 6000 };

export const boundsOf = (route: { bounds?: Bounds }): Bounds => route.bounds ?? DEFAULT_BOUNDS;

const MESSAGE_FRAMING_BYTES = 64;

const imagesIn = (messages: Message[]) =>
  messages
    .flatMap(({ content }) => blocksOf(content))
    .flatMap((block) => (block.type === 'tool_result' ? blocksOf(block.content) : block))
    .filter((block) => block.type === 'image');

/** With an allowance for what the API writes around each message. */
export const textBytesIn = (messages: Message[]): number =>
  sizeOf(withoutFacts(messages)) - sizeOf(imagesIn(messages)) + messages.length * MESSAGE_FRAMING_BYTES;

/** An upper bound on the tokens of messages, at so many for a byte of text. A PDF has none, and counts as a page. */
export function tokenBound(messages: Message[], perByte = 1, { imageTokens } = DEFAULT_BOUNDS): number {
  const pdfs = attachmentsIn(messages).filter(({ type }) => type === 'document');
  return textBytesIn(messages) * perByte + (imagesIn(messages).length + pdfs.length) * imageTokens;
}

/** Whether `tokenBound` would be wrong: the messages hold a PDF, or name a file that the API fetches. */
export function hasUncountable(messages: Message[]): boolean {
  const isUncountable = (block: Block): boolean => {
    if (block.type === 'tool_result') return blocksOf(block.content).some(isUncountable);
    if (block.type === 'web_fetch_tool_result')
      return block.content.type === 'web_fetch_result' && isUncountable(block.content.content);
    if (block.type !== 'document') return block.type === 'container_upload';
    const { source } = block;
    return source.type === 'content'
      ? blocksOf(source.content).some(({ type }) => type === 'image')
      : source.type !== 'text';
  };
  return messages.some(({ content }) => blocksOf(content).some(isUncountable));
}

/** Messages as prose, without thinking or images. */
export function flatten(messages: Message[]): string {
  const line = (block: Block): string => {
    if (block.type === 'tool_use') return `called ${block.name}(${JSON.stringify(block.input)})`;
    if (block.type === 'tool_result') return `result: ${textOf(block.content)}`;
    if (block.type === 'document' && block.source.type === 'text') return block.source.data;
    return block.type === 'text' ? block.text : '';
  };
  return messages
    .map(({ role, content }) => `${role}: ${blocksOf(content).map(line).join('\n')}`)
    .join('\n\n');
}

/** A model's reply, reduced to what is safe to send back. */
export interface Reply {
  /** The API's stop reason, `oversized` for a reply too large for Temporal to carry, or `written_call`. */
  stopReason: string;
  content: Block[];
  stopDetails?: StopDetails;
  container?: Container;
  /** The ids of the calls whose arguments were nested too deeply to keep. `content` has them with none. */
  tooDeep?: string[];
}

/** Where the API's code execution keeps its files between requests. */
export interface Container {
  id: string;
  expiresAt: string;
}

/** What the model said to the user. A refusal's partial text is to be discarded. */
export const saidIn = ({ stopReason, content }: Reply): string =>
  stopReason === 'refusal' ? '' : textOf(content);

/** What the API said of a refusal. */
export interface StopDetails {
  type: string;
  category?: string | null;
  explanation?: string | null;
}

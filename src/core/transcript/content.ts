// What a person gives a run: a task or a message.
import stringify from 'safe-stable-stringify';
import { hash } from '../ids';
import { isRecord } from '../json';
import { sizeOf } from '../text';
import type { Block, DocumentBlock, ImageBlock, TextBlock } from './types';

export type ContentBlock = TextBlock | ImageBlock | DocumentBlock;

/** Text, or a list of text, image and document blocks. */
export type Content = string | ContentBlock[];

const MOST_BLOCKS = 1000;

/** Why stored content cannot be sent, as a sentence for a person. Data that is still inline counts as text. */
export function contentProblem(what: string, content: unknown, maxTextBytes: number): string | undefined {
  const problem = shapeProblem(what, content);
  if (problem || sizeOf(content) <= maxTextBytes) return problem;
  const fix = (typeof content === 'string' ? [] : (content as ContentBlock[])).some(isInline)
    ? 'send large attachments through AgentClient, which stores them apart'
    : 'put the material in a file that a tool can read';
  return `The ${what} is over the limit of ${maxTextBytes / 1024} KB: ${fix}.`;
}

/** Why a value is no `Content`, whatever its size. */
export function shapeProblem(what: string, content: unknown): string | undefined {
  const blank = `The ${what} is blank: say what the agent should do.`;
  if (isRecord(content) && 'type' in content) return `The ${what} is one block: put it in a list.`;
  if (!Array.isArray(content)) return typeof content === 'string' && content.trim() ? undefined : blank;
  if (content.length > MOST_BLOCKS) return `The ${what} has over ${MOST_BLOCKS} blocks: join or drop some.`;
  for (const [at, block] of content.entries()) {
    const problem = blockProblem(block);
    if (problem) return `Block ${at + 1} of the ${what} ${problem}.`;
  }
  return (content as ContentBlock[]).every(isBlank) ? blank : undefined;
}

/** The field that each kind of source keeps its text in. */
const SOURCE_FIELDS: Record<'image' | 'document', Record<string, string>> = {
  image: { base64: 'data', url: 'url', file: 'file_id' },
  document: { base64: 'data', url: 'url', file: 'file_id', text: 'data', content: 'content' },
};

function blockProblem(block: unknown): string | undefined {
  const { type, text, source, title, context } = isRecord(block) ? block : ({} as Record<string, unknown>);
  if (type === 'text') return typeof text === 'string' ? undefined : 'needs a string as its text';
  if (type !== 'image' && type !== 'document') return 'must have the type "text", "image" or "document"';
  const kinds = Object.keys(SOURCE_FIELDS[type]);
  if (!isRecord(source) || !kinds.includes(source.type as string))
    return `needs a source whose type is one of ${kinds.join(', ')}`;
  if ([title, context].some((label) => typeof (label ?? '') !== 'string'))
    return 'needs strings as its title and context';
  const field = SOURCE_FIELDS[type][source.type as string]!;
  const value = source[field];
  if (field === 'content' && Array.isArray(value)) {
    const isText = (part: unknown) => isRecord(part) && part.type === 'text' && typeof part.text === 'string';
    return value.every(isText) ? undefined : 'may hold only text: give each image a block of its own';
  }
  return typeof value === 'string' && value !== '' ? undefined : `needs a string as its source.${field}`;
}

const isBlank = (block: ContentBlock) => block.type === 'text' && block.text.trim() === '';

export const isInline = (block: Block): boolean =>
  (block.type === 'image' || block.type === 'document') && block.source.type === 'base64';

/** For display: the text, with a word for each attachment. It takes whatever a workflow was started with. */
export function contentText(content: Content): string {
  if (!Array.isArray(content)) return String(content);
  const shown = (block?: ContentBlock) => {
    if (block?.type === 'document') return `[document${block.title ? `: ${block.title}` : ''}]`;
    return block?.type === 'image' ? '[image]' : block?.text;
  };
  return content.map(shown).join('\n');
}

/** Leaves out what the API would refuse, and a caller's cache marks, which would change the price. */
export function sendable(content: Content): Content {
  if (typeof content === 'string') return content.toWellFormed();
  const mended = (key: string, value: unknown) =>
    key === 'cache_control' ? undefined : typeof value === 'string' ? value.toWellFormed() : value;
  const blocks = content
    .filter((block) => !isBlank(block))
    .map((block) => (block.type === 'text' ? { type: 'text', text: block.text } : block));
  return JSON.parse(JSON.stringify(blocks, mended)) as ContentBlock[];
}

export const contentHash = (content: Content): string =>
  hash(typeof content === 'string' ? content : (stringify(content) ?? ''));

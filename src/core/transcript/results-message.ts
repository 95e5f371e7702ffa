// Tool results as the model reads them.
import {
  attachmentsIn,
  loadProblem,
  tooManyImages,
  withoutAttachments,
  type Attachment,
} from '../files/attachments';
import { attachmentRules, RULEBOOKS, type Rulebook, type Wording } from '../rulebook';
import { cut, sizeOf } from '../text';
import {
  attachmentsOf,
  cutResult,
  imagesOf,
  notReached,
  toolsFoundBy,
  TURN_IMAGE_BYTES,
  undelivered,
  type Image,
  type ToolResult,
} from '../tools/results';
import { blocksOf, NOTE_PREFIX, textOf, type Message } from './messages';
import { referenceTo } from './tool-references';
import type { ImageBlock, ResultBlock, TextBlock } from './types';

/** The images in a context, which the API limits per request. */
export interface ImageCount {
  count: number;
  anyLarge: boolean;
}

const LARGE_SIDE = 2000;

const NOTE = `\n\n${NOTE_PREFIX}`;

/** A result as the model reads it, status first. */
function render(result: ToolResult, says: Wording): string {
  if (result.status === 'ok') return `ok\n${result.text}`;
  if (result.status === 'no_results') {
    return `no_results\n${result.text}\n${says.nothingToFind}`;
  }
  const advice =
    result.outcome === 'unsure'
      ? [says.unsure, result.advice]
      : [result.advice ?? says.advice[result.errorClass]];
  return `error: ${result.errorClass}\n${result.text}\nNext: ${advice.join(' ').trim()}`;
}

/** The inverse of `render`, for an exported transcript. Undefined where the guard saw no result. */
export function parseRendered(rendered: string): Pick<ToolResult, 'status' | 'text'> | undefined {
  const [first = '', ...lines] = rendered.split(NOTE)[0]!.split('\n');
  if (first === 'ok') return { status: 'ok', text: lines.join('\n') };
  const text = lines.slice(0, -1).join('\n');
  if (first === 'no_results') return { status: 'no_results', text };
  const unreached = RULEBOOKS.some(({ says }) => text === notReached(says).text);
  return first === 'error: worker_lost' || unreached ? undefined : { status: 'error', text };
}

export interface AnsweredCall {
  id: string;
  result: ToolResult;
  /** What the runner has to add, such as a warning. */
  notes?: string[];
}

/** The message that answers one turn's calls, within the turn's caps on text and the API's on images. */
export function resultsMessage(
  given: AnsweredCall[],
  textBytes: number,
  before: ImageCount,
  book: Rulebook,
  pageBytes = 0,
): { message: Message; images: ImageCount } {
  const { says } = book;
  const answers = withinOneMessage(given, book);
  const sizes = answers.map(({ result }) => sizeOf(result.text));
  const share = Math.max(fairShare(sizes, textBytes), pageBytes);
  let images = before;
  let imageRoom = TURN_IMAGE_BYTES;

  const imageBlock = ({ data, mediaType, longestSide }: Image): ImageBlock | TextBlock => {
    const next = { count: images.count + 1, anyLarge: images.anyLarge || longestSide > LARGE_SIDE };
    if (
      data.length > imageRoom ||
      tooManyImages({ images: next.count, largeImages: Number(next.anyLarge) })
    ) {
      return { type: 'text', text: says.imageLeftOut };
    }
    images = next;
    imageRoom -= data.length;
    return { type: 'image', source: { type: 'base64', media_type: mediaType, data } };
  };

  const content = answers.map(({ id, result, notes = [] }): ResultBlock => {
    const text = [render(cutResult(result, share, book), says), ...notes].join(NOTE);
    const attached = [
      ...imagesOf(result).map(imageBlock),
      ...attachmentsOf(result),
      ...toolsFoundBy(result).map(referenceTo),
    ];
    return {
      type: 'tool_result',
      tool_use_id: id,
      content: attached.length > 0 ? [{ type: 'text', text }, ...attached] : text,
      ...(result.status === 'error' && { is_error: true }),
    };
  });
  return { message: { role: 'user', content }, images };
}

/** Calls that ran together were each given all the room that was left. The earlier ones get it. */
function withinOneMessage(answers: AnsweredCall[], book: Rulebook): AnsweredCall[] {
  const taken: Attachment[] = [];
  return answers.map((answer) => {
    const own = attachmentsOf(answer.result);
    const problem = own.length > 0 && loadProblem([...taken, ...own], 'one turn');
    if (problem) return { ...answer, result: undelivered(book, `${problem}.`, answer.result.text) };
    taken.push(...own);
    return answer;
  });
}

/** The same message, with an error for each result that has attachments. */
export function withAttachmentsRefused(message: Message, why: string, book: Rulebook): Message {
  if (attachmentsIn([message]).length === 0) return message;
  const content = blocksOf(message.content).map((block) => {
    if (block.type !== 'tool_result' || !Array.isArray(block.content)) return block;
    if (block.content.some(({ type }) => type === 'tool_reference')) return block;
    const [shown = '', ...notes] = textOf(block.content).split(NOTE);
    const result = undelivered(book, why, parseRendered(shown)?.text ?? '');
    return { ...block, content: [render(result, book.says), ...notes].join(NOTE), is_error: true };
  });
  return { ...message, content };
}

/** The same messages with their tool results cut to about `bytes` in all, and without images or PDFs. */
export function shrinkResults(messages: Message[], bytes: number, book: Rulebook): Message[] {
  const { noRoom, leftOut } = attachmentRules(book).says;
  const told = messages.map((message) => withAttachmentsRefused(message, noRoom, book));
  return withoutAttachments(told, leftOut).map((message) => {
    if (typeof message.content === 'string' || message.role !== 'user') return message;
    const share = Math.floor(bytes / message.content.length);
    const content = message.content.map((block) =>
      block.type === 'tool_result' ? { ...block, content: cut(textOf(block.content), share) } : block,
    );
    return { ...message, content };
  });
}

/** The largest cap under which the sizes fit in `total`, so that small results stay whole. */
function fairShare(sizes: number[], total: number): number {
  let left = total;
  for (const [at, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - at));
    if (size > share) return share;
    left -= size;
  }
  return total;
}

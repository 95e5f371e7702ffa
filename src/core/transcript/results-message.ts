// Tool results as the model reads them.
import {
  attachmentsIn,
  loadProblem,
  tooManyImages,
  withoutAttachments,
  type Attachment,
} from '../files/attachments';
import { withoutUndefined } from '../json';
import { attachmentRules, type Rulebook, type Wording } from '../rulebook';
import { cut, sizeOf } from '../text';
import {
  attachmentsOf,
  cutResult,
  imagesOf,
  toolsFoundBy,
  TURN_IMAGE_BYTES,
  undelivered,
  type Image,
  type ToolResult,
} from '../tools/results';
import { MARK, quoted, resultsIn } from './authors';
import { blocksOf, textOf, type Message } from './messages';
import { referenceTo } from './tool-references';
import type { ImageBlock, ResultBlock, ResultFacts, TextBlock } from './types';

/** The images in a context, which the API limits per request. */
export interface ImageCount {
  count: number;
  anyLarge: boolean;
}

const LARGE_SIDE = 2000;

export const NOTE = `\n\n${MARK}`;

/** A result as the model reads it, status first. */
function render({ result, notes = [] }: Omit<AnsweredCall, 'id'>, says: Wording, quote: typeof quoted) {
  const { status, text, code } = result;
  const error = status === 'error' ? result : undefined;
  const advice =
    error &&
    (error.outcome === 'unsure'
      ? [says.unsure, error.advice]
      : [error.advice ?? says.advice[error.errorClass]]
    )
      .join(' ')
      .trim();
  const head = error ? `error: ${error.errorClass}\n` : `${status}\n`;
  const body = quote(text);
  const tail = error ? `\nNext: ${quote(advice!)}` : status === 'no_results' ? `\n${says.nothingToFind}` : '';
  const from = head.length + (body === text ? 0 : body.indexOf('\n') + 1);
  const facts: ResultFacts = withoutUndefined({
    status,
    at: [from, from + text.length],
    errorClass: error?.errorClass,
    code: code ?? (error?.outcome === 'refused' ? 'other' : undefined),
    outcome: error?.outcome,
    advice,
    notes: notes.length > 0 ? notes : undefined,
  });
  return { text: [head + body + tail, ...notes].join(NOTE), facts };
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
  { pageBytes = 0, quote = quoted } = {},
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

  const results: ResultFacts[] = [];
  const content = answers.map(({ id, result, notes }): ResultBlock => {
    const { text, facts } = render({ result: cutResult(result, share, book), notes }, says, quote);
    results.push(facts);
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
  return { message: { role: 'user', content, facts: { author: 'tool', results } }, images };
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
  if (message.facts?.author !== 'tool' || attachmentsIn([message]).length === 0) return message;
  const [sent, results] = [resultsIn(message), [...message.facts.results]];
  const content = blocksOf(message.content).map((block, at) => {
    if (block.type !== 'tool_result' || !Array.isArray(block.content)) return block;
    if (block.content.some(({ type }) => type === 'tool_reference')) return block;
    const { text, notes } = sent[at]!;
    const rendered = render({ result: undelivered(book, why, text), notes }, book.says, quoted);
    results[at] = rendered.facts;
    return { ...block, content: rendered.text, is_error: true };
  });
  return { ...message, content, facts: { author: 'tool', results } };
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

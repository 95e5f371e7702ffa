import type Anthropic from '@anthropic-ai/sdk';
import type { ErrorClass, Fault } from './errors';
import { NOTE_PREFIX, textOf, type Message } from './messages';
import { cut, sizeOf } from './text';

export interface Image {
  mediaType: Anthropic.Base64ImageSource['media_type'];
  data: string;
  longestSide: number;
}

/** What a tool call came to, already cut to size and safe to send. */
export type ToolResult =
  { status: 'ok'; text: string; images?: Image[] } | { status: 'no_results'; text: string } | ToolError;

export interface ToolError {
  status: 'error';
  text: string;
  errorClass: ErrorClass;
  advice?: string;
  retryAfterMs?: number;
  /** `invalid` and `refused` calls never reached the tool. `harmless` ones did, and it says that nothing happened. */
  outcome?: 'invalid' | 'refused' | 'harmless' | 'unsure';
}

/** The images in a context, which the API limits per request. */
export interface ImageCount {
  count: number;
  anyLarge: boolean;
}

/** With the cap on a turn's text, this keeps every payload under Temporal's 2 MiB. */
const TURN_IMAGE_BYTES = 1024 * 1024;
const MOST_IMAGES = 100;
// A request with more than 20 images may hold none over 2,000 px.
const MANY_IMAGES = 20;
const LARGE_SIDE = 2000;

const ADVICE: Record<ErrorClass, string> = {
  validation: 'Correct the arguments or use another tool. The same call will fail again.',
  auth: 'The credentials are refused, which you cannot fix. Do not call it again; say what is blocked.',
  permission: 'This is not allowed. Do not call it again; find another way or say what is blocked.',
  billing: 'A spending limit is reached. Do not call it again; say what is blocked.',
  rate_limit: 'The service is rate limited. Work on something else, or say what is blocked.',
  transient: 'The service is failing for now. Try another way, or say what is blocked.',
  worker_lost: 'The call was interrupted.',
  unknown: 'Try different arguments or another tool, or say what is blocked.',
};

const NOTE = `\n\n${NOTE_PREFIX}`;
const UNSURE = 'The outcome is unknown: the call may have had its effect. Check before you repeat it.';

export function errorResult({ message, ...fault }: Fault, outcome?: ToolError['outcome']): ToolError {
  return { status: 'error', text: message, ...fault, outcome };
}

/** The result of a call that the runner did not let through. */
export function refusal(text: string, advice: string): ToolError {
  return { status: 'error', errorClass: 'permission', text: `Not run: ${text}`, advice, outcome: 'refused' };
}

export const NOT_REACHED = refusal('the run ended first.', 'Call it again if you still need it.');

export const ran = (result: ToolResult): boolean =>
  result.status !== 'error' || (result.outcome !== 'invalid' && result.outcome !== 'refused');

export const imagesOf = (result: ToolResult): Image[] => (result.status === 'ok' && result.images) || [];

export interface ResultRoom {
  textBytes: number;
  imageBytes: number;
}

/** Results reach the history before the turn's cap is applied. Past this much, each gets only its even share. */
const TURN_HISTORY_BYTES = 2 * 1024 * 1024;

/** The most that the next results of a turn may take, given those of all its calls so far. */
export function roomForResults(
  results: ToolResult[],
  caps: { resultBytes: number; turnResultBytes: number },
): ResultRoom {
  const text = results.reduce((sum, { text }) => sum + text.length, 0);
  const images = results.flatMap(imagesOf).reduce((sum, { data }) => sum + data.length, 0);
  const share = text > TURN_HISTORY_BYTES ? Math.floor(caps.turnResultBytes / results.length) : Infinity;
  return { textBytes: Math.min(caps.resultBytes, share), imageBytes: TURN_IMAGE_BYTES - images };
}

/** A result as the model reads it, status first. */
export function render(result: ToolResult): string {
  if (result.status === 'ok') return `ok\n${result.text}`;
  if (result.status === 'no_results') {
    return `no_results\n${result.text}\nThis is final, not an error: the same call will find nothing again.`;
  }
  const advice =
    result.outcome === 'unsure' ? [UNSURE, result.advice] : [result.advice ?? ADVICE[result.errorClass]];
  return `error: ${result.errorClass}\n${result.text}\nNext: ${advice.join(' ').trim()}`;
}

/** The inverse of `render`, for an exported transcript. Undefined where the guard saw no result. */
export function parseRendered(rendered: string): Pick<ToolResult, 'status' | 'text'> | undefined {
  const [first = '', ...lines] = rendered.split(NOTE)[0]!.split('\n');
  if (first === 'ok') return { status: 'ok', text: lines.join('\n') };
  const text = lines.slice(0, -1).join('\n');
  if (first === 'no_results') return { status: 'no_results', text };
  return first === 'error: worker_lost' || text === NOT_REACHED.text ? undefined : { status: 'error', text };
}

export interface AnsweredCall {
  id: string;
  result: ToolResult;
  /** What the runner has to add, such as a warning. */
  notes?: string[];
}

/** The message that answers one turn's calls, within the turn's caps on text and the API's on images. */
export function resultsMessage(
  answers: AnsweredCall[],
  textBytes: number,
  before: ImageCount,
): { message: Anthropic.MessageParam; images: ImageCount } {
  const share = fairShare(
    answers.map(({ result }) => sizeOf(result.text)),
    textBytes,
  );
  let images = before;
  let imageRoom = TURN_IMAGE_BYTES;

  const imageBlock = ({
    data,
    mediaType,
    longestSide,
  }: Image): Anthropic.ImageBlockParam | Anthropic.TextBlockParam => {
    const next = { count: images.count + 1, anyLarge: images.anyLarge || longestSide > LARGE_SIDE };
    if (data.length > imageRoom || next.count > (next.anyLarge ? MANY_IMAGES : MOST_IMAGES)) {
      return { type: 'text', text: '[An image was left out: the conversation has no room for it.]' };
    }
    images = next;
    imageRoom -= data.length;
    return { type: 'image', source: { type: 'base64', media_type: mediaType, data } };
  };

  const content = answers.map(({ id, result, notes = [] }): Anthropic.ToolResultBlockParam => {
    const text = [render({ ...result, text: cut(result.text, share) }), ...notes].join(NOTE);
    const attached = imagesOf(result).map(imageBlock);
    return {
      type: 'tool_result',
      tool_use_id: id,
      content: attached.length > 0 ? [{ type: 'text', text }, ...attached] : text,
      ...(result.status === 'error' && { is_error: true }),
    };
  });
  return { message: { role: 'user', content }, images };
}

/** The same messages with their tool results cut to about `bytes` in all, and without images. */
export function shrinkResults(messages: Message[], bytes: number): Message[] {
  return messages.map((message) => {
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

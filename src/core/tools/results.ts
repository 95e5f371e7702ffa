import { loadOf, MAX_MESSAGE_BYTES, type Attachment, type Reference } from '../files/attachments';
import { attachmentRules, pagingRules, type Rulebook, type Wording } from '../rulebook';
import { cut } from '../text';
import type { ErrorClass, ErrorOutcome, Fault, Refusal, ResultCode } from './error-classes';
import { cutWithNote, type Copy } from './paging';

/** As runs of rulebook 1 keep one. */
export interface Image {
  mediaType: Exclude<Reference['mediaType'], 'application/pdf'>;
  data: string;
  longestSide: number;
}

/** What a tool call came to, already cut to size and safe to send. */
export type ToolResult =
  | {
      status: 'ok';
      text: string;
      images?: Image[];
      attachments?: Attachment[];
      found?: string[];
      copy?: Copy;
      code?: 'recorded';
    }
  | { status: 'no_results'; text: string; copy?: Copy; code?: 'recorded' }
  | ToolError;

export interface ToolError {
  status: 'error';
  text: string;
  errorClass: ErrorClass;
  advice?: string;
  retryAfterMs?: number;
  copy?: Copy;
  outcome?: ErrorOutcome;
  code?: ResultCode;
}

/** With the cap on a turn's text, this keeps every payload under Temporal's 2 MiB. */
export const TURN_IMAGE_BYTES = 1024 * 1024;
export function errorResult({ message, ...fault }: Fault, outcome?: ToolError['outcome']): ToolError {
  return { status: 'error', text: message, ...fault, outcome };
}

/** The result of a call that the runner did not let through. */
export function refusal(
  says: Wording,
  code: Refusal,
  { why, advice }: { why: string; advice: string },
): ToolError {
  return {
    status: 'error',
    errorClass: 'permission',
    text: says.notRun(why),
    advice,
    outcome: 'refused',
    code,
  };
}

export const notReached = (says: Wording): ToolError => refusal(says, 'not-reached', says.notReached);

export const invalidCall = (message: string): ToolError =>
  errorResult({ errorClass: 'validation', message }, 'invalid');

/** The result of a call that succeeded, when what it attached cannot reach the model. Its text still does. */
export function undelivered(book: Rulebook, why: string, text: string): ToolError {
  const { says } = attachmentRules(book);
  const said = [says.undelivered(why), text].join('\n').trim();
  return {
    status: 'error',
    errorClass: 'validation',
    text: said,
    advice: says.afterUndelivered,
    outcome: 'done',
  };
}

/** Whether the tool is known to have done its work. */
export const succeeded = (result: ToolResult): boolean =>
  result.status !== 'error' || result.outcome === 'done';

export const lostCall = (message: string): ToolError => errorResult({ errorClass: 'worker_lost', message });

export const ran = (result: ToolResult): boolean =>
  result.status !== 'error' || (result.outcome !== 'invalid' && result.outcome !== 'refused');

export const imagesOf = (result: ToolResult): Image[] => (result.status === 'ok' && result.images) || [];

export const attachmentsOf = (result: ToolResult): Attachment[] =>
  (result.status === 'ok' && result.attachments) || [];

/** The deferred tools that a search has found. */
export const toolsFoundBy = (result: ToolResult): string[] => (result.status === 'ok' && result.found) || [];

/** The same result within `maxBytes`. One that has a stored copy says how to read on. */
export function cutResult(result: ToolResult, maxBytes: number, book: Rulebook): ToolResult {
  const { text, copy } = result;
  return copy ? cutWithNote({ ...result, copy }, maxBytes, book) : { ...result, text: cut(text, maxBytes) };
}

export interface ResultRoom {
  textBytes: number;
  /** With `context.pageResults`: see `pageBytesFor`. */
  pageBytes?: number;
  imageBytes: number;
  /** Absent under rulebook 1, which has only `imageBytes`. */
  attachmentBytes?: number;
}

/** Results reach the history before the turn's cap is applied. Past this much, each gets only its even share. */
const TURN_HISTORY_BYTES = 2 * 1024 * 1024;

interface ResultCaps {
  resultBytes: number;
  turnResultBytes: number;
  pageResults?: true;
}

/** The size up to which no cap will cut a result in a turn of so many calls. Pages keep to it, and longer results are stored. */
export function pageBytesFor(calls: number, caps: ResultCaps, book: Rulebook): number | undefined {
  const share = Math.min(caps.resultBytes, Math.floor(caps.turnResultBytes / calls));
  return caps.pageResults && Math.max(share, pagingRules(book).leastBytes);
}

/** The most that the next results of a turn may take, given those of all its calls so far. */
export function roomForResults(results: ToolResult[], caps: ResultCaps, book: Rulebook): ResultRoom {
  const text = results.reduce((sum, { text }) => sum + text.length, 0);
  const images = results.flatMap(imagesOf).reduce((sum, { data }) => sum + data.length, 0);
  const share = text > TURN_HISTORY_BYTES ? Math.floor(caps.turnResultBytes / results.length) : Infinity;
  const pageBytes = pageBytesFor(results.length, caps, book);
  return {
    textBytes: Math.max(Math.min(caps.resultBytes, share), pageBytes ?? 0),
    pageBytes,
    imageBytes: TURN_IMAGE_BYTES - images,
    attachmentBytes: book.attachments && MAX_MESSAGE_BYTES - loadOf(results.flatMap(attachmentsOf)).bytes,
  };
}

const EDIT_SHOWN_BYTES = 8000;

/** Tells the model the arguments that a person gave its call. */
export const editNote = ({ people }: Rulebook, input: unknown, quote: (text: string) => string): string =>
  people.edited(quote(cut(JSON.stringify(input), EDIT_SHOWN_BYTES)));

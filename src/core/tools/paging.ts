// Results whose whole text is stored apart from the history, for `read_result`. Offsets count UTF-16 units.
import { isRecord } from '../json';
import { pagingRules, type Rulebook } from '../rulebook';
import { fits, sizeOf } from '../text';
import type { ToolCall } from './calls';

export const READ_RESULT = 'read_result';

/** What a result knows of its stored copy. */
export interface Copy {
  /** Absent if it could not be stored. */
  id?: string;
  /** Of the whole text. */
  length: number;
  /** How much of that is stored, if not all. */
  readable?: number;
  /** How much of the whole text's start and end the result's own text holds. */
  head: number;
  tail: number;
}

/**
 * An id is `r`, the number of its chunks, 8 digits that copies share if they are the same to the loop guard, and 16
 * of the hash of its bytes. In a result, the guard masks all of it, as it does any hash.
 */
const ID = /r[1-5][\da-f]{24}/g;
const STEADY_LENGTH = 10;

export const copyId = (chunks: number, steadyHash: string, hash: string): string =>
  `r${chunks}${steadyHash.slice(0, 8)}${hash.slice(0, 16)}`;

export const idsIn = (text: string): string[] => [...new Set(text.match(ID))];

/** Undefined for what is no id. */
export const partsOfId = (id: string): { chunks: number; hash: string } | undefined =>
  idsIn(id)[0] === id ? { chunks: Number(id[1]), hash: id.slice(STEADY_LENGTH) } : undefined;

/** A log that differs only in its clock times has a new id. Reading the same page of it is still the same call. */
export function withSteadyId({ name, input }: Omit<ToolCall, 'id'>): Omit<ToolCall, 'id'> {
  if (name !== READ_RESULT || !isRecord(input) || typeof input.id !== 'string' || !partsOfId(input.id))
    return { name, input };
  return { name, input: { ...input, id: input.id.slice(0, STEADY_LENGTH) } };
}

/** Whether a cut at this place would split a character. */
export const splits = (text: string, at: number): boolean => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/** As `cut`, with a note on how to read on. It can shorten its own output again, and the note stays true. */
export function cutWithNote<Result extends { text: string; copy: Copy }>(
  result: Result,
  maxBytes: number,
  book: Rulebook,
): Result {
  const { text, copy } = result;
  if (fits(text, maxBytes)) return result;
  const { says } = pagingRules(book);
  const { id, length, readable } = copy;
  for (let kept = Math.min(text.length, maxBytes); ;) {
    let head = Math.min(copy.head, Math.ceil(kept * 0.75));
    let tail = Math.min(copy.tail, Math.floor(kept * 0.25));
    if (splits(text, head)) head -= 1;
    if (splits(text, text.length - tail)) tail -= 1;
    const short = [
      text.slice(0, head),
      says.leftOut(length - head - tail, length),
      id ? says.readOn({ id, offset: head }) : says.notKept,
      ...(id && readable ? [says.onlyStart(readable)] : []),
      text.slice(text.length - tail),
    ].join('\n');
    const size = sizeOf(short);
    if (size <= maxBytes || kept === 0) return { ...result, text: short, copy: { ...copy, head, tail } };
    kept = Math.floor((kept * maxBytes) / size);
  }
}

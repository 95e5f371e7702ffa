// What one execution has paid for its own model calls, by day and model. The ledger has the run's total, with its
// subagents and its earlier executions. Daybooks leave those out, so that they can be added up.
import type { Ledger } from './ledger';
import type { Nano } from './money';

/** The UTC day on which a call was sent, and the model that it was sent to. */
export type Heading = [day: string, model: string];

export type Amounts = [billed: Nano, unconfirmed: Nano];

/** `unconfirmed` is negative where a late bill settles what an earlier execution booked. */
export type Line = [...Heading, ...Amounts];

export interface Daybook {
  /** That of the latest call. */
  line: Line;
  earlier: Line[];
  /** The reservation of the call in flight. */
  inFlight: Nano;
}

/**
 * The part of a daybook that changes with each call, in few bytes. A rollover, a reset and the Temporal UI all copy
 * memos, so `writer` says whose it is. `upTo` is how much of the ledger the daybook accounts for.
 */
export type DaybookMemo = [writer: string, line: Line, held: Nano, upTo: Amounts];

export const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

export const writerOf = (executionId: string): string => executionId.slice(-16);

export const newDaybook = (heading: Heading): Daybook => ({
  line: [...heading, 0, 0],
  earlier: [],
  inFlight: 0,
});

const isUnder = ([day, model]: Line, heading: Heading) => day === heading[0] && model === heading[1];

export const isBlank = ([, , billed, unconfirmed]: Line): boolean => billed === 0 && unconfirmed === 0;

/** Makes `heading` that of the latest call. */
export function turnedTo(book: Daybook, heading: Heading): Daybook {
  if (isUnder(book.line, heading)) return book;
  const earlier = isBlank(book.line) ? book.earlier : withLine(book.earlier, book.line);
  return { ...book, line: [...heading, 0, 0], earlier };
}

const plus = ([day, model, billed, unconfirmed]: Line, more: Line): Line => [
  day,
  model,
  billed + more[2],
  unconfirmed + more[3],
];

export function withLine(lines: Line[], line: Line): Line[] {
  const at = lines.findIndex((each) => isUnder(each, headingOf(line)));
  return at < 0 ? [...lines, line] : lines.with(at, plus(lines[at]!, line));
}

export const headingOf = ([day, model]: Line): Heading => [day, model];

export const entered = (book: Daybook, line: Line): Daybook =>
  isUnder(book.line, headingOf(line))
    ? { ...book, line: plus(book.line, line) }
    : { ...book, earlier: withLine(book.earlier, line) };

/** What is held for subagents is left out, since each has a daybook of its own. */
export const amountsOf = ({ billed, unconfirmed, lent = 0 }: Ledger): Amounts => [
  billed.nano,
  unconfirmed.nano - lent,
];

export function addedSince([billed, unconfirmed]: Amounts, ledger: Ledger): Amounts {
  const now = amountsOf(ledger);
  return [now[0] - billed, now[1] - unconfirmed];
}

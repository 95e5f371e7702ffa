// What `read_result` answers: a page of a stored text, or the places in it that match. Each fits in `room` bytes.
import { noResults } from '../../src/agent/define';
import { latestRulebook, pagingRules } from '../../src/core/rulebook';
import { sizeOf } from '../../src/core/text';
import { READ_RESULT, splits } from '../../src/core/tools/paging';
import type { StoredText } from '../../src/history/files/files';

const MOST_MATCHES = 30;
const AROUND_MATCH = 120;

const says = () => pagingRules(latestRulebook()).says;

/** The nearest place at or before `at` that is between two characters. */
const boundary = (text: string, at: number) => (splits(text, at) ? at - 1 : at);

/** What `write` makes of the largest amount, or nearly, with which it fits. */
function fitted(most: number, room: number, write: (amount: number) => string): string {
  for (let amount = most; ;) {
    const written = write(amount);
    const size = sizeOf(written);
    if (size <= room || amount === 0) return written;
    amount = Math.floor((amount * room) / size);
  }
}

const pastTheLimit = ({ text, length }: StoredText) =>
  length > text.length ? says().onlyStart(text.length) : undefined;

export function page(stored: StoredText, id: string, offset: number, room: number): string {
  const { text, length } = stored;
  const from = boundary(text, offset);
  return fitted(room, room, (amount) => {
    const to = boundary(text, Math.min(text.length, from + Math.max(2, amount)));
    const next =
      to < text.length
        ? says().readOn({ id, offset: to })
        : (pastTheLimit(stored) ?? '[This is the end of the result.]');
    return `[Characters ${from} to ${to} of ${length}]\n${text.slice(from, to)}\n${next}`;
  });
}

/** Lower case, with every character where it was. */
export const folded = (text: string): string => text.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ');

/** `lower` is the stored text, folded. */
export function matches(
  stored: StoredText,
  lower: string,
  { id, offset, search }: { id: string; offset: number; search: string },
  room: number,
): unknown {
  const { text, length } = stored;
  const wanted = folded(search.toWellFormed());
  const found: number[] = [];
  for (let at = lower.indexOf(wanted, offset); at >= 0; at = lower.indexOf(wanted, at + wanted.length))
    if (found.push(at) > MOST_MATCHES) break;
  const limit = pastTheLimit(stored);
  if (found.length === 0) {
    const none = `No match in characters ${offset} to ${text.length}. The search is for plain text, not a pattern.`;
    return noResults([none, limit].join('\n').trim());
  }

  const searchOn = (offset: number) =>
    sizeOf(search) <= room / 8
      ? `[For more, call ${READ_RESULT} with ${JSON.stringify({ id, offset, search })}]`
      : `[For more, repeat this search with "offset":${offset}]`;
  const excerpt = (at: number, width: number) => {
    const around = Math.min(AROUND_MATCH, Math.floor(width / 3));
    const [from, to] = [Math.max(0, at - around), at - around + width];
    return `[Match at offset ${at} of ${length}]\n${text.slice(boundary(text, from), boundary(text, to))}`;
  };
  const list = (count: number, width: number) =>
    [
      ...found.slice(0, count).map((at) => excerpt(at, width)),
      count < found.length ? searchOn(found[count]!) : (limit ?? '[There are no more matches.]'),
    ].join('\n');

  const width = wanted.length + 2 * AROUND_MATCH;
  const most = Math.min(found.length, MOST_MATCHES);
  return fitted(most, room, (count) =>
    count > 0 ? list(count, width) : fitted(width, room, (narrower) => list(1, narrower)),
  );
}

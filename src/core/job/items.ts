import { hash } from '../ids';
import { sizeOf } from '../text';
import type { Content } from '../transcript/content';

export const MOST_ITEMS = 100_000;

export type ItemId = string | number;

/** One task of a job, as it is stored. */
export interface Item {
  id: ItemId;
  task: Content;
  vars?: object;
}

/** How a column of a table writes its numbers. */
export interface ColumnStyle {
  /** Without it, `1.234` has a decimal point and `1,234` is refused. */
  decimal?: '.' | ',' | 'unknown';
  /** Some of them, if it has more than one. */
  currencies?: string[];
}

/** Where the items were in their file: `count` of them, from the one at `from`, in the rows from `number` on. */
export interface Places {
  unit: string;
  stretches: { from: number; number: number; count: number }[];
}

const PLAIN = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:@+=-]*$/u;
const LONGEST_BYTES = 64;

/** The id of an item's run. An id that a run cannot have is shortened, and told from its like by a hash. */
export function itemRunId(job: string, id: ItemId): string {
  const text = String(id);
  if (PLAIN.test(text) && sizeOf(text) <= LONGEST_BYTES) return `${job}/${text}`;
  const words = text.slice(0, 200).match(/\w+/g) ?? [];
  return `${job}/${[words.join('-').slice(0, 40), hash(text, 12)].filter(Boolean).join('-')}`;
}

const PROBLEMS_SHOWN = 20;

export function problemsText(subject: string, problems: string[], count = problems.length): string {
  const shown = problems.slice(0, PROBLEMS_SHOWN);
  const more = count > shown.length ? [`and ${count - shown.length} more`] : [];
  return [`${subject}, so nothing was started:`, ...shown, ...more].join('\n  ');
}

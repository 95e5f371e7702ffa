// How each item of a job last ended, as one letter an item.
import type { Status } from '../run/report';

export type Mark = Exclude<Status, 'running' | 'waiting'> | 'notStarted';

const LETTERS: Record<Mark, string> = {
  answered: 'a',
  stopped: 's',
  failed: 'f',
  cancelled: 'c',
  notStarted: 'n',
};
const MARKS = Object.fromEntries(Object.entries(LETTERS).map(([mark, letter]) => [letter, mark as Mark]));

export const noMarks = (items: number): string => LETTERS.notStarted.repeat(items);

export const markAt = (marks: string, at: number): Mark => MARKS[marks[at]!]!;

export const marked = (marks: string, at: number, mark: Mark): string =>
  marks.slice(0, at) + LETTERS[mark] + marks.slice(at + 1);

/** As they are stored: `aaaafnnnnn` is `a4fn5`. */
export const packed = (marks: string): string =>
  marks.replace(/a{3,}|s{3,}|f{3,}|c{3,}|n{3,}/g, (run) => `${run[0]}${run.length}`);

export const unpacked = (marks: string): string =>
  marks.replace(/(\D)(\d+)/g, (_, letter: string, count: string) => letter.repeat(Number(count)));

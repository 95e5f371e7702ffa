// Markup in which every value is text, unless it is markup already.
import escape from 'escape-html';
import { oneLine } from '../../src/core/text';

export class Markup {
  constructor(readonly source: string) {}
}

export type Part = Markup | string | number | false | undefined | Part[];

// eslint-disable-next-line no-control-regex
const COLOUR = /\u001b\[[\d;]*m/g;
/** What would be invisible, or would reorder the text around it. */
const UNSEEN = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

const spelled = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(sourceOf).join('');
  if (part === false || part === undefined) return '';
  return escape(String(part).replaceAll('\r\n', '\n').replace(COLOUR, '').replace(UNSEEN, spelled));
}

export const markup = (strings: TemplateStringsArray, ...parts: Part[]): Markup =>
  new Markup(strings.map((string, at) => string + sourceOf(parts[at])).join(''));

export const joined = (parts: Part[], between: string): Part[] =>
  parts.filter(Boolean).map((part, at) => [at > 0 && between, part]);

/** Short facts in a row, which wraps between them. */
export const dotted = (parts: Part[]): Part[] =>
  joined(
    parts.map((part) => part && markup`<span class="fact">${part}</span>`),
    ' · ',
  );

export const count = (value: number): string => value.toLocaleString('en');

export const folded = (title: Part, body: Part): Markup =>
  markup`<details><summary>${title}</summary>${body}</details>`;

const MOST_UNFOLDED = { prose: { length: 3000, lines: 40 }, data: { length: 500, lines: 10 } };

/** Text with its line breaks. A long one is folded under its beginning. */
export function passage(text: string, kind: keyof typeof MOST_UNFOLDED): Part {
  if (text.trim() === '') return undefined;
  const { length, lines } = MOST_UNFOLDED[kind];
  const whole = markup`<div class="${kind}">${text}</div>`;
  if (text.length <= length && text.split('\n').length <= lines) return whole;
  const beginning = markup`<span class="${kind} beginning">${oneLine(text, length / 5)}</span>`;
  return folded([`All ${count(text.length)} characters`, beginning], whole);
}

/** Each column's heading, with its kind. */
type Columns = Record<string, 'plain' | 'wide' | 'figure'>;

export function table(columns: Columns, rows: { cells: Part[]; mark?: string }[]): Markup {
  const headings = Object.keys(columns);
  const kinds = Object.values(columns).map((kind) => kind !== 'plain' && markup` class="${kind}"`);
  return markup`<div class="scrolls"><table>
<thead><tr>${headings.map((heading, at) => markup`<th${kinds[at]}>${heading}</th>`)}</tr></thead>
${rows.map(({ cells, mark }) => markup`<tr class="${mark}">${cells.map((cell, at) => markup`<td${kinds[at]}>${cell}</td>`)}</tr>\n`)}</table></div>`;
}

/** An id may have been chosen outside loopfuse, and a command on the page is there to be pasted into a shell. */
export const shellWord = (word: string): string =>
  /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export const command = (line: string): Markup => markup`<code class="command">${line}</code>`;

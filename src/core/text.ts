/** The bytes that a value takes as JSON, which is how it travels to Temporal and to the API. */
export function sizeOf(value: unknown): number {
  const json = JSON.stringify(value);
  // Most text is ASCII, and need not be copied to be measured.
  return /[\u0080-\uffff]/.test(json) ? new TextEncoder().encode(json).length : json.length;
}

/** Text that is far too long is not measured. */
export const fits = (text: string, maxBytes: number): boolean =>
  maxBytes === Infinity || (text.length <= maxBytes && sizeOf(text) <= maxBytes);

/** Shortens text to `maxBytes` of JSON. Both ends are kept, since logs tend to end with the error. */
export function cut(text: string, maxBytes: number): string {
  if (fits(text, maxBytes)) return text.toWellFormed();
  let kept = Math.min(text.length, maxBytes);
  for (;;) {
    const head = Math.ceil(kept * 0.75);
    const marker = `\n[... ${text.length - kept} of ${text.length} characters left out ...]\n`;
    const short = (text.slice(0, head) + marker + text.slice(text.length - (kept - head))).toWellFormed();
    const size = sizeOf(short);
    if (size <= maxBytes || kept === 0) return short;
    kept = Math.floor((kept * maxBytes) / size);
  }
}

/** One line of at most `length` characters, for a summary or a table. */
export function oneLine(text: string, length: number): string {
  const line = text
    .slice(0, length * 8)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return (line.length > length ? `${line.slice(0, length - 1)}…` : line).toWellFormed();
}

/** Why a task or a message cannot be sent, if it cannot. */
export function textFault(text: unknown, maxBytes: number): 'blank' | 'too-large' | undefined {
  if (typeof text !== 'string' || text.trim() === '') return 'blank';
  return fits(text, maxBytes) ? undefined : 'too-large';
}

/** Text of unknown origin, ended so that another sentence can follow. */
export const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`);

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatDuration(ms: number): string {
  if (ms >= 7_200_000) return `${Number((ms / 3_600_000).toFixed(1))} h`;
  if (ms >= 120_000) return `${Number((ms / 60_000).toFixed(1))} min`;
  return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
}

/** A list for a message, which stays short however many there are. */
export function someOf(names: string[], most = 40): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : '';
  return names.slice(0, most).join(', ') + rest || 'none';
}

/** Roughly: scripts from Hangul on, and emoji, take two columns. */
const widthOf = (character: string) => (character === '\t' ? 8 : character >= '\u1100' ? 2 : 1);

/** Adds line breaks, after a space where there is one, and takes nothing away. */
export function wrap(text: string, columns: number): string {
  let wrapped = '';
  let [word, wordWidth, lineWidth] = ['', 0, 0];
  const endWord = () => {
    wrapped += word;
    lineWidth += wordWidth;
    [word, wordWidth] = ['', 0];
  };
  for (const character of text) {
    const width = character === '\n' ? 0 : widthOf(character);
    while (lineWidth + wordWidth > 0 && lineWidth + wordWidth + width > columns) {
      if (lineWidth === 0) endWord();
      wrapped += '\n';
      lineWidth = 0;
    }
    word += character;
    wordWidth += width;
    if (character === ' ' || character === '\n') endWord();
    if (character === '\n') lineWidth = 0;
  }
  return wrapped + word;
}

/** Controls, characters that draw nothing or reorder others, and blanks that pass for a space or a line break. */
export const HIDDEN = /(?! )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** One line in which every character can be seen: a hidden one is written as its escape. */
export const unhidden = (text: string): string =>
  text.replace(HIDDEN, (character) => character.split('').map(escaped).join(''));

/** JSON that holds the exact value, and hides none of it from a reader. */
export const toJson = (value: unknown, indent?: number): string =>
  (JSON.stringify(value, null, indent) ?? 'null').split('\n').map(unhidden).join('\n');

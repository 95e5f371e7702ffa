import { LRUCache } from 'lru-cache';

export type Redact = (text: string) => string;

export const REDACTED = '[redacted]';

/** Shorter values, such as "true", would match ordinary text. Letters mixed with digits are rarer. */
export const isDistinct = (value: unknown): value is string =>
  typeof value === 'string' && value.length >= (/\d/.test(value) && /[a-z]/i.test(value) ? 6 : 8);

const spellings = (value: string) => [
  value,
  JSON.stringify(value).slice(1, -1),
  encodeURIComponent(value.toWellFormed()),
];

const MOST_TOKENS = 256;

/** Secrets that become known while a worker runs. Those that were used longest ago are dropped. */
export class Tokens {
  readonly #known = new LRUCache<string, string[]>({ max: MOST_TOKENS });

  add(token: unknown): void {
    if (isDistinct(token)) this.#known.set(token, spellings(token));
  }

  get spellings(): string[] {
    return [...this.#known.values()].flat();
  }
}

/** Replaces the given values, and the tokens known by then, in text on its way to the history. */
export function redactor(values: (string | null | undefined)[], tokens: Tokens[] = []): Redact {
  const fixed = values.filter(isDistinct).flatMap(spellings);
  return (text) =>
    [...new Set([...fixed, ...tokens.flatMap((known) => known.spellings)])]
      .sort((a, b) => b.length - a.length)
      .reduce((clean, secret) => clean.replaceAll(secret, REDACTED), text);
}

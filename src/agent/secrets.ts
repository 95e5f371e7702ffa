export type Redact = (text: string) => string;

/** Shorter values, such as "true", would match ordinary text. */
const SHORTEST_SECRET = 8;

/** Replaces the given values in text on its way to the history. */
export function redactor(values: (string | null | undefined)[]): Redact {
  const secrets = values
    .filter((value): value is string => typeof value === 'string' && value.length >= SHORTEST_SECRET)
    .flatMap((value) => [
      value,
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(value.toWellFormed()),
    ]);
  const longestFirst = [...new Set(secrets)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
}

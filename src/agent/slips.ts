// Refuses a key that is no option, and says what was probably meant.
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { UsageError } from '../core/errors';
import type { Limits } from '../core/run/input';
import { agentOptions, duration } from './options';

const plainName = (key: string) => key.toLowerCase().replace(/[\s_-]/g, '');

/** As people write one, such as 0.3, "$0.30" or "20k". */
const amount = z.union([z.number(), z.string().regex(/^\s*\$?\s*[\d.][\d.,_]*\s*(k|m|usd|dollars?)?\s*$/i)]);

/** Each limit, by the names that people give it, with the values that it could have. */
const LIMITS: [name: keyof Limits, names: RegExp, values?: z.ZodType][] = [
  ['usd', /^(usd|dollars?|(cost|spend(ing)?|budget)(in)?(usd|dollars|cents)?)$/],
  ['turns', /^(turns?|steps|iterations)$/],
  ['outputTokens', /^outputtokens$/],
  ['tokens', /^tokens$/],
  // Under these names, a value that is no length of time is more likely a date.
  ['time', /^((run)?time|timeout|duration)(ms|s|secs?|seconds|minutes)?$/, duration],
];

function limitMeant(key: string, value: unknown): keyof Limits | undefined {
  const name = plainName(key);
  const bare = name.replace(/^(max(imum)?(total)?|limits?\.?)|(limit|max|cap)$/g, '');
  const fits = (values: z.ZodType = amount) => bare !== name || values.safeParse(value).success;
  return LIMITS.find(([, names, values]) => names.test(bare) && fits(values))?.[0];
}

/** "tool" is not a slip for "pool", and "tags" is not one for "task". */
function isNearMiss(key: string, option: string): boolean {
  const [given, real] = [plainName(key), plainName(option)];
  if (given === real || given.replace(/(name|id)$/, '') === real) return true;
  if (real.length < 4 || given[0] !== real[0]) return false;
  const sameLetters = [...given].sort().join('') === [...real].sort().join('');
  return sameLetters || distance(given, real) <= (real.length > 5 ? 2 : 1);
}

function hintFor(key: string, value: unknown, options: string[]): string {
  const limit = options.includes('limits') && limitMeant(key, value);
  if (limit) return `. Write it as limits: { ${limit}: ... }`;
  const meant = options.find((option) => isNearMiss(key, option));
  if (meant) return ` (did you mean "${meant}"?)`;
  return ` (there are ${options.join(', ')})${options.includes('vars') ? '. Data of your own goes in vars' : ''}`;
}

/** Throws for a key that is no option. Whoever wrote it expects it to do something. */
export function checkOptions(given: object, options: string[], subject: string): void {
  for (const [key, value] of Object.entries(given)) {
    if (value === undefined || options.includes(key)) continue;
    throw new UsageError(`${subject}: there is no option "${key}"${hintFor(key, value, options)}.`);
  }
}

/** A client reads only the name and the limits of an agent, so no worker would see a limit that is misplaced there. */
export const checkPassedAgent = (agent: object, subject: string): void =>
  checkOptions(agent, Object.keys(agentOptions.shape), subject);

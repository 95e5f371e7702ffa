// Finds the keys that a caller meant as an option, which would be dangerous to ignore.
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { UsageError } from '../core/errors';
import { isRecord } from '../core/json';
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

const HOLDS_OPTIONS = /^(opt(ion)?s|config(uration)?|settings|param(eter)?s|overrides|budget|max(imum)?)$/;

/** Under most keys a plain word is the caller's own data, as in `order: { usd: 12 }` or `query: { limit: 10 }`. */
function limitInside(key: string, value: unknown): string | undefined {
  if (!isRecord(value)) return undefined;
  const holdsOptions = HOLDS_OPTIONS.test(plainName(key));
  return Object.entries(value).find(([name, inner]) =>
    isNearMiss(name, 'limits')
      ? holdsOptions || isRecord(inner)
      : (holdsOptions || /^max/i.test(name)) && limitMeant(name, inner),
  )?.[0];
}

function slipIn(key: string, value: unknown, missing: string[]): string | undefined {
  const limit = limitMeant(key, value);
  if (limit) return `there is no option "${key}". Write it as limits: { ${limit}: ... }`;
  const meant = ['limits', ...missing].find((option) => isNearMiss(key, option));
  if (meant) return `there is no option "${key}" (did you mean "${meant}"?)`;
  const inner = limitInside(key, value);
  return inner && `"${key}.${inner}" would be ignored. Write limits at the top, as limits: { usd: ... }`;
}

/** Throws for a key that is a near miss of an option, or a limit in the wrong place. Gives a warning for each other. */
export function checkUnknownKeys(given: object, options: string[], subject: string): string[] {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  const missing = options.filter((option) => !entries.some(([key]) => key === option));
  return entries
    .filter(([key]) => !options.includes(key))
    .map(([key, value]) => {
      const slip = slipIn(key, value, missing);
      if (slip) throw new UsageError(`${subject}: ${slip}.`);
      return `ignored "${key}", which is not an option`;
    });
}

/** A client reads only the name and the limits of an agent, so no worker would see a limit that is misplaced there. */
export function checkPassedAgent(agent: object, subject: string): void {
  const extra = Object.entries(agent).filter(([key]) => !Object.hasOwn(agentOptions.shape, key));
  checkUnknownKeys(Object.fromEntries(extra), [], subject);
}

const warned = new Set<string>();

/** The same for a method's options, where each warning is given once in a process. */
export function checkOptions(given: object, options: string[], subject: string): void {
  for (const warning of checkUnknownKeys(given, options, subject)) {
    if (!warned.has(warning))
      process.emitWarning(`loopfuse ${warning}. The options are ${options.join(', ')}.`);
    warned.add(warning);
  }
}

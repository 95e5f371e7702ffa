// The schemas of the options that users write, with messages that say what to write instead.
import { distance } from 'fastest-levenshtein';
import ms from 'ms';
import { z } from 'zod';
import { toNano } from '../core/budget/money';
import { UsageError } from '../core/errors';
import { DEFAULT_LOOP_RULES } from '../core/guard/rules';
import { isRecord, withoutUndefined } from '../core/json';
import { latestRulebook } from '../core/rulebook';
import type { RunLimits } from '../core/run/rules';
import { someOf } from '../core/text';
import { EFFECTS } from '../core/tools/effects';
import { ERROR_CLASSES } from '../core/tools/error-classes';
import type { Answer } from './hooks';
import { modelOption, providerOptions } from './models';
import { workspaceOption } from './workspace';

const KB = 1024;
const MOST_CHOICES = 20;
const YEAR_MS = 365 * 86_400_000;

export const count = (min = 1, max = 1e12) => {
  const error = `must be a whole number ${max === 1e12 ? `of ${min} or more` : `from ${min} to ${max}`}`;
  return z.int(error).min(min, error).max(max, error);
};

const NOT_DURATION = 'must be a time above zero and up to a year, such as "90s", "10m" or "2h"';
export const duration = z
  .union([z.number(), z.string().min(1).max(50)], NOT_DURATION)
  .transform((value) =>
    typeof value === 'number' ? value : /[a-z]/i.test(value) ? ms(value as ms.StringValue) : NaN,
  )
  .refine((value) => value >= 1 && value <= YEAR_MS, NOT_DURATION)
  .transform(Math.round);

/** In milliseconds, with 0 for off. */
export const outage = z.union([z.literal(false).transform(() => 0), duration], `${NOT_DURATION}, or false`);

const NOT_USD = 'must be an amount of dollars above zero and up to a million, such as 0.50';
export const usd = z.number(NOT_USD).min(1e-9, NOT_USD).max(1e6, NOT_USD).transform(toNano);

export const limits = z
  .strictObject({ usd, turns: count(), tokens: count(), time: duration, outputTokens: count(1, 128_000) })
  .partial()
  .transform(({ usd, time, ...rest }): Partial<RunLimits> =>
    withoutUndefined({ nano: usd, timeMs: time, ...rest }),
  );

export const retries = z.partialRecord(z.enum(ERROR_CLASSES), count(0, 100));

const NOT_RATE = 'must be a price in USD per million tokens, zero or more';
const rate = z.number(NOT_RATE).min(0, NOT_RATE);
const rates = z.strictObject({
  input: rate,
  output: rate,
  cacheWrite: rate.optional(),
  cacheWrite1h: rate.optional(),
  cacheRead: rate.optional(),
});
export const prices = rates.extend({ longPrompt: rates.extend({ overTokens: count() }).optional() });

const NOT_NAME = 'must be 1 to 64 letters, digits, dashes or underscores';
export const name = z.string(NOT_NAME).regex(/^[\w-]{1,64}$/, NOT_NAME);

export const callback = <T>() => z.custom<T>((value) => typeof value === 'function', 'must be a function');

/** `true` is the textbook setting: a warning at the third time, and a stop at the fourth. */
const threshold = (fallback: number | false, max?: number) =>
  z
    .union([z.boolean(), count(3, max)], 'must be a count of 3 or more, true or false')
    .transform((given) => (given === true ? fallback || 4 : given))
    .prefault(fallback);

export const loop = z.strictObject({
  repeat: threshold(DEFAULT_LOOP_RULES.repeat),
  stale: threshold(DEFAULT_LOOP_RULES.stale, latestRulebook().guard.staleWindow),
  sameError: threshold(DEFAULT_LOOP_RULES.sameError),
  sameFailure: threshold(DEFAULT_LOOP_RULES.sameFailure),
  errorStreak: threshold(DEFAULT_LOOP_RULES.errorStreak),
  deadEnd: threshold(DEFAULT_LOOP_RULES.deadEnd),
  sameCall: threshold(DEFAULT_LOOP_RULES.sameCall),
  sameResult: threshold(DEFAULT_LOOP_RULES.sameResult),
  exempt: z.array(z.string()).default([]),
});

export const zodSchema = z.custom<z.ZodType>(
  (value) => typeof value === 'object' && value !== null && '_zod' in value,
  'must be a zod 4 schema, such as z.object({})',
);

const NOT_KEY = 'must be a list of the names of arguments, such as ["order"]';

export const toolOptions = {
  strict: z.boolean().optional(),
  defer: z.boolean('must be true or false').optional(),
  effect: z.enum(EFFECTS).default('write'),
  oncePer: z.literal('message', 'must be "message"').optional(),
  key: z.array(z.string(), NOT_KEY).min(1, NOT_KEY).optional(),
  timeout: duration.prefault('300s'),
  approval: z
    .union(
      [z.boolean(), callback<(input: unknown, run: { vars: unknown }) => unknown>()],
      'must be true, or a function of the input',
    )
    .optional(),
  retries: retries.optional(),
  poll: z
    .strictObject({ every: duration, for: duration })
    .transform((given) => ({ everyMs: given.every, forMs: given.for }))
    .optional(),
};

/** The Anthropic SDK's tools come as a list, and carry their names. */
const byName = (tools: unknown) =>
  Array.isArray(tools)
    ? Object.fromEntries(tools.map((tool: { name?: string }) => [tool?.name ?? '', tool]))
    : tools;

const isModelWithPrices = (given: unknown) => isRecord(given) && !('specificationVersion' in given);

const NOT_FOLDERS = 'must be a list of folders, such as ["./skills"]';

const effort = z.enum(['low', 'medium', 'high', 'xhigh', 'max']).optional();

const NOT_ENTRY = 'must be like { model: "claude-opus-5-6", effort: "high" }, with one or both';
const entry = z
  .strictObject(
    { model: modelOption.optional(), effort, prices: prices.optional() },
    { error: ({ code }) => (code === 'invalid_type' ? NOT_ENTRY : undefined) },
  )
  .refine((given) => given.model ?? given.effort, NOT_ENTRY);

const NOT_CHECK = 'must be a function or, with a workspace, a command';

export const agentOptions = z.strictObject({
  name,
  description: z.string().optional(),
  model: modelOption,
  providerOptions: providerOptions.optional(),
  instructions: z.string().optional(),
  vars: zodSchema.optional(),
  forRun: callback<(run: { vars: unknown; runId: string }) => unknown>().optional(),
  hooks: z
    .strictObject({ beforeTool: callback(), afterTool: callback(), onWaiting: callback(), onEnd: callback() })
    .partial()
    .default({}),
  tools: z.preprocess(byName, z.record(z.string(), z.unknown())).default({}),
  mcpServers: z.record(z.string(), z.unknown()).default({}),
  workspace: workspaceOption,
  toolSearch: z.boolean('must be true or false').optional(),
  skills: z.array(z.string(NOT_FOLDERS).min(1, NOT_FOLDERS), NOT_FOLDERS).default([]),
  subagents: z.array(z.unknown()).default([]),
  serverTools: z
    .array(
      z.looseObject({
        type: z.string().regex(/^(?!advisor)/, 'must not be the advisor, whose model has its own price'),
        name: z.string(),
      }),
    )
    .default([]),
  softLimit: z.boolean().default(false),
  output: zodSchema.optional(),
  fallbackModel: z
    .preprocess(
      (given) => (given === undefined || isModelWithPrices(given) ? given : { model: given }),
      z.strictObject({ model: modelOption, prices: prices.optional() }),
    )
    .optional(),
  limits: limits.prefault({}),
  retries: retries.optional(),
  prices: prices.optional(),
  loop: loop.prefault({}),
  wrapUp: z.boolean().default(false),
  effort,
  done: z
    .union(
      [z.string().trim().min(1, NOT_CHECK), callback<(answer: Answer<unknown, unknown>) => unknown>()],
      NOT_CHECK,
    )
    .optional(),
  escalate: z
    .preprocess((given) => [given ?? []].flat(), z.array(entry).max(10, 'must have at most 10 entries'))
    .default([]),
  timeouts: z
    .strictObject({
      call: duration.prefault('30m'),
      idle: duration.optional(),
      approval: duration.prefault('7d'),
      conversation: duration.optional(),
      done: duration.refine((ms) => ms <= 1_800_000, 'must be at most "30m"').optional(),
      outage: outage.optional(),
      heartbeat: duration.refine((ms) => ms >= 1000 && ms <= 300_000, 'must be from "1s" to "5m"').optional(),
    })
    .prefault({}),
  context: z
    .strictObject({
      compactAtTokens: count(1000).optional(),
      compactToFitBudget: z.boolean().default(true),
      cache: z
        .enum(['5m', '1h'], 'must be "5m" or "1h"')
        .transform((ttl) => (ttl === '1h' ? ttl : undefined))
        .optional(),
      pageResults: z
        .boolean()
        .transform((on) => on || undefined)
        .optional(),
      resultBytes: count(256, 512 * KB).default(32 * KB),
      turnResultBytes: count(KB, 512 * KB).default(256 * KB),
      rolloverEvents: count(20, 20_000).default(4000),
    })
    .prefault({}),
});

export type AgentOptions = z.output<typeof agentOptions>;

/** The names that a misspelt one may mean. Of a long list, only the nearest. */
export function choicesFor(given: string, names: string[]): string {
  const nearest = names.toSorted((a, b) => distance(given, a) - distance(given, b));
  return someOf(names.length > MOST_CHOICES ? nearest : names, MOST_CHOICES);
}

/** The option that a misspelt one is likely to mean, as a hint. */
function likelyMeant(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'unrecognized_keys') return undefined;
  const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {});
  const given = issue.keys[0]!.toLowerCase();
  const meant = known.find(
    (key) => distance(given, key.toLowerCase()) <= 2 || given.endsWith(key.toLowerCase()),
  );
  return meant ? ` (did you mean "${meant}"?)` : ` (there are ${known.join(', ')})`;
}

/** Parses what a user gave, or throws one sentence that starts with `subject`. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const parsed = schema.safeParse(value, { error: likelyMeant });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => {
    const path = z.core.toDotPath(issue.path);
    if (issue.code === 'unrecognized_keys') {
      const names = issue.keys.map((key) => `"${path ? `${path}.` : ''}${key}"`);
      return `there is no option ${names.join(' or ')}${issue.message}`;
    }
    return issue.message.startsWith('must')
      ? `${path || 'it'} ${issue.message}`
      : `${path || 'it'}: ${issue.message}`;
  });
  throw new UsageError(`${subject}: ${[...new Set(problems)].join('; ')}.`);
}

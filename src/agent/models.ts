// From a model as a user gives it to the route that a run freezes, and to what its provider is made from.
import { z } from 'zod';
import { listing } from '../core/budget/catalogue';
import type { Prices } from '../core/budget/prices';
import { UsageError } from '../core/errors';
import type { ModelRoute } from '../core/run/rules';
import { setting } from '../environment';
import { costlyOption } from './costly-options';
import { addressOf, hostName } from './model-host';
import { routeTo } from './model-price';

/** A language model of the AI SDK. Loose, so that the types of no version of its packages are needed. */
export interface LanguageModel {
  readonly specificationVersion: 'v3' | 'v4';
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

/** A Claude id, `'openai:ID'`, `'google:ID'`, or a model of the AI SDK. */
export type Model = string | LanguageModel;

/** By provider, as in the AI SDK: `{ openai: { reasoningEffort: 'low' } }`. */
export type ProviderOptions = Record<string, Record<string, unknown>>;

/** The makers whose models can be named in text, and the user's package that serves each. */
export const MAKERS = {
  openai: {
    package: '@ai-sdk/openai',
    provider: 'openai.responses',
    key: 'OPENAI_API_KEY',
    ids: /^(gpt-|o\d)/,
  },
  google: {
    package: '@ai-sdk/google',
    provider: 'google.generative-ai',
    key: 'GOOGLE_GENERATIVE_AI_API_KEY',
    ids: /^gemini-/,
  },
};

export type Maker = keyof typeof MAKERS;

const makers = Object.keys(MAKERS) as Maker[];

function problemOf(given: unknown): string | undefined {
  const {
    specificationVersion: version,
    doStream,
    provider,
    modelId,
  } = Object(given) as Record<string, unknown>;
  if (typeof given === 'string' && given.trim() && !given.endsWith(':')) return undefined;
  if (typeof given === 'function')
    return 'must be a model and not its provider: call that, as in openai("ID")';
  if (typeof doStream !== 'function' || typeof provider !== 'string' || typeof modelId !== 'string')
    return 'must name a model, such as "claude-sonnet-5-6" or "openai:gpt-5.6", or be a language model of the AI SDK';
  return version === 'v3' || version === 'v4'
    ? undefined
    : `must be of the AI SDK's specification v3 or v4, and is of ${String(version)}: install a version of its package for AI SDK 6 or 7`;
}

export const modelOption = z.custom<Model>((given) => !problemOf(given), {
  error: ({ input }) => problemOf(input),
});

const NOT_OPTIONS = 'must be options by provider, such as { openai: { reasoningEffort: "low" } }';
export const providerOptions = z.record(
  z.string(),
  z.record(z.string(), z.unknown(), NOT_OPTIONS),
  NOT_OPTIONS,
);

export interface ResolvedModel {
  route: ModelRoute;
  /** Of a listed model of the AI SDK. No Claude model has less than 200,000. */
  contextTokens?: number;
  /** Begins a refusal. */
  subject: string;
  /** The user's own object, or the maker whose package makes one. Absent for Claude, which the worker's client serves. */
  sdk?: LanguageModel | Maker;
  providerOptions?: ProviderOptions;
}

export interface ModelPlace {
  /** Where the model was given, such as `triage.fallbackModel`. No two models of a worker may have the same. */
  source: string;
  subject: string;
  /** The worker's client for Claude. */
  client?: object;
  providerOptions?: ProviderOptions;
  softLimit?: boolean;
}

/** Loads no package and needs no key. Throws for a model without a price, or with an option that breaks the bound. */
export function resolveModel(
  { model, prices }: { model: Model; prices?: Prices },
  { source, subject, client, providerOptions, softLimit }: ModelPlace,
): ResolvedModel {
  const sdk = typeof model === 'string' ? makers.find((maker) => hasPrefix(model, maker)) : model;
  if (!sdk) {
    if (!client && !prices) refuseBareId(model as string, subject);
    return { route: routeTo(model as string, prices, subject, client), subject };
  }
  const [provider, id] =
    typeof sdk === 'string'
      ? [MAKERS[sdk].provider, (model as string).slice(sdk.length + 1).trim()]
      : [sdk.provider, sdk.modelId];
  if (typeof sdk !== 'string' && hidesRouting(sdk) && !providerOptions?.openrouter?.provider)
    throw new UsageError(
      `${subject}: middleware hides this model's routing settings, which loopfuse would replace with its price cap. Give them as providerOptions.openrouter.provider, or {} for none.`,
    );
  const costly = costlyOption(providerOptions, typeof sdk === 'string' ? {} : sdk);
  if (costly && !softLimit)
    throw new UsageError(
      `${subject}: ${costly}, so a call could pass the limit. To accept that, set softLimit: true.`,
    );
  const via = { provider, source, ...(costly && { soft: true as const }) };
  const host = hostName(provider, typeof sdk === 'string' ? addressFor(sdk) : addressOf(sdk));
  const route = { ...routeTo(id, prices, subject, host), via };
  return { route, subject, sdk, providerOptions, contextTokens: listing(id, host)?.contextTokens };
}

/** OpenAI's package takes its address from the environment. */
function addressFor(maker: Maker): URL | undefined {
  const given = maker === 'openai' && setting('OPENAI_BASE_URL');
  return given && URL.canParse(given) ? new URL(given) : undefined;
}

/** A quarter of the smallest known context is left for the next turn and the summary. */
export const compactionPoint = (models: ResolvedModel[]): number =>
  Math.min(150_000, ...models.map(({ contextTokens = Infinity }) => Math.floor(contextTokens * 0.75)));

const hasPrefix = (model: string, maker: Maker) => model.toLowerCase().startsWith(`${maker}:`);

/** Such an id has a price, and would be sent to Anthropic. Only a gateway could serve it there. */
function refuseBareId(model: string, subject: string): void {
  const maker = makers.find((each) => MAKERS[each].ids.test(model));
  if (maker && !setting('ANTHROPIC_BASE_URL'))
    throw new UsageError(`${subject}: "${model}" is not a Claude model. Write "${maker}:${model}".`);
}

export const makerOf = ({ via }: Pick<ModelRoute, 'via'>): Maker | undefined =>
  makers.find((each) => MAKERS[each].provider === via?.provider);

/** The text that resolves to a route's model, if it was given as text. */
export function modelText({ model, via }: ModelRoute): string {
  const maker = makerOf({ via });
  return maker ? `${maker}:${model}` : model;
}

/** Those settings may say who must not see the prompt. */
const hidesRouting = (model: { provider: string }) =>
  model.provider === 'openrouter' && !('settings' in model);

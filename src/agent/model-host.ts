// Who serves a model of the AI SDK. Its provider's name may not say, since `createOpenAI` takes any `baseURL`.
import { hostOf } from '../core/budget/catalogue';

/** What the AI SDK's adapters share but do not publish. A model that is wrapped in middleware has none. */
interface Config {
  baseURL?: string;
  url?: (request: { path: string; modelId: string }) => string;
  headers?: object | (() => object);
  fetch?: typeof fetch;
  /** Fields that OpenRouter's adapter adds to the body, for every model of a provider. */
  extraBody?: Record<string, unknown>;
}

export const configOf = (model: object) => (model as { config?: Config }).config;

export function addressOf(model: { modelId: string }): URL | undefined {
  const { baseURL, url } = configOf(model) ?? {};
  try {
    return new URL(baseURL ?? url?.({ path: '', modelId: model.modelId }) ?? '');
  } catch {
    // The first request says what is wrong with it.
    return undefined;
  }
}

/** Hosts that set their own prices for open models, by domain. */
const OWN_PRICES = Object.entries({
  'baseten.co': 'baseten',
  'cerebras.ai': 'cerebras',
  'cohere.ai': 'cohere',
  'cohere.com': 'cohere',
  'deepseek.com': 'deepseek',
  'fireworks.ai': 'fireworks',
  'groq.com': 'groq',
  'minimax.io': 'minimax',
  'mistral.ai': 'mistral',
  'moonshot.ai': 'moonshotai',
  'together.ai': 'togetherai',
  'together.xyz': 'togetherai',
  'z.ai': 'zai',
});

const RESELLERS = Object.entries({
  'openrouter.ai': 'openrouter',
  'azure.com': 'azure',
  'amazonaws.com': 'bedrock',
  'api.aws': 'bedrock',
});

/** The name to look a price up under. */
export function hostName(provider: string, address?: URL): string {
  if (!address || /^(localhost|127\.[\d.]+|\[::1\])$/.test(address.hostname)) return provider;
  const { hostname, origin } = address;
  if (hostname.endsWith('.api.openai.com')) return 'openai.regional';
  if (hostname.endsWith('aiplatform.googleapis.com')) return 'vertex';
  const [, known] =
    [...OWN_PRICES, ...RESELLERS].find(([domain]) => `.${hostname}`.endsWith(`.${domain}`)) ?? [];
  // A host's adapter that points somewhere else may reach the same weights at another price.
  const isBorrowed = OWN_PRICES.some(([, host]) => host === hostOf(provider));
  return known ?? (isBorrowed ? origin : provider);
}

// What is behind a model: the adapter that writes its requests, the server that takes them, and the maker's bounds.
import { addressOf } from '../../../src/agent/model-host';
import { MB } from '../../../src/core/files/attachments';
import { DEFAULT_BOUNDS, type Bounds } from '../../../src/core/transcript/messages';
import type { LanguageModel } from './specification';

type Adapter = 'openai' | 'google' | 'openrouter' | 'compatible' | 'other';

export interface Target {
  model: LanguageModel;
  adapter: Adapter;
  /** The key of its own `providerOptions`. */
  namespace: string;
  address?: URL;
  isOpenRouter: boolean;
  /** Who can read the reasoning that it returns. */
  signer: string;
  /** The generation of a Gemini model, by whichever route. An alias such as `gemini-flash-latest` is a late one. */
  gemini?: number;
}

export function targetOf(model: LanguageModel): Target {
  const { provider, modelId } = model;
  const [namespace = provider] = provider.split('.');
  const address = addressOf(model);
  const gemini = /\bgemini-(\d*)/.exec(modelId);
  return {
    model,
    adapter: adapterOf(model),
    namespace,
    address,
    isOpenRouter: /^openrouter$/i.test(namespace) || /(^|\.)openrouter\.ai$/.test(address?.hostname ?? ''),
    signer: `${provider} ${modelId}`,
    gemini: gemini ? Number(gemini[1] || Infinity) : undefined,
  };
}

/** A user can give a provider any name, and middleware hides its class, so both are asked. */
function adapterOf(model: LanguageModel): Adapter {
  const [{ provider }, made] = [model, model.constructor.name];
  if (made.includes('OpenAICompatible')) return 'compatible';
  if (provider === 'openrouter') return 'openrouter';
  if (made.includes('Google') || provider.startsWith('google.')) return 'google';
  if (made.includes('OpenAI') || /^(openai|azure)\./.test(provider)) return 'openai';
  return 'supportsStructuredOutputs' in model ? 'compatible' : 'other';
}

const OPENAI_MODEL = /^(openai\/|ft:)?(gpt-|chatgpt-|o\d)/;

/** OpenAI's adapter is also pointed at compatible servers. On Azure, a deployment can have any name. */
export const isOpenAis = ({ adapter, namespace, address, model }: Target): boolean =>
  adapter === 'openai' &&
  (OPENAI_MODEL.test(model.modelId) ||
    namespace === 'azure' ||
    /\.openai\.(azure\.)?com$/.test(address?.hostname ?? ''));

/** The most that open models take for an image, as Qwen's do. */
const ANY_IMAGE_TOKENS = 16_384;

/**
 * OpenAI's and Google's tokenizers fall back to single bytes and rewrite nothing, so a byte is at most a token. Others
 * may normalize text first, or spell a space with three bytes.
 */
export function boundsFor({ model: { modelId }, adapter, gemini }: Target): Bounds {
  // An image has at most 17 tiles of 258 tokens.
  if (gemini) return { tokensPerByte: 1, imageTokens: 4500, requestBytes: 20 * MB };
  if (modelId.includes('claude')) return DEFAULT_BOUNDS;
  if (!OPENAI_MODEL.test(modelId)) return { ...DEFAULT_BOUNDS, imageTokens: ANY_IMAGE_TOKENS };
  // It counts 2,833 tokens, and 5,667 for each of eight tiles.
  if (modelId.includes('gpt-4o-mini')) return { tokensPerByte: 1, imageTokens: 48_200 };
  // Only OpenAI's own adapter can ask for an image to be scaled down. Unscaled, it may have 30,000 patches.
  return { tokensPerByte: 1, imageTokens: adapter === 'openai' ? 6000 : 36_000 };
}

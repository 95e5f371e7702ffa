import type { Nano } from './money';
import type { Price, Rates } from './prices';

/** The API's `usage`, as loosely as gateways and older models report it. */
export interface Usage {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
  cache_creation?: { ephemeral_5m_input_tokens: number; ephemeral_1h_input_tokens: number } | null;
  server_tool_use?: { web_search_requests?: number } | null;
  inference_geo?: string | null;
  speed?: string | null;
  /** What a router says that it charged, which depends on the route that it took. */
  billedUsd?: number;
  iterations?: readonly (Usage & { model?: string | null })[] | null;
}

/** What one call is known to have cost. `input` leaves out the cached tokens. */
export interface Charge {
  nano: Nano;
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export const NO_CHARGE: Charge = { nano: 0, input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };

export const US_PREMIUM_PERCENT = 110;

export const promptTokensOf = (charge: Charge): number => charge.input + charge.cacheRead + charge.cacheWrite;

export function addCharges(a: Charge, b: Charge): Charge {
  return {
    nano: a.nano + b.nano,
    input: a.input + b.input,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    output: a.output + b.output,
  };
}

/** The most that a call can cost: nothing read from the cache, and a premium that a workspace may impose. */
export function worstCase(price: Price, promptTokens: number, outputTokens: number): Nano {
  const { input, cacheWrite, cacheRead, output } = ratesFor(price, promptTokens);
  return total(US_PREMIUM_PERCENT, [
    [promptTokens, Math.max(input, cacheWrite, cacheRead)],
    [outputTokens, output],
  ]);
}

/** What a call costs if the cache holds. */
export function likelyCost(price: Price, tokens: { cached: number; fresh: number; output: number }): Nano {
  const { cacheRead, cacheWrite, output } = ratesFor(price, tokens.cached + tokens.fresh);
  return total(100, [
    [tokens.cached, cacheRead],
    [tokens.fresh, cacheWrite],
    [tokens.output, output],
  ]);
}

/** Undefined if a count is missing or makes no sense. */
export function chargeAt(price: Price, usage: Usage, percent: number): Charge | undefined {
  const write1h = usage.cache_creation?.ephemeral_1h_input_tokens ?? 0;
  const write5m = usage.cache_creation?.ephemeral_5m_input_tokens ?? 0;
  const tokens = {
    input: usage.input_tokens ?? NaN,
    cacheRead: usage.cache_read_input_tokens ?? 0,
    cacheWrite: Math.max(usage.cache_creation_input_tokens ?? 0, write5m + write1h),
    output: usage.output_tokens ?? NaN,
  };
  if (!Object.values(tokens).every((count) => Number.isInteger(count) && count >= 0)) return undefined;
  const rates = ratesFor(price, tokens.input + tokens.cacheRead + tokens.cacheWrite);
  const nano = total(percent, [
    [tokens.input, rates.input],
    [tokens.cacheRead, rates.cacheRead],
    [tokens.cacheWrite - write1h, rates.cacheWrite],
    [write1h, rates.cacheWrite1h],
    [tokens.output, rates.output],
  ]);
  return { nano, ...tokens };
}

function ratesFor(price: Price, promptTokens: number): Rates {
  return price.longPrompt && promptTokens > price.longPrompt.overTokens ? price.longPrompt : price;
}

function total(percent: number, items: [tokens: number, usdPerMillion: number][]): Nano {
  // Whole pico-dollars a token keep floating point out of the sum.
  const pico = items.reduce((sum, [tokens, rate]) => sum + tokens * Math.round(rate * 1e6), 0);
  return Math.ceil((pico * percent) / 100_000);
}

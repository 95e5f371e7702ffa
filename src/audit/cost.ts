import { listedPrice } from '../core/budget/catalogue';
import { chargeFor } from '../core/budget/charge';
import type { Usage } from '../core/budget/cost';
import type { Nano } from '../core/budget/money';
import { countOf, stringOf } from './fields';

export interface Cost {
  tokens: number;
  /** Those of the tokens that `nano` leaves out, because their model has no known price. */
  unpricedTokens: number;
  /** The first few of those models. */
  unpricedModels: string[];
  nano: Nano;
}

const MOST_MODELS = 5;

/** What one reply cost: as recorded, or else by the price table. */
export function costOf(model: unknown, given: Usage, recorded?: Nano): Cost | undefined {
  const counts = {
    input_tokens: countOf(given.input_tokens),
    cache_read_input_tokens: countOf(given.cache_read_input_tokens),
    cache_creation_input_tokens: countOf(given.cache_creation_input_tokens),
    output_tokens: countOf(given.output_tokens),
  };
  const usage = { ...given, ...counts };
  const tokens = Object.values(counts).reduce((sum, count) => sum + count);
  // A recorded 0 is an agent's way of not knowing the price.
  if (recorded) return { tokens, unpricedTokens: 0, unpricedModels: [], nano: recorded };
  if (tokens === 0) return undefined;
  const name = stringOf(model) ?? 'an unnamed model';
  const price = listedPrice(name, undefined, false);
  const charge = price && chargeFor({ usage }, { model: name, price });
  return charge
    ? { tokens, unpricedTokens: 0, unpricedModels: [], nano: charge.nano }
    : { tokens, unpricedTokens: tokens, unpricedModels: [name], nano: 0 };
}

export function addCosts(a: Cost | undefined, b: Cost | undefined): Cost | undefined {
  if (!a || !b) return a ?? b;
  return {
    tokens: a.tokens + b.tokens,
    unpricedTokens: a.unpricedTokens + b.unpricedTokens,
    unpricedModels: [...new Set([...a.unpricedModels, ...b.unpricedModels])].slice(0, MOST_MODELS),
    nano: a.nano + b.nano,
  };
}

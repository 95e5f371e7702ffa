import { chargeFor, type Usage } from '../core/budget/cost';
import type { Nano } from '../core/budget/money';
import { completePrice, listedPrice, PRICED_MODELS, sameModel, type Price } from '../core/budget/prices';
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

/** Models that no new run should choose, but that people's past sessions are full of. */
const EARLIER_PRICES = new Map([
  ['claude-opus-4-5', completePrice({ input: 5, output: 25 })],
  ['claude-opus-4-1', completePrice({ input: 15, output: 75 })],
  ['claude-opus-4', completePrice({ input: 15, output: 75 })],
  ['claude-sonnet-4-5', completePrice({ input: 3, output: 15 })],
  ['claude-sonnet-4', completePrice({ input: 3, output: 15 })],
]);

function priceOf(model: string): Price | undefined {
  const listed = listedPrice(model);
  if (listed) return listed;
  const name = [...EARLIER_PRICES.keys(), ...PRICED_MODELS].find((each) => sameModel(each, model));
  return name === undefined ? undefined : (EARLIER_PRICES.get(name) ?? listedPrice(name));
}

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
  const price = priceOf(name);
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

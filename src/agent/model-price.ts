import { closest, distance } from 'fastest-levenshtein';
import { completePrice, listedPrice, PRICED_MODELS, type Prices } from '../core/budget/prices';
import { UsageError } from '../core/errors';
import type { ModelRoute } from '../core/run/rules';

/** A model with its price. One that has none could pass any budget, so it is refused. */
export function routeTo(model: string, prices: Prices | undefined, subject: string): ModelRoute {
  const price = prices ? completePrice(prices) : listedPrice(model);
  if (price) return { model, price };
  const nearest = closest(model, PRICED_MODELS);
  const hint = distance(model, nearest) <= 8 ? `Did you mean "${nearest}"? For another model, set` : 'Set';
  throw new UsageError(
    `${subject}: no price is known for model "${model}". ` +
      `${hint} prices: { input, output } in USD per million tokens.`,
  );
}

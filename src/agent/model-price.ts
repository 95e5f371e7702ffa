import { closest, distance } from 'fastest-levenshtein';
import {
  completePrice,
  listedPrice,
  mapRates,
  PRICED_MODELS,
  REGIONAL_PREMIUM,
  scaled,
  type Price,
  type Prices,
} from '../core/budget/prices';
import { UsageError } from '../core/errors';
import type { ModelRoute, Rules } from '../core/run/rules';
import { capabilitiesOf } from './provider';

/** A model with its price. One that has none could pass any budget, so it is refused. */
export function routeTo(
  model: string,
  prices: Prices | undefined,
  subject: string,
  client?: object,
): ModelRoute {
  const listed = listedPrice(model);
  const premium = capabilitiesOf(client, model).regional ? REGIONAL_PREMIUM : 1;
  const price = prices
    ? withTierOf(completePrice(prices), listed)
    : listed && mapRates(listed, (rates) => scaled(rates, premium));
  if (price) return { model, price };
  const nearest = closest(model, PRICED_MODELS);
  const hint = distance(model, nearest) <= 8 ? `Did you mean "${nearest}"? For another model, set` : 'Set';
  throw new UsageError(
    `${subject}: no price is known for model "${model}". ` +
      `${hint} prices: { input, output } in USD per million tokens.`,
    { code: 'no-price' },
  );
}

/** Every write is then at the hour's rate, and is reserved for at that. */
export const cachedForAnHour = (route: ModelRoute): ModelRoute => ({
  ...route,
  price: mapRates(route.price, (rates) => ({ ...rates, cacheWrite: rates.cacheWrite1h })),
});

/** The same models, asked through the message batches of a job at half the price. */
export function inBatches<Routes extends Pick<Rules, 'route' | 'fallback'>>(
  rules: Routes,
  job: string,
): Routes {
  const halved = ({ model, price }: ModelRoute) => ({
    model,
    price: mapRates(price, (rates) => scaled(rates, 0.5)),
    batch: job,
  });
  return { ...rules, route: halved(rules.route), fallback: rules.fallback && halved(rules.fallback) };
}

/** A model that costs more for a long prompt does so at the user's prices too, in the same proportion. */
function withTierOf(price: Price, listed?: Price): Price {
  if (price.longPrompt || !listed?.longPrompt) return price;
  const { input, overTokens } = listed.longPrompt;
  // Prices that are already those of the long tier were given to be on the safe side.
  return price.input >= input
    ? price
    : { ...price, longPrompt: { ...scaled(price, input / listed.input), overTokens } };
}

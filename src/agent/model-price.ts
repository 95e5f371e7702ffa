import { closest, distance } from 'fastest-levenshtein';
import { listedPrice, listing, modelsOf } from '../core/budget/catalogue';
import {
  completePrice,
  dearest,
  mapRates,
  ratesBy,
  scaled,
  type Price,
  type Prices,
} from '../core/budget/prices';
import { UsageError } from '../core/errors';
import type { ModelRoute, Rules } from '../core/run/rules';
import { capabilitiesOf } from './provider';

/**
 * A model with its price. One that has none could pass any budget, so it is refused. `server` is the name of an AI SDK
 * provider, or else the client of Anthropic's SDK.
 */
export function routeTo(
  model: string,
  prices: Prices | undefined,
  subject: string,
  server?: string | object,
): ModelRoute {
  const [provider, client] = typeof server === 'string' ? [server] : [undefined, server];
  const listed = listedPrice(model, provider, capabilitiesOf(client, model).regional);
  const { outputTokens } = listing(model, provider) ?? {};
  if (prices) return { model, price: withTierOf(ownPrice(prices, provider), listed), outputTokens };
  // Gateways spell a version with a dot. Without a gateway's prefix it is a slip, which Anthropic would refuse.
  if (listed && (provider || !/^claude-[a-z]+-\d+\./.test(model)))
    return { model, price: listed, outputTokens };
  const nearest = closest(model, modelsOf(provider));
  const hint =
    distance(model, nearest) <= Math.min(8, model.length / 2)
      ? `Did you mean "${nearest}"? For another model, set`
      : 'Set';
  throw new UsageError(
    `${subject}: no price is known for model "${model}"${provider ? ` from "${provider}"` : ''}. ` +
      `${hint} prices: { input, output } in USD per million tokens.` +
      (provider ? ' Both may be 0 for a server of your own.' : ''),
    { code: 'no-price' },
  );
}

/** Only Claude's discount for cached tokens can be assumed. Another server may give none. */
function ownPrice({ longPrompt, ...rates }: Prices, provider?: string): Price {
  const filled = <Given extends Prices>(given: Given) =>
    provider ? { ...given, cacheRead: given.cacheRead ?? given.input } : given;
  return dearest(completePrice({ ...filled(rates), longPrompt: longPrompt && filled(longPrompt) }));
}

/** Every write is then at the hour's rate, and is reserved for at that. */
export const cachedForAnHour = (route: ModelRoute): ModelRoute => ({
  ...route,
  price: mapRates(route.price, (rates) => ({ ...rates, cacheWrite: rates.cacheWrite1h })),
});

/** The same models, asked through the message batches of a job at half the price. */
export function inBatches<Routes extends Pick<Rules, 'route' | 'fallback' | 'escalate'>>(
  rules: Routes,
  job: string,
): Routes {
  const halved = ({ price, ...route }: ModelRoute) => ({
    ...route,
    price: mapRates(price, (rates) => scaled(rates, 0.5)),
    batch: job,
  });
  const escalate = rules.escalate?.map((entry) => ({ ...entry, route: halved(entry.route) }));
  return {
    ...rules,
    route: halved(rules.route),
    fallback: rules.fallback && halved(rules.fallback),
    escalate,
  };
}

/** A model that costs more for a long prompt does so at the user's prices too, in the same proportion. */
function withTierOf(price: Price, listed?: Price): Price {
  const long = listed?.longPrompt;
  // Prices that are already those of the long tier were given to be on the safe side.
  if (price.longPrompt || !long || price.input >= long.input) return price;
  const rates = ratesBy((name) => price[name] * (long[name] / listed[name]));
  return { ...price, longPrompt: { ...rates, overTokens: long.overTokens } };
}

// What a reply cost. Apart from `cost.ts` because it needs the catalogue, which no workflow may load.
import { listing, listedPrice, sameModel } from './catalogue';
import {
  addCharges,
  chargeAt,
  NO_CHARGE,
  promptTokensOf,
  US_PREMIUM_PERCENT,
  type Charge,
  type Usage,
} from './cost';
import { namesClaude } from './model-ids';
import type { Nano } from './money';
import { dearest, priceAt, type Price } from './prices';

const WEB_SEARCH: Nano = 10_000_000;

interface Metered {
  model?: string;
  usage?: Usage | null;
}

interface Asked {
  model: string;
  price: Price;
  via?: { provider: string };
}

/**
 * Prices a reply, at the highest rates of any date unless `now` is given. Undefined when its bill is unknown: it has
 * no usage, or names a model with no price.
 */
export function chargeFor(reply: Metered, asked: Asked, now?: number): Charge | undefined {
  if (!reply.usage) return undefined;
  const { usage, model = asked.model } = reply;
  const percent =
    (usage.inference_geo === 'us' ? US_PREMIUM_PERCENT : 100) * (usage.speed === 'fast' ? 2 : 1);
  // Where iterations are listed, the top level leaves some of them out.
  const parts = usage.iterations?.length ? usage.iterations : [{ ...usage, model: null }];
  let sum = { ...NO_CHARGE, nano: (usage.server_tool_use?.web_search_requests ?? 0) * WEB_SEARCH };
  for (const part of parts) {
    const price = priceOf(part.model || model || asked.model, asked, model);
    const charge = price && chargeAt(priceAt(price, now), part, percent);
    if (!charge) return undefined;
    sum = addCharges(sum, charge);
  }
  if (usage.billedUsd !== undefined && usage.billedUsd >= 0)
    sum.nano = Math.ceil(Math.round(usage.billedUsd * 1e12) / 1000);
  // No prompt is empty, so zeros are a gateway's way of not saying.
  return promptTokensOf(sum) > 0 ? sum : undefined;
}

/** The price of a model that worked on a reply: the run's own, unless it is another model than was asked for. */
function priceOf(model: string, asked: Asked, replied: string): Price | undefined {
  const provider = asked.via?.provider;
  const isFree = asked.price.input === 0 && asked.price.output === 0;
  if (isFree || sameModel(model, asked.model, provider)) return asked.price;
  // The reply to an ARN or a deployment names the model behind it.
  const isNamed = namesClaude(asked.model) || listing(asked.model, provider);
  if (!isNamed && sameModel(model, replied, provider)) return asked.price;
  const listed = listedPrice(model, provider);
  // So does the reply to an alias, which may have moved to a dearer model.
  return listed && asked.model.endsWith('-latest') ? dearest(listed, asked.price) : listed;
}

/** The most that a broken call can be billed, given how its stream began. Undefined if that does not tell. */
export function atMostFor(
  begun: Metered,
  asked: Asked,
  maxTokens: number,
): { nano: Nano; tokens: number } | undefined {
  // A premium that is not ruled out may still be named at the end.
  const usage = {
    ...begun.usage,
    output_tokens: maxTokens,
    inference_geo: begun.usage?.inference_geo ?? 'us',
    iterations: null,
  };
  const charge = chargeFor({ model: begun.model, usage }, asked);
  return charge && { nano: charge.nano, tokens: promptTokensOf(charge) + maxTokens };
}

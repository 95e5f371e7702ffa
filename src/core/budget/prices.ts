/** USD per million tokens. */
export interface Rates {
  input: number;
  output: number;
  cacheWrite: number;
  cacheWrite1h: number;
  cacheRead: number;
}

export interface Tiers extends Rates {
  /** Rates for the whole request, output included, once the prompt passes `overTokens`. */
  longPrompt?: Rates & { overTokens: number };
}

/** Its own rates are the highest of any period, so a reservation needs no clock and holds across a change. */
export interface Price extends Tiers {
  /** For a price that changes by date, in order. Each lasts until the next, and the first is `from` 0. */
  periods?: (Tiers & { from: number })[];
}

type GivenRates = Pick<Rates, 'input' | 'output'> & Partial<Rates>;

/** A price as users give it. Cache rates that are left out follow from `input`. */
export type Prices = GivenRates & {
  /** Rates for the whole request, output included, once the prompt passes `overTokens`. */
  longPrompt?: GivenRates & { overTokens: number };
};

export function completePrice({
  input,
  output,
  cacheWrite,
  cacheWrite1h,
  cacheRead,
  longPrompt,
}: Prices): Price {
  return {
    input,
    output,
    cacheWrite: cacheWrite ?? input * 1.25,
    cacheWrite1h: cacheWrite1h ?? input * 2,
    cacheRead: cacheRead ?? input / 10,
    ...(longPrompt && { longPrompt: { ...completePrice(longPrompt), overTokens: longPrompt.overTokens } }),
  };
}

export const RATES = ['input', 'output', 'cacheRead', 'cacheWrite', 'cacheWrite1h'] as const;

export const ratesBy = (rate: (name: keyof Rates) => number): Rates =>
  Object.fromEntries(RATES.map((name) => [name, rate(name)])) as Record<keyof Rates, number>;

export const scaled = (rates: Rates, factor: number): Rates => ratesBy((name) => rates[name] * factor);

/** Changes the rates of every tier and period of a price. */
export const mapRates = (
  { longPrompt, periods, ...rates }: Price,
  change: (rates: Rates) => Rates,
): Price => ({
  ...change(rates),
  ...(longPrompt && { longPrompt: { ...change(longPrompt), overTokens: longPrompt.overTokens } }),
  ...(periods && { periods: periods.map(({ from, ...tiers }) => ({ ...mapRates(tiers, change), from })) }),
});

/** No lower than any of these, for a prompt of any length. Its long tier is never the cheaper one. */
export function dearest(...prices: Tiers[]): Tiers {
  const highest = (all: Rates[]) => ratesBy((name) => Math.max(...all.map((rates) => rates[name])));
  const long = prices.flatMap(({ longPrompt }) => longPrompt ?? []);
  const overTokens = Math.min(...long.map((tier) => tier.overTokens));
  return {
    ...highest(prices),
    ...(long.length > 0 && { longPrompt: { ...highest([...prices, ...long]), overTokens } }),
  };
}

const DAY_MS = 86_400_000;

/** For a call that ends at `now`. A cut counts a day late: the call began earlier, and midnight may be the provider's. */
export function priceAt(price: Price, now?: number): Tiers {
  const { periods } = price;
  if (!periods || now === undefined) return price;
  return dearest(
    ...periods.filter(({ from }, i) => from <= now && now - DAY_MS < (periods[i + 1]?.from ?? Infinity)),
  );
}

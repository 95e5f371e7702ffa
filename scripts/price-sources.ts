// Reads the two public catalogues, and merges them into rows that are never below either.
import type { Period, Row } from '../src/core/budget/catalogue';
import { spelled } from '../src/core/budget/model-ids';
import { RATES, type Rates } from '../src/core/budget/prices';

/** The rates that a source gives for prompts over some length. A rate that is 0 or absent is not known. */
type Quote = Partial<Rates> & { overTokens: number };

export interface Entry {
  ids: string[];
  contextTokens?: number;
  outputTokens?: number;
  periods: { from: string | 0; quotes: Quote[] }[];
}

/** These cannot run an agent, or are billed for more than tokens. */
const NOT_CHAT =
  /embed|audio|realtime|tts|image|transcri|whisper|moderation|search|-live|multi-agent|compound|sonar/i;

interface Match {
  equals?: string;
  or?: Match[];
}

type GenaiRates = Record<string, number | { base: number; tiers: { start: number; price: number }[] }>;

interface GenaiModel {
  id: string;
  match: Match;
  context_window?: number;
  prices: GenaiRates | { constraint?: { start_date?: string; start_time?: string }; prices: GenaiRates }[];
}

/** Its looser rules, such as `starts_with`, and its variants, such as `:thinking`, would give a dearer model the price of a cheaper one. */
const exactIds = ({ equals, or = [] }: Match): string[] => (equals ? [equals] : or.flatMap(exactIds));

function genaiQuotes(rates: GenaiRates): Quote[] {
  const starts = Object.values(rates).flatMap((rate) => (typeof rate === 'object' ? rate.tiers : []));
  return [0, ...starts.map(({ start }) => start)].map((overTokens) => {
    const at = (key: string) => {
      const rate = rates[`${key}_mtok`];
      return typeof rate === 'object'
        ? (rate.tiers.findLast(({ start }) => start <= overTokens)?.price ?? rate.base)
        : rate;
    };
    return {
      overTokens,
      input: at('input'),
      output: Math.max(at('output') ?? 0, at('output_reasoning') ?? 0),
      cacheRead: at('cache_read'),
      cacheWrite: at('cache_write'),
      cacheWrite1h: at('cache_write_1h'),
    };
  });
}

/** Periods that ended before `today` are left out. A price that varies by the hour counts at its peak. */
export const fromGenaiPrices = (models: GenaiModel[], today: string): Entry[] =>
  models.map(({ id, match, context_window: contextTokens, prices }) => {
    const all = Array.isArray(prices) ? prices : [{ prices }];
    const hourly = all
      .filter((each) => each.constraint?.start_time)
      .flatMap((each) => genaiQuotes(each.prices));
    const dated = all
      .filter((each) => !each.constraint?.start_time)
      .map((each) => ({
        from: each.constraint?.start_date ?? '',
        quotes: [...genaiQuotes(each.prices), ...hourly],
      }));
    const current = dated.findLastIndex(({ from }) => from < today);
    const periods = dated
      .slice(current)
      .map(({ from, quotes }, i) => ({ from: i ? from : (0 as const), quotes }));
    return { ids: [id, ...exactIds(match).filter((alias) => !alias.includes(':'))], contextTokens, periods };
  });

interface PiModel {
  id: string;
  type: string;
  contextWindow?: number;
  maxTokens?: number;
  cost: Partial<Rates> & { tiers?: (Partial<Rates> & { inputTokensAbove: number })[] };
}

export const fromPi = (byApi: Record<string, Record<string, PiModel>>): Entry[] =>
  Object.values(byApi)
    .flatMap((models) => Object.values(models))
    .filter(({ type }) => type === 'chat')
    .map(({ id, contextWindow, maxTokens, cost: { tiers = [], ...rates } }) => {
      const long = tiers.map((tier) => ({ ...tier, overTokens: tier.inputTokensAbove }));
      const quotes = [{ ...rates, overTokens: 0 }, ...long];
      return {
        ids: [id],
        contextTokens: contextWindow,
        outputTokens: maxTokens,
        periods: [{ from: 0, quotes }],
      };
    });

/** The highest of each rate. A cache read has no discount unless a source gives one, and a write is never below input. */
function highest(quotes: Quote[]): number[] {
  const most = (name: keyof Rates) => Math.max(0, ...quotes.map((quote) => quote[name] ?? 0));
  const input = most('input');
  const rates = {
    input,
    output: most('output'),
    cacheRead: most('cacheRead') || input,
    cacheWrite: Math.max(most('cacheWrite'), input),
    cacheWrite1h: Math.max(most('cacheWrite1h'), most('cacheWrite'), 2 * input),
  };
  // Up to a whole pico-dollar a token, which is what costs are summed in.
  return RATES.map((name) => Math.ceil(rates[name] * 1e6 - 1e-6) / 1e6);
}

/** Several long tiers become one, with the lowest threshold and the highest rates. */
function periodOf(from: string | 0, quotes: Quote[]): Period {
  const rates = highest(quotes.filter(({ overTokens }) => overTokens === 0));
  const thresholds = quotes.map(({ overTokens }) => overTokens).filter(Boolean);
  return thresholds.length > 0 ? [from, rates, Math.min(...thresholds), highest(quotes)] : [from, rates];
}

function rowOf(entries: Entry[]): Row {
  const [dated = entries[0]!] = entries.filter(({ periods }) => periods.length > 1);
  const quotesOf = (some: Entry[]) => some.flatMap(({ periods }) => periods.flatMap(({ quotes }) => quotes));
  // A source without dates that gives the price of one period does not dispute the others.
  const agrees = (entry: Entry) =>
    dated.periods.some(
      ({ quotes }) => String(periodOf(0, quotes)) === String(periodOf(0, quotesOf([entry]))),
    );
  const others = quotesOf(entries.filter((entry) => entry !== dated && !agrees(entry)));
  // The later source has the more current limits.
  const latest = entries.toReversed();
  const ids = entries.flatMap((entry) => entry.ids);
  return [
    ids.filter((id, i) => ids.findIndex((other) => spelled(other) === spelled(id)) === i),
    latest.find((entry) => entry.contextTokens)?.contextTokens ?? 0,
    latest.find((entry) => entry.outputTokens)?.outputTokens ?? 0,
    ...dated.periods.map(({ from, quotes }) => periodOf(from, [...quotes, ...others])),
  ];
}

/** A price of 0 is how sources mark a router, a plan or a gap, so it prices nothing. */
const isPriced = ({ periods }: Entry) =>
  periods.every(({ quotes }) => quotes.every(({ input = 0, output = 0 }) => input > 0 && output > 0));

/** One row for all the entries that share an id. */
export function rowsOf(entries: Entry[]): Row[] {
  const groups = new Map<string, Entry[]>();
  for (const given of entries.filter((entry) => isPriced(entry) && !NOT_CHAT.test(entry.ids[0]!))) {
    const entry = { ...given, ids: given.ids.filter((id) => /^[\w.:/@~-]+$/.test(id) && !NOT_CHAT.test(id)) };
    const group = [...new Set(entry.ids.flatMap((id) => groups.get(spelled(id)) ?? [])), entry];
    for (const id of group.flatMap(({ ids }) => ids)) groups.set(spelled(id), group);
  }
  return [...new Set(groups.values())].map(rowOf).sort(([[a = '']], [[b = '']]) => (a < b ? -1 : 1));
}

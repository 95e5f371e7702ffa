// Finds a model in the catalogue. A run freezes what it finds, so no workflow needs this.
import { CATALOGUE } from './catalogue-data';
import { bareName, spelled, undated, unwrapped } from './model-ids';
import { dearest, mapRates, RATES, ratesBy, scaled, type Price } from './prices';

export interface Listing {
  id: string;
  price: Price;
  /** The context window, and the longest reply. Absent where no source says. */
  contextTokens?: number;
  outputTokens?: number;
}

/** Rates are in the order of `RATES`. A limit of 0 is unknown, and a price `from` 0 has always held. */
export type Row = [ids: string[], contextTokens: number, outputTokens: number, ...periods: Period[]];
export type Period = [from: string | 0, rates: number[], overTokens?: number, longRates?: number[]];

/** Their weights are closed, so whoever else serves such a model resells it. An open model has a price at each host. */
const MAKERS = ['anthropic', 'openai', 'google', 'xai'];

/** The names that AI SDK providers go by, where they are not the catalogue's. */
const HOSTS = new Map([
  ['amazon-bedrock', 'bedrock'],
  ['together', 'togetherai'],
  ['moonshot', 'moonshotai'],
]);

const REGIONAL_PREMIUM = 1.1;
const FREE: Price = ratesBy(() => 0);

const tables = new Map<string, Map<string, Listing>>();

/** Each host's rows are parsed when they are first needed. */
function tableOf(host: string): Map<string, Listing> {
  const rows = () => JSON.parse(CATALOGUE.get(host) ?? '[]') as Row[];
  const table = tables.get(host) ?? new Map(rows().flatMap(entriesOf));
  tables.set(host, table);
  return table;
}

function entriesOf([ids, context, output, ...dated]: Row): [string, Listing][] {
  const ratesOf = (rates: number[]) => ratesBy((name) => rates[RATES.indexOf(name)]!);
  const periods = dated.map(([from, rates, overTokens, long]) => ({
    ...ratesOf(rates),
    ...(long && { longPrompt: { ...ratesOf(long), overTokens: overTokens! } }),
    from: from ? Date.parse(from) : 0,
  }));
  const price = { ...dearest(...periods), ...(periods.length > 1 && { periods }) };
  const found = {
    id: ids[0]!,
    price,
    contextTokens: context || undefined,
    outputTokens: output || undefined,
  };
  return ids.map((id) => [spelled(id), found]);
}

export function hostOf(provider = 'anthropic'): string {
  const name = provider.toLowerCase().split('.')[0]!;
  return HOSTS.get(name) ?? name;
}

/** A snapshot with a price of its own comes before the model that it is a snapshot of. */
const find = (host: string, id: string) => tableOf(host).get(id) ?? tableOf(host).get(undated(id));

function atMaker(model: string): Listing | undefined {
  const id = unwrapped(spelled(model));
  for (const maker of MAKERS) {
    const found = find(maker, id);
    if (found) return found;
  }
  return undefined;
}

function atHost(model: string, provider?: string): Listing | undefined {
  const host = hostOf(provider);
  if (host === 'openrouter' && model.endsWith(':free')) return { id: model, price: FREE };
  return MAKERS.includes(host) ? undefined : find(host, spelled(model));
}

/** A model under any spelling. `provider` is the name that an AI SDK model has, and is absent for Anthropic's SDK. */
export const listing = (model: string, provider?: string): Listing | undefined =>
  atHost(model, provider) ?? atMaker(model);

/** A cloud whose region is not known may be in a dear one. */
function mayBeRegional(model: string, provider = ''): boolean {
  const path = model.slice(0, model.lastIndexOf('/') + 1);
  const isOnCloud =
    /azure|bedrock|vertex|regional/i.test(provider + path) ||
    /^[a-z-]+\.[a-z]/.test(model.slice(path.length));
  return isOnCloud && !/\bglobal\./.test(model);
}

/** The higher of the host's own price and the maker's, which has a cloud's premium if it is `regional`. */
export function listedPrice(model: string, provider?: string, regional?: boolean): Price | undefined {
  const own = atHost(model, provider)?.price;
  const premium = (regional ?? mayBeRegional(model, provider)) ? REGIONAL_PREMIUM : 1;
  const made = atMaker(model)?.price;
  const resold = made && mapRates(made, (rates) => scaled(rates, premium));
  return own && resold ? dearest(own, resold) : (own ?? resold);
}

/** Whether two ids name one model at one price, whatever date or prefix they carry. */
export function sameModel(a: string, b: string, provider?: string): boolean {
  if (a === b) return true;
  const [one, other] = [a, b].map((id) => atMaker(id) ?? atHost(id, provider));
  if (one && one === other) return true;
  const differInPrice = one && other && JSON.stringify(one.price) !== JSON.stringify(other.price);
  return bareName(a) === bareName(b) && !differInPrice;
}

/** The ids to suggest for a provider. */
export function modelsOf(provider?: string): string[] {
  const hosts = CATALOGUE.has(hostOf(provider)) ? [hostOf(provider)] : MAKERS;
  return [...new Set(hosts.flatMap((host) => [...tableOf(host).values()].map(({ id }) => id)))];
}

/** USD per million tokens. */
export interface Rates {
  input: number;
  output: number;
  cacheWrite: number;
  cacheWrite1h: number;
  cacheRead: number;
}

export interface Price extends Rates {
  /** Rates for the whole request, output included, once the prompt passes `overTokens`. */
  longPrompt?: Rates & { overTokens: number };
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

const rates = (input: number, output: number, cacheRead?: number) =>
  completePrice({ input, output, cacheRead });

/** As of 2026-12-25. Where sources disagree the higher figure stands. docs/reference/limits.md lists the unconfirmed rates. */
const TABLE = new Map<string, Price>([
  ['claude-opus-5-6', rates(4, 20, 0.2)],
  ['claude-sonnet-5-6', rates(2, 10, 0.1)],
  ['claude-fable-5-2', rates(8, 40, 0.2)],
  ['claude-mythos-5-2', rates(8, 40, 0.2)],
  ['claude-haiku-5-5', { ...rates(0.1, 0.5), longPrompt: { ...rates(0.5, 2.5), overTokens: 100_000 } }],
  ['claude-opus-5-5', rates(4, 20, 0.2)],
  ['claude-sonnet-5-5', rates(2, 10, 0.2)], // cache reads are also quoted at 0.10
  ['claude-fable-5-1', rates(10, 50, 0.25)],
  ['claude-mythos-5-1', rates(10, 50, 0.25)],
  ['claude-fable-5', rates(10, 50)],
  ['claude-mythos-5', rates(10, 50)],
  ['claude-opus-5', rates(5, 25)],
  ['claude-opus-4-8', rates(5, 25)],
  ['claude-opus-4-7', rates(5, 25)],
  ['claude-opus-4-6', rates(5, 25)],
  ['claude-sonnet-5', rates(2, 10)],
  ['claude-sonnet-4-6', rates(3, 15)],
  ['claude-haiku-4-5', rates(1, 5)],
  ['claude-haiku-4-5-20251001', rates(1, 5)],
]);

export const PRICED_MODELS = [...TABLE.keys()];

/** The price of a model under any of its ids, before a cloud's regional premium. */
export const listedPrice = (model: string): Price | undefined =>
  TABLE.get(model) ?? TABLE.get(cloudId(model)?.name ?? '');

export const REGIONAL_PREMIUM = 1.1;

export const scaled = (
  { input, output, cacheWrite, cacheWrite1h, cacheRead }: Rates,
  factor: number,
): Rates => ({
  input: input * factor,
  output: output * factor,
  cacheWrite: cacheWrite * factor,
  cacheWrite1h: cacheWrite1h * factor,
  cacheRead: cacheRead * factor,
});

/** Changes the rates of both tiers of a price. */
export const mapRates = ({ longPrompt, ...rates }: Price, change: (rates: Rates) => Rates): Price => ({
  ...change(rates),
  ...(longPrompt && { longPrompt: { ...change(longPrompt), overTokens: longPrompt.overTokens } }),
});

const NAME = String.raw`claude-[a-z]+-\d+(?:-\d\d?(?!\d))?`;

/** Such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`, alone or at the end of an ARN. */
const BEDROCK = new RegExp(
  String.raw`^(?:arn:.*/)?(?:([a-z-]+)\.)?anthropic\.(${NAME})(?:-\d{8})?(?:-v\d+(?::\d+)?)?$`,
);
const VERTEX = new RegExp(String.raw`^(${NAME})@(?:\d{8}|default|latest)$`);
/** A name that only begins like a model's, such as `claude-sonnet-5-prod`, is somebody's name for a deployment. */
const ANYWHERE = new RegExp(String.raw`${NAME}(?=$|-\d{8}|-v\d|-latest|[@:[])`);

export interface CloudId {
  cloud: 'bedrock' | 'vertex';
  name: string;
  /** Undefined where the id does not say. */
  regional?: boolean;
}

export function cloudId(id: string): CloudId | undefined {
  const [, scope, name] = BEDROCK.exec(id) ?? [];
  if (name) return { cloud: 'bedrock', name, regional: scope !== 'global' };
  const [, onVertex] = VERTEX.exec(id) ?? [];
  return onVertex ? { cloud: 'vertex', name: onVertex } : undefined;
}

/** Whether the id says which model it is. An ARN or a deployment's name may not. */
export const namesModel = (id: string): boolean => ANYWHERE.test(id);

/** Whether two ids name one model, whatever date or cloud provider's prefix they carry. */
export function sameModel(a: string, b: string): boolean {
  const name = (id: string) => ANYWHERE.exec(id)?.[0] ?? id;
  return name(a) === name(b);
}

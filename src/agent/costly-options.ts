// The options of an AI SDK model with which one call could be billed more than was reserved for it.
import { isRecord } from '../core/json';
import { configOf } from './model-host';

interface Rule {
  /** Of an option's path, in lower case and without `_`. Compatible servers take any field, in their own spelling. */
  path: RegExp;
  /** Values that leave the bound whole, beside `false` and an empty list. */
  harmless?: unknown[];
  why: string;
}

const RULES: Rule[] = [
  {
    path: /^(servicetier|sharedrequesttype|speed)$/,
    harmless: ['default', 'standard', 'flex', 'on_demand'],
    why: 'may choose a dearer tier',
  },
  {
    path: /^reasoning\.?mode$/,
    harmless: ['standard'],
    why: 'is billed for input that the request does not show',
  },
  {
    path: /^(conversation|previousresponseid|previousinteractionid|cachedcontent|continuationtoken|prompt|preset|instructions|messages|input|tools|textformat|responseformat)$/,
    why: 'adds input that loopfuse does not measure',
  },
  {
    path: /^(max(completion|output|new)?tokens|npredict|numpredict|options\.numpredict|thinking\.budgettokens)$/,
    why: 'changes the output cap',
  },
  { path: /^(n|bestof|candidatecount)$/, harmless: [1], why: 'asks for several replies' },
  { path: /^prediction$/, why: 'is billed for output beyond the cap' },
  { path: /^(contextmanagement|compactiontrigger)$/, why: 'has the server run the model more than once' },
  {
    path: /^(plugins|websearchoptions|searchparameters|enablesearch|mcpservers)$/,
    why: 'turns on work that is billed apart',
  },
  { path: /^(models?|route|fallbacks|provider\.maxprice)$/, why: 'may choose a dearer model or route' },
  {
    path: /^(response)?modalities$/,
    harmless: ['TEXT', 'text'],
    why: 'asks for output with a price of its own',
  },
  {
    path: /^(promptcacheoptions|cachecontrol)\.ttl$/,
    harmless: ['5m', '30m'],
    why: 'makes writing to the cache dearer',
  },
];

/** As "openai.serviceTier may choose a dearer tier", for the first such option. */
export function costlyOption(providerOptions: object = {}, model: object = {}): string | undefined {
  // OpenRouter's adapter takes options with the model and with its provider, too.
  const { settings, modelId = '' } = model as { settings?: Record<string, unknown>; modelId?: string };
  if (/:online\b/.test(modelId)) return `the ":online" of ${modelId} turns on work that is billed apart`;
  // The cap of a request replaces this one.
  const { maxTokens, extraBody, ...own } = settings ?? {};
  const given = { settings: own, 'settings.extraBody': extraBody, extraBody: configOf(model)?.extraBody };
  return Object.entries({ ...providerOptions, ...given })
    .flatMap(([name, options]) => costlyIn(options).map((found) => `${name}.${found}`))
    .at(0);
}

function costlyIn(options: unknown, within = ''): string[] {
  return Object.entries(isRecord(options) ? options : {}).flatMap(([key, value]) => {
    const path = within + key;
    const rule = RULES.find((rule) => rule.path.test(path.toLowerCase().replaceAll('_', '')));
    if (!rule) return costlyIn(value, `${path}.`);
    const isHarmless = (one: unknown) => (one ?? false) === false || rule.harmless?.includes(one);
    return [value].flat().every(isHarmless) ? [] : `${path} ${rule.why}`;
  });
}

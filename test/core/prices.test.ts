import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { fromGenaiPrices, fromPi, rowsOf } from '../../scripts/price-sources';
import { compactionPoint, resolveModel } from '../../src/agent/models';
import { listedPrice, modelsOf } from '../../src/core/budget/catalogue';
import { CATALOGUE } from '../../src/core/budget/catalogue-data';
import { chargeFor } from '../../src/core/budget/charge';
import { chargeAt, worstCase } from '../../src/core/budget/cost';
import { completePrice, dearest, priceAt } from '../../src/core/budget/prices';

const resolved = (model, prices = undefined) =>
  resolveModel({ model, prices }, { source: 'a', subject: 'No' });
const routeOf = (model, prices = undefined) => resolved(model, prices).route;
const at = (baseURL, id) => createOpenAI({ baseURL, apiKey: 'dummy' }).chat(id);
const named = (name, id, baseURL = 'http://127.0.0.1') => createOpenAICompatible({ name, baseURL })(id);

/** In millionths of a dollar, for 1,000 tokens of input. It is the input rate, times 1,000. */
const micro = (route, model) =>
  chargeFor({ model, usage: { input_tokens: 1000, output_tokens: 0 } }, route)?.nano / 1000;

describe('a spelling', () => {
  test.each([
    ['anthropic/claude-sonnet-4.6', 3],
    ['openrouter/anthropic/claude-4.6-sonnet-20260217', 3],
    ['Anthropic/Claude-Sonnet-4-6', 3],
    ['claude-haiku-4-5-20251001', 1],
    ['claude-sonnet-4-20250514', 3],
    ['global.anthropic.claude-sonnet-4-6', 3],
    ['bedrock/us.anthropic.claude-sonnet-4-6-v1:0', 3.3],
    ['vertex_ai/claude-sonnet-4-6', 3.3],
    ['openai:gpt-5.6', 4],
    ['openai:gpt-5.6-sol-2026-07-09', 4],
    ['openai:gpt-5.4-mini-2026-03-17', 0.75],
    ['openai:gpt-5.4-pro', 30],
    ['openai:gpt-4o-2024-05-13', 5],
    ['google:models/gemini-2.5-flash', 0.3],
    ['google:gemini-2.5-flash-preview-05-20', 0.3],
  ])('%s costs $%d', (model, input) => expect(routeOf(model).price.input).toBeCloseTo(input, 9));

  test.each([
    'claude-sonnet-5-prod',
    'anthropic/claude-sonnet-4.9',
    'anthropic/claude-opus-4.6-fast',
    'openai:gpt-5.6-pro',
    'openai:gpt-5-nano-pro',
    'openai:ft:gpt-4.1-mini:acme::abc',
    'openai:gpt-oss-120b',
    'google:gemini-2.5-flash-image',
    'google:constructor',
  ])('%s is refused', (model) => expect(() => routeOf(model)).toThrow(/no price is known.*et prices: /));

  test('a slip gets the nearest id of its own provider', () => {
    expect(() => routeOf('openai:gpt-5.4-mni')).toThrow('Did you mean "gpt-5.4-mini"?');
  });
});

describe('a host', () => {
  const OPEN = 'openai/gpt-oss-120b';

  test('is known by its address, or else by its name', () => {
    const groq = listedPrice(OPEN, 'groq');
    expect(groq).not.toEqual(listedPrice(OPEN, 'openrouter'));
    expect(routeOf(named('groq', OPEN)).price).toEqual(groq);
    expect(routeOf(at('https://api.groq.com/openai/v1', OPEN)).price).toEqual(groq);
    expect(routeOf(named('openrouter', OPEN, 'https://api.groq.com/openai/v1')).price).toEqual(groq);
  });

  test.each([
    [at('https://llm.example.com', OPEN)],
    [named('local', 'deepseek-v4-pro')],
    [named('deepseek', 'deepseek-v4-pro', 'https://deepseek.example.com')],
    [named('openrouter', 'openrouter/auto')],
    [named('local', 'gpt-5.6:free')],
  ])("gets no other host's price for an open model (%#)", (model) => {
    expect(() => routeOf(model)).toThrow('Both may be 0');
  });

  test.each([
    ['https://llm.example.com', 2],
    ['https://api.openai.com/v1', 2],
    ['https://eu.api.openai.com/v1', 2.2],
    ['https://acme.openai.azure.com/openai/v1', 2.2],
  ])('at %s resells a closed model for $%d', (url, input) => {
    expect(routeOf(at(url, 'gpt-4.1')).price.input).toBeCloseTo(input, 9);
  });
});

test.each([
  ['claude-sonnet-4-6', 'anthropic/claude-sonnet-4.6', 7000],
  ['anthropic/claude-sonnet-4.6', 'claude-sonnet-4-6-20260217', 7000],
  ['claude-haiku-4-5', 'claude-haiku-4-5-20251001', 7000],
  ['claude-sonnet-4-6', 'anthropic/claude-opus-4.6', 5000],
  ['claude-sonnet-4-6', '', 7000],
  ['openai:gpt-5.6', 'gpt-5.6-sol', 7000],
  ['openai:gpt-4o', 'gpt-4o-2024-05-13', 5000],
  ['openai:gpt-5.4', 'gpt-5.4-pro-2026-03-05', 30_000],
  ['openai:gpt-5.4', 'gpt-5.4-ultra', NaN],
  [named('mistral', 'mistral-large-latest'), 'mistral-large-2799', 7000],
  ['openai:my-deployment', 'gpt-5.4-mini', 7000],
  ['google:gemini-flash-lite-latest', 'gemini-2.5-flash', 7000],
])('at own prices of $7, a reply is charged by the model that it names (%#)', (asked, replied, cost) => {
  expect(micro(routeOf(asked, { input: 7, output: 7 }), replied)).toBe(cost);
});

test('what is free stays free when the reply names a paid model', () => {
  expect(micro(routeOf('openai:gpt-4o', { input: 0, output: 0 }), 'gpt-5.4')).toBe(0);
  expect(micro(routeOf(named('openrouter', 'minimax/minimax-m2:free')), 'minimax/minimax-m2')).toBe(0);
});

test('a cache read on Sonnet 5.5 costs $0.10, unless the run froze another price', () => {
  const reply = {
    model: 'claude-sonnet-5-5',
    usage: { input_tokens: 0, cache_read_input_tokens: 1e6, output_tokens: 0 },
  };
  const frozen = { model: reply.model, price: completePrice({ input: 2, output: 10, cacheRead: 0.2 }) };
  expect([routeOf(reply.model), frozen].map((route) => chargeFor(reply, route, 0).nano)).toEqual([1e8, 2e8]);
});

test("own prices keep a listed tier, and assume no other maker's cache discount", () => {
  expect(routeOf('openai:gpt-5.6', { input: 2, output: 10 }).price).toMatchObject({
    cacheRead: 2,
    longPrompt: { overTokens: 272_000, input: 4, output: 15 },
  });
  expect(worstCase(routeOf('openai:gpt-5.6', { input: 0, output: 0 }).price, 1e6, 1e6)).toBe(0);
});

test('a long tier that is given as cheaper cannot lower a reservation', () => {
  const longPrompt = { overTokens: 1000, input: 1, output: 1 };
  const { price } = routeOf('own', { input: 5, output: 5, longPrompt });
  expect(worstCase(price, 1001, 100)).toBeGreaterThan(worstCase(price, 1000, 100));
});

test('no listed model is free, or costs more than its reservation on either side of a tier or a date', () => {
  const breaches = [...CATALOGUE.keys()].flatMap((host) =>
    modelsOf(host).filter((id) => {
      const price = listedPrice(id, host);
      const over = price.longPrompt?.overTokens ?? 1000;
      const costs = (price.periods ?? [price]).flatMap((period) =>
        ['input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens'].flatMap((kind) =>
          [over, over + 1].map(
            (n) => chargeAt(period, { input_tokens: 0, [kind]: n, output_tokens: 9 }, 100).nano,
          ),
        ),
      );
      return !costs.every((nano) => nano > 0 && nano <= worstCase(price, over + 1, 9));
    }),
  );
  expect(breaches).toEqual([]);
});

test('a rise counts at once, and a cut a day late', () => {
  const DAY = 86_400_000;
  const periods = [1, 3, 2].map((input, i) => ({
    ...completePrice({ input, output: 1 }),
    from: i * 10 * DAY,
  }));
  const price = { ...dearest(...periods), periods };
  const times = [10 * DAY - 1, 10 * DAY, 21 * DAY - 1, 21 * DAY, undefined];
  expect(times.map((now) => priceAt(price, now).input)).toEqual([1, 3, 3, 2, 3]);
});

test('a small context is compacted sooner', () => {
  const points = ['openai:gpt-4o', 'openai:gpt-5.6', 'claude-haiku-4-5'].map((id) =>
    compactionPoint([resolved(id)]),
  );
  expect(points).toEqual([96_000, 150_000, 150_000]);
});

describe('the import', () => {
  const rates = (input_mtok, output_mtok) => ({ input_mtok, output_mtok });
  const from = (start_date, prices) => ({ constraint: { start_date }, prices });
  const genai = (prices) => fromGenaiPrices([{ id: 'm', match: { equals: 'alias' }, prices }], '2026-06-01');
  const pi = (cost, type = 'chat') => fromPi({ api: { m: { id: 'alias', type, cost, maxTokens: 9 } } });

  test('takes the higher of each rate, and no duplicate with a price of 0', () => {
    const tiered = rates({ base: 1, tiers: [{ start: 100, price: 4 }] }, 10);
    const entries = [
      ...genai(tiered),
      ...pi({ input: 2, output: 5, cacheRead: 0.5 }),
      ...pi({ input: 9, output: 0 }),
    ];
    expect(rowsOf(entries)).toEqual([
      [['m', 'alias'], 0, 9, [0, [2, 10, 0.5, 2, 4], 100, [4, 10, 0.5, 4, 8]]],
    ]);
  });

  test.each([
    [2, [1, 2]],
    [3, [3, 3]],
  ])('keeps the changes to come, beside a source that says %d without a date', (rate, inputs) => {
    const dated = genai([
      { prices: rates(9, 9) },
      from('2026-01-01', rates(1, 1)),
      from('2027-01-01', rates(2, 2)),
    ]);
    const [[, , , ...periods]] = rowsOf([...dated, ...pi({ input: rate, output: rate })]);
    expect(periods.map(([date, [input]]) => [date, input])).toEqual([
      [0, inputs[0]],
      ['2027-01-01', inputs[1]],
    ]);
  });
});

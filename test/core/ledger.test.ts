import fc from 'fast-check';
import { listedPrice, modelsOf } from '../../src/core/budget/catalogue';
import { chargeFor } from '../../src/core/budget/charge';
import { NO_CHARGE } from '../../src/core/budget/cost';
import {
  EMPTY_LEDGER,
  hold,
  quote,
  remaining,
  settle,
  spent,
  worstAmount,
} from '../../src/core/budget/ledger';
import { formatUsd } from '../../src/core/budget/money';
import { completePrice } from '../../src/core/budget/prices';
import { TEST_PRICES } from '../support/basics';

const price = completePrice(TEST_PRICES);
const leastTokens = 1024;
const usd = (usage, model = 'claude-sonnet-5-6') =>
  chargeFor({ usage }, { model, price: listedPrice(model) }).nano / 1e9;

const share = fc.double({ min: 0, max: 1, noNaN: true });
const attempts = fc.array(
  fc.record({
    bound: fc.integer({ min: 10, max: 300_000 }),
    maxTokens: fc.integer({ min: 1, max: 64_000 }),
    prompt: share,
    cached: share,
    output: share,
    geo: fc.constantFrom('us', 'global'),
    fate: fc.constantFrom('reply', 'reply', 'reply', 'rejected', 'lost'),
  }),
  { maxLength: 60, size: 'max' },
);

test('the bill never passes the limits, and equals the spend unless a call was lost', () => {
  const limits = fc.record({
    nano: fc.integer({ min: 1e6, max: 2e9 }),
    tokens: fc.integer({ min: 1000, max: 5e6 }),
  });
  const property = fc.property(
    fc.constantFrom(...modelsOf()),
    limits,
    attempts,
    (model, limits, attempts) => {
      const price = listedPrice(model);
      let ledger = EMPTY_LEDGER;
      const bill = { usd: 0, tokens: 0, lost: false };
      for (const attempt of attempts) {
        const reservation = quote(remaining(ledger, limits), {
          price,
          promptTokens: attempt.bound,
          maxTokens: attempt.maxTokens,
          leastTokens,
        });
        if ('limit' in reservation) continue;
        ledger = hold(ledger, reservation);
        if (attempt.fate === 'rejected') {
          ledger = settle(ledger, reservation, NO_CHARGE);
          continue;
        }
        const prompt = Math.max(1, Math.floor(attempt.bound * attempt.prompt));
        const read = Math.floor(prompt * attempt.cached);
        const output = Math.floor(reservation.maxTokens * attempt.output);
        const rates = price.longPrompt && prompt > price.longPrompt.overTokens ? price.longPrompt : price;
        const micro = read * rates.cacheRead + (prompt - read) * rates.cacheWrite + output * rates.output;
        bill.usd += (micro / 1e6) * (attempt.geo === 'us' ? 1.1 : 1);
        bill.tokens += prompt + output;
        const usage = {
          input_tokens: 0,
          cache_read_input_tokens: read,
          cache_creation_input_tokens: prompt - read,
          output_tokens: output,
          inference_geo: attempt.geo,
        };
        if (attempt.fate === 'lost') bill.lost = true;
        else ledger = settle(ledger, reservation, chargeFor({ usage }, { model, price }));
      }
      const { nano, tokens } = spent(ledger);
      expect(nano).toBeLessThanOrEqual(limits.nano);
      expect(tokens).toBeLessThanOrEqual(limits.tokens);
      expect(bill.usd).toBeLessThanOrEqual(nano / 1e9 + 1e-12);
      expect(bill.tokens).toBeLessThanOrEqual(tokens);
      if (!bill.lost) expect(nano / 1e9).toBeCloseTo(bill.usd, 6);
    },
  );
  fc.assert(property, { seed: 20261225, numRuns: 2000 });
});

test('max_tokens is lowered to the most that is affordable', () => {
  const call = { price, promptTokens: 100, maxTokens: 64_000, leastTokens };
  const reservation = quote({ nano: 5e8, tokens: Infinity }, call);
  expect(reservation).toMatchObject({ maxTokens: 30_278, loweredBy: 'budget' });
  expect(worstAmount({ ...call, maxTokens: 30_279 }).nano).toBeGreaterThan(5e8);
});

test('below a useful reply there is no reservation, only the sum', () => {
  expect(
    quote({ nano: 1e7, tokens: Infinity }, { price, promptTokens: 100, maxTokens: 8000, leastTokens }),
  ).toEqual({
    limit: 'budget',
    needed: { nano: 17_308_500, tokens: 1124 },
  });
});

test('a long prompt reprices the whole request on a model with tiers', () => {
  expect(usd({ input_tokens: 100_000, output_tokens: 1000 }, 'claude-haiku-5-5')).toBe(0.0105);
  expect(
    usd({ input_tokens: 1, cache_read_input_tokens: 100_000, output_tokens: 1000 }, 'claude-haiku-5-5'),
  ).toBe(0.0075005);
});

test('the regional and fast premiums stack', () => {
  expect(
    usd({ input_tokens: 1e6, output_tokens: 0, inference_geo: 'us', speed: 'fast' }, 'claude-opus-5'),
  ).toBe(11);
});

test.each([[{}], [{ input_tokens: 0, output_tokens: 0 }], [{ input_tokens: 5, output_tokens: -1 }], [null]])(
  'usage of %j is an unknown bill',
  (usage) => {
    expect(chargeFor({ usage }, { model: 'm', price })).toBeUndefined();
  },
);

test("a reply's model is matched across dates and providers, but not across versions", () => {
  const usage = { input_tokens: 1e6, output_tokens: 0 };
  const nano = (model, asked) => chargeFor({ model, usage }, { model: asked, price })?.nano;
  expect(nano('claude-sonnet-5-6-20261101', 'us.anthropic.claude-sonnet-5-6-v1:0')).toBe(3e9);
  expect(nano('claude-sonnet-5', 'claude-sonnet-5-6')).toBe(2e9);
  expect(nano('claude-sonnet-9', 'claude-sonnet-5-6')).toBeUndefined();
});

test('small amounts keep their digits', () => {
  expect([0, 0.5, 12, 0.09, 0.0123, 0.00004].map(formatUsd)).toEqual([
    '$0.00',
    '$0.50',
    '$12.00',
    '$0.09',
    '$0.0123',
    '$0.00004',
  ]);
});

test.each([
  ['more is released than was held', () => settle(EMPTY_LEDGER, { nano: 1, tokens: 0 }, EMPTY_LEDGER.billed)],
  ['an amount is no number', () => hold(EMPTY_LEDGER, { nano: NaN, tokens: 0 })],
  [
    'a charge is a credit',
    () => settle(EMPTY_LEDGER, { nano: 0, tokens: 0 }, { ...EMPTY_LEDGER.billed, nano: -1 }),
  ],
])('the ledger refuses to go on when %s', (_, act) => {
  expect(act).toThrow('broke the rule');
});

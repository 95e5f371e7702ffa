import Anthropic from '@anthropic-ai/sdk';
import { ScriptedModel } from '../../src/testing';
import { call, resultsIn, run, tool } from '../support/in-process';

const failing = (status, extra) => ({ error: { status, ...extra } });
const AT_ONCE = { timeouts: { outage: false } };
const STATUSES = [
  [400, 'validation', 1],
  [401, 'auth', 1],
  [403, 'permission', 1],
  [429, 'rate_limit', 4],
  [500, 'transient', 3],
  [529, 'transient', 3],
];

test.each(STATUSES)(
  'with no wait for an outage, a permanent %i fails as %s after %i requests, at no cost',
  async (status, reason, count) => {
    const { report, requests } = await run({ script: [failing(status)], ...AT_ONCE });
    expect(report).toMatchObject({ status: 'failed', reason, turns: 0, spend: { usd: 0 } });
    expect(requests).toHaveLength(count);
  },
);

test.each(STATUSES)(
  "a read tool's permanent %i reaches the model as %s after %i runs",
  async (status, errorClass, count) => {
    const look = tool(() => Promise.reject(Object.assign(new Error('No.'), { status })));
    const { report, requests } = await run({ script: [call('look'), 'I could not.'], tools: { look } });
    expect(look.runs).toHaveLength(count);
    expect(resultsIn(requests[1])[0]).toMatch(new RegExp(`^error: ${errorClass}\nNo.\nNext: \\w`));
    expect(report).toMatchObject({ status: 'answered', toolCalls: 1 });
  },
);

test('errors in rotation have a bounded total', async () => {
  const { requests } = await run({
    script: ({ call }) => failing([429, 529, 500][(call - 1) % 3]),
    ...AT_ONCE,
  });
  expect(requests).toHaveLength(5);
});

test("the SDK's own retries stay off, even on a client that has them", async () => {
  const model = await ScriptedModel.start({ script: [failing(500)] });
  await run({
    script: [],
    retries: { transient: 0 },
    ...AT_ONCE,
    anthropic: model.client().withOptions({ maxRetries: 5 }),
  });
  await model.close();
  expect(model.requests).toHaveLength(1);
});

test("a tool's retries override the agent's", async () => {
  const broken = () => Promise.reject(new Error('A bug.'));
  const tools = { a: tool(broken), b: tool(broken, { retries: { unknown: 2 } }) };
  await run({ script: [{ calls: [{ name: 'a' }, { name: 'b' }] }, 'Done.'], tools, retries: { unknown: 1 } });
  expect([tools.a.runs.length, tools.b.runs.length]).toEqual([2, 3]);
});

test('retry-after is obeyed', async () => {
  const { requests } = await run({ script: [failing(429, { headers: { 'retry-after': '20' } }), 'Done.'] });
  expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(20_000);
});

test('a wait beyond the time limit stops the run at once', async () => {
  const { report } = await run({
    script: [failing(429, { headers: { 'retry-after': '7200' } })],
    ...AT_ONCE,
  });
  expect(report).toMatchObject({
    reason: 'time',
    message: expect.stringContaining('a wait of 2 h (rate_limit)'),
  });
});

test.each([
  failing(429, { code: 'enforced_spend_limit_reached', headers: { 'retry-after': '259200' } }),
  failing(429, {
    message: 'You have reached your monthly spend limit.',
    headers: { 'retry-after': '259200' },
  }),
  failing(400, { message: 'Your credit balance is too low to access the Anthropic API.' }),
])('%j is billing, and is not retried', async (reply) => {
  const { report, requests } = await run({ script: [reply] });
  expect([report.status, report.reason, requests.length]).toEqual(['failed', 'billing', 1]);
});

test.each(['overloaded', 'drop', 'close', 'garbled', 'gateway', 'stall'])(
  'a stream that ends in "%s" is retried, and stays charged',
  async (fault) => {
    const { report, requests, model } = await run({
      script: [{ text: 'Partial', fault }, 'Whole.'],
      timeouts: { idle: '5s' },
    });
    expect(report).toMatchObject({ status: 'answered', text: 'Whole.', turns: 1 });
    expect(requests[1].body.messages).toEqual(requests[0].body.messages);
    expect(report.spend.unconfirmedUsd).toBeGreaterThan(0.13);
    expect(report.spend.usd).toBeGreaterThan(model.billedUsd);
  },
);

test('pings keep a call alive past the idle timeout and three heartbeat timeouts', async () => {
  const { report, requests } = await run({
    script: [{ text: 'At last.', delayMs: 31_000 }],
    timeouts: { idle: '5s' },
  });
  expect([report.text, requests.length]).toEqual(['At last.', 1]);
});

test('pings do not keep a call alive past its deadline', async () => {
  const { report, requests } = await run({
    script: [{ text: 'Never.', delayMs: 100_000 }, 'Second.'],
    timeouts: { call: '5s' },
  });
  expect(report.text).toBe('Second.');
  expect(requests[0].abortedAt - requests[0].at).toBe(5000);
});

test('broken streams are charged, and the budget is checked before each retry', async () => {
  const options = {
    task: 'x'.repeat(400_000),
    script: [{ fault: 'drop' }, { fault: 'drop' }, 'Third time.'],
  };
  const rich = await run({ ...options, limits: { usd: 10 } });
  expect(rich.report.status).toBe('answered');
  // One wrote the prompt to the cache and one read it, and either may have written all of max_tokens.
  expect(rich.report.spend.unconfirmedUsd).toBeCloseTo(1.1 * (0.375 + 0.03 + 2 * 0.12), 3);
  const poor = await run({ ...options, limits: { usd: 0.6 } });
  expect([poor.report.reason, poor.requests.length]).toEqual(['budget', 1]);
});

test('an address that has never answered is an error at once, and costs nothing', async () => {
  const closed = await ScriptedModel.start({ script: [] });
  const { url } = closed;
  const anthropic = new Anthropic({ baseURL: url, apiKey: 'dummy' });
  await closed.close();
  const { report } = await run({ script: [], anthropic });
  expect(report).toMatchObject({ status: 'failed', reason: 'transient', spend: { usd: 0 } });
  expect(report.message).toMatch(`Nothing has answered at ${url}`);
});

import { call, endless, run, serving, tool } from '../support/in-process';
import { dearCalls, idBilledOnce, work } from '../support/twins';

test.each([
  ['the test prices', {}],
  ['the listed prices', { prices: undefined }],
])(
  'with 2 KB results and 500-token replies, at least 75%% of $0.50 is used and never more, at %s',
  async (_, options) => {
    const script = endless('work', { text: 'y'.repeat(1900), outputTokens: 500 });
    const { report, model } = await run({
      script,
      tools: { work: work() },
      limits: { usd: 0.5 },
      ...options,
    });
    expect(report).toMatchObject({
      status: 'stopped',
      reason: 'budget',
      spend: { usd: model.billedUsd, unconfirmedUsd: 0 },
    });
    expect(report.message).toMatch(/^\$0\.\d+ of \$0\.50 is spent, and the next call could cost \$0\.\d+\.$/);
    expect(model.billedUsd).toBeGreaterThanOrEqual(0.375);
    expect(model.billedUsd).toBeLessThanOrEqual(0.5);
  },
);

test('calls of $0.30 never take the bill past $1', () => dearCalls(run));

test('a cap on output that the budget cannot cover is lowered, not refused', async () => {
  const { report, requests } = await run({ script: ['Hi.'], limits: { usd: 0.05, outputTokens: 64_000 } });
  expect(report.status).toBe('answered');
  expect(requests[0].body.max_tokens).toBeLessThan(3031);
});

test('a budget too small for any call shows the sum and sends nothing', async () => {
  const { report, requests } = await run({ script: ['Hi.'], limits: { usd: 0.01 } });
  expect(report.message).toBe('$0.00 of $0.01 is spent, and the next call could cost $0.0172.');
  expect(requests).toEqual([]);
});

test('a long prompt is counted before the run gives up on it', async () => {
  const { report } = await run({ task: 'x'.repeat(200_000), script: ['Read it.'], limits: { usd: 0.3 } });
  expect(report.status).toBe('answered');
});

test('each kind of cache token is charged once, at its own rate', async () => {
  const usage = {
    input_tokens: 1000,
    output_tokens: 2000,
    cache_read_input_tokens: 500_000,
    cache_creation_input_tokens: 100_000,
    cache_creation: { ephemeral_5m_input_tokens: 60_000, ephemeral_1h_input_tokens: 40_000 },
  };
  const { report } = await run({
    task: 'x'.repeat(700_000),
    script: [{ text: 'Done.', usage }],
    limits: { usd: 5 },
  });
  expect(report).toMatchObject({ status: 'answered', spend: { usd: 0.648 } });
});

test('a reply billed above its reservation is recorded as billed, and stops the run before its tools', async () => {
  const look = tool();
  const { report, model } = await run({
    script: [call('look', {}, { usage: { input_tokens: 100_000 } })],
    tools: { look },
  });
  expect(report).toMatchObject({
    reason: 'budget',
    message: expect.stringContaining('above the'),
    spend: { usd: model.billedUsd },
  });
  expect(look.runs).toEqual([]);
});

test.each([[{ usage: null }], [{ model: 'claude-mystery-9' }]])(
  'a reply with %j keeps its whole reservation',
  async (reply) => {
    const { report, model } = await run({ script: [{ text: 'Hi.', ...reply }] });
    expect(report.spend.unconfirmedUsd).toBe(report.spend.usd);
    expect(report.spend.usd).toBeGreaterThan(Math.max(0.13, model.billedUsd));
  },
);

test('the token limit holds by reservation too', async () => {
  const { report } = await run({
    script: endless('work', { outputTokens: 500 }),
    tools: { work: work() },
    limits: { tokens: 20_000 },
  });
  expect(report).toMatchObject({ status: 'stopped', reason: 'tokens' });
  expect(report.spend.inputTokens + report.spend.outputTokens).toBeLessThanOrEqual(20_000);
  expect(report.turns).toBeGreaterThan(3);
});

test('the time limit ends a call in flight, which stays charged', async () => {
  const { report, model } = await run({
    script: [{ text: 'Late.', delayMs: 100_000 }],
    limits: { time: '3s' },
  });
  expect(report).toMatchObject({ status: 'stopped', reason: 'time' });
  expect(report.spend.unconfirmedUsd).toBeGreaterThan(model.billedUsd);
});

test('waiting for a worker is reported, and is not working time', () =>
  serving({ script: ['Done.'] }, async ({ agent, addWorker, client, sleep }) => {
    const id = await client.submit('latecomer', 'Do it.', { limits: { time: '4s' } });
    expect(await client.show(id)).toMatchObject({
      status: 'waiting',
      message: expect.stringContaining('No worker is serving agent "latecomer"'),
    });
    await sleep(4500);
    addWorker({ ...agent, name: 'latecomer' });
    expect(await client.wait(id)).toMatchObject({ status: 'answered' });
  }));

const options = (extra) => ({
  script: endless('work'),
  tools: { work: tool() },
  limits: { turns: 4 },
  ...extra,
});

test('a terminated run reports its call in flight as fully billed', () =>
  serving(
    options({ script: [call('work', {}, { text: 'First.' }), { delayMs: 100_000, outputTokens: 8000 }] }),
    async ({ agent, model, client, world, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === 2);
      await world.terminate(id);
      const report = await client.wait(id);
      expect(report).toMatchObject({
        status: 'failed',
        reason: 'terminated',
        turns: 1,
        toolCalls: 1,
        text: 'First.',
      });
      expect(report.spend.usd).toBeGreaterThan(model.billedUsd);
      await until(() => model.requests[1].abortedAt);
    },
  ));

test('an id is billed once, however often and whenever it is submitted', () => idBilledOnce(serving));

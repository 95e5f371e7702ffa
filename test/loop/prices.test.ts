import { call, run, serving, tool } from '../support/in-process';
import { sdkModel } from '../support/sdk-model';

// A dated price of the test's own, since the real ones leave the catalogue once they have passed.
jest.mock('../../src/core/budget/catalogue-data', () => {
  const { CATALOGUE } = jest.requireActual('../../src/core/budget/catalogue-data');
  const row = [['own'], 0, 0, [0, [1, 10, 1, 1, 1]], ['2026-07-01', [2, 20, 2, 2, 2]]];
  return { CATALOGUE: new Map([...CATALOGUE, ['dated', JSON.stringify([row])]]) };
});

test.each([
  ['in the definition', 'anthropic/claude-sonnet-4.6'],
  ['only in replies', 'claude-sonnet-4-6'],
])("a gateway's spelling %s is charged its model's price", async (_, model) => {
  const script = [call('look'), { text: 'Done.' }].map((reply) => ({
    ...reply,
    model: 'anthropic/claude-sonnet-4.6',
  }));
  const mock = { prices: { input: 3, output: 15 } };
  const ran = await run({ model, script, mock, prices: undefined, tools: { look: tool() } });
  expect(ran.report.spend).toMatchObject({ usd: ran.model.billedUsd, unconfirmedUsd: 0 });
});

test('a conversation is charged the new price from the day that it changes', () =>
  serving(
    // A seeded world begins on 2026-01-01.
    { seed: 'dated', model: sdkModel(['One.', 'Two.'], 'dated.chat'), script: [], prices: undefined },
    async ({ client, agent, sleep }) => {
      const spent = async () => (await client.send(agent, 'chat', 'Hello.')).spend.usd;
      expect(await spent()).toBe(0.0002);
      await sleep(200 * 86_400_000);
      expect(await spent()).toBe(0.0006);
    },
  ));

test('a run on a free server of your own spends nothing', async () => {
  const model = sdkModel([{ call: 'look' }, 'Done.']);
  const { report } = await run({
    model,
    script: [],
    prices: { input: 0, output: 0 },
    tools: { look: tool() },
  });
  expect(report).toMatchObject({ status: 'answered', spend: { usd: 0, unconfirmedUsd: 0 } });
});

// A call that is billed above its reservation stops all who share its money.
import { anAgent, call, resultsIn, run, serving, tool } from '../support/in-process';
import { itemsOf } from '../support/jobs';

const OVERBILLED = { text: 'Found.', usage: { input_tokens: 100_000 } };

test('a parent starts no other subagent, and asks for no other reply', async () => {
  const script = ({ request, turn }) =>
    request.system === 'Help.' ? OVERBILLED : call('helper', { task: `Part ${turn}.` });
  const { report, requests } = await run({
    script,
    subagents: [anAgent({ name: 'helper', instructions: 'Help.' })],
  });
  expect(report).toMatchObject({ reason: 'budget', message: expect.stringContaining('reserved for it') });
  expect(requests).toHaveLength(2);
});

test('a sibling that is at work makes no further call', async () => {
  const script = ({ request: { system, messages }, turn }) => {
    if (system !== 'Help.')
      return { calls: ['Dear', 'Slow'].map((task) => ({ name: 'helper', input: { task } })) };
    return JSON.stringify(messages[0]).includes('Dear')
      ? OVERBILLED
      : call('work', { turn }, { delayMs: 5000 });
  };
  const helper = anAgent({ name: 'helper', instructions: 'Help.', tools: { work: tool() } });
  const { report, requests } = await run({ script, subagents: [helper], limits: { usd: 5 } });
  expect([report.reason, requests.length]).toEqual(['budget', 3]);
});

test('a job starts no other item', () =>
  serving({ script: [OVERBILLED] }, async ({ client, agent, model }) => {
    const { report } = await client.map(agent, itemsOf(20), {
      id: 'job',
      limits: { usd: 20 },
      concurrency: 2,
    });
    expect(report).toMatchObject({ status: 'stopped', reason: 'budget' });
    expect(model.requests.length).toBeLessThanOrEqual(2);
  }));

test('arguments that are nested too deeply are paid for once, and the model is told', async () => {
  const input = Array.from({ length: 3000 }).reduce((inner) => ({ inner }), {});
  const look = tool();
  const { report, requests } = await run({ script: [call('look', input), 'Done.'], tools: { look } });
  expect([report.status, report.spend.unconfirmedUsd, requests.length, look.runs]).toEqual([
    'answered',
    0,
    2,
    [],
  ]);
  expect(resultsIn(requests[1])[0]).toMatch(/^error: validation\n.*nested/);
});

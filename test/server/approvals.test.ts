import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import {
  address,
  anAgent,
  call,
  client,
  resultsIn,
  serving,
  sleep,
  temporal,
  tool,
  until,
} from '../support/harness';

const gated = (options) => tool(undefined, { effect: 'write', approval: true, ...options });
const pendingOf = (id) => until(async () => (await client.show(id)).pendingApprovals);

test.concurrent('each decision applies to its own call, once, through a restart of the worker', async () => {
  const tools = { send: gated(), free: tool(undefined, { effect: 'write' }) };
  const agent = anAgent({ tools });
  const calls = [
    { name: 'send', input: { to: 'a' } },
    { name: 'send', input: { to: 'b' } },
    { name: 'free' },
  ];
  const model = await ScriptedModel.start({
    script: [{ calls }, call('send', { to: 'b' }), 'Done.'],
    prices: agent.prices,
  });
  const withWorker = async (work) =>
    (await createWorker({ agents: agent, anthropic: model.client(), address })).runUntil(work);
  const id = await client.submit(agent, 'Go.');

  const [first, second] = await withWorker(() => pendingOf(id));
  expect([first, second]).toMatchObject([
    { tool: 'send', input: { to: 'a' } },
    { tool: 'send', input: { to: 'b' } },
  ]);
  expect(await client.show(id)).toMatchObject({ status: 'waiting', spend: { usd: model.billedUsd } });
  await expect(client.approve(id)).rejects.toThrow('Several calls are waiting');
  await expect(client.approve(id, 'call-9-9')).rejects.toThrow('No call "call-9-9"');
  await client.approve(id, second.id);
  await expect(client.approve(id, second.id)).rejects.toThrow('No call');
  await temporal.workflow.getHandle(id).signal('approve', second.id);
  await client.deny(id, first.id, 'Wrong address.');

  await withWorker(async () => {
    const [later] = await pendingOf(id);
    expect([later.id, tools.send.runs.map(({ input }) => input), tools.free.runs.length]).toEqual([
      'call-2-1',
      [{ to: 'b' }],
      1,
    ]);
    await client.deny(id);
    expect((await client.wait(id)).status).toBe('answered');
  });
  await model.close();
  expect(resultsIn(model.requests[1])).toEqual([
    expect.stringContaining('denied this call. Their reason: Wrong address.'),
    'ok\ndone',
    'ok\ndone',
  ]);
  expect([model.requests.length, tools.send.runs.length]).toEqual([3, 1]);
});

test.concurrent(
  'an approval given in time counts, though no worker hears of it until after the deadline',
  async () => {
    const send = gated();
    const options = { name: 'patient', tools: { send }, timeouts: { approval: '8s' } };
    const id = await client.submit('patient', 'Go.');
    const [{ expiresAt }] = await serving({ ...options, script: [call('send')] }, () => pendingOf(id));
    await client.approve(id);
    await sleep(Date.parse(expiresAt) - Date.now() + 500);
    await serving({ ...options, script: ['Sent.'] }, () => client.wait(id));
    expect(send.runs).toHaveLength(1);
  },
);

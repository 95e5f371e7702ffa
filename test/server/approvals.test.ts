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
  expect((await client.approve(id, second.id)).confirmed).toBe(false);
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

test('when approve and deny race, the one that is confirmed is the one that holds', () => {
  const send = gated();
  const script = ({ turn, request }) =>
    turn === 1 ? call('send', { task: request.messages[0].content }) : 'Done.';
  return serving({ script, tools: { send } }, async ({ agent }) => {
    const ids = await Promise.all(
      Array.from({ length: process.env.LOOPFUSE_SLOW ? 20 : 4 }, (_, n) =>
        client.submit(agent, `${agent.name}-${n}`, { id: `${agent.name}-${n}` }),
      ),
    );
    for (const [n, id] of ids.entries()) {
      await pendingOf(id);
      const verdicts = n % 2 ? ['approve', 'deny'] : ['deny', 'approve'];
      const raced = await Promise.allSettled(verdicts.map((verdict) => client[verdict](id)));
      const won = raced.findIndex(({ value }) => value?.confirmed);
      const approved = verdicts[won] === 'approve';
      expect(raced[1 - won].reason.message).toContain(`call-1-1 was ${approved ? 'approved' : 'denied'}`);
      await client.wait(id);
      expect(send.runs.filter(({ input }) => input.task === id)).toHaveLength(approved ? 1 : 0);
    }
  });
});

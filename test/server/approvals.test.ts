import { z } from 'zod';
import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import {
  address,
  anAgent,
  call,
  client,
  resultsIn,
  run,
  serving,
  sleep,
  temporal,
  tool,
  until,
} from '../support/harness';

const gated = (options) => tool(undefined, { effect: 'write', approval: true, ...options });
const pendingOf = (id) => until(async () => (await client.show(id)).pendingApprovals);

test('each decision applies to its own call, once, through a restart of the worker', async () => {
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

test('a model that keeps asking for a denied call is stopped as a loop', () =>
  serving({ script: [call('send')], tools: { send: gated() } }, async ({ agent }) => {
    const report = await client.run(agent, 'Go.', {
      onWaiting: ({ id, pendingApprovals }) => pendingApprovals && client.deny(id),
    });
    expect(report).toMatchObject({ reason: 'loop', turns: 4, toolCalls: 0 });
  }));

test('a request expires, which is no denial and no working time, and a late approval is refused', () => {
  const send = gated();
  return serving(
    {
      script: [call('send'), 'Nobody came.'],
      tools: { send },
      timeouts: { approval: '9s' },
      limits: { time: '8s' },
    },
    async ({ agent, model }) => {
      const { id, status } = await client.run(agent, 'Go.');
      await expect(client.approve(id)).rejects.toThrow('has expired');
      expect([status, send.runs]).toEqual(['answered', []]);
      expect(resultsIn(model.requests[1])[0]).toMatch(/within 9 s, so it expired/);
    },
  );
});

test('an approval after a cancel is refused, and one sent early is not kept', () => {
  const send = gated();
  return serving({ script: [call('send', {}, { delayMs: 1000 })], tools: { send } }, async ({ agent }) => {
    const id = await client.submit(agent, 'Go.');
    await temporal.workflow.getHandle(id).signal('approve');
    const [{ expiresAt }] = await pendingOf(id);
    expect(Math.round((Date.parse(expiresAt) - Date.now()) / 3_600_000)).toBe(24);
    await sleep(500);
    await client.cancel(id);
    expect((await client.wait(id)).status).toBe('cancelled');
    await expect(client.approve(id)).rejects.toThrow('Nothing in');
    expect(send.runs).toEqual([]);
  });
});

test('a predicate picks the calls, fails closed, and is not asked about invalid ones', async () => {
  const approval = ({ usd }) => (usd < 0 ? JSON.parse('{') : usd > 100);
  const refund = gated({ input: z.object({ usd: z.number() }), approval });
  const asked = [];
  const onWaiting = ({ id, pendingApprovals = [] }) =>
    pendingApprovals
      .slice(0, 1)
      .map(({ id: callId, input }) => asked.push(input.usd) && client.deny(id, callId));
  await run({
    script: [{ calls: [5, 500, 'x', -1].map((usd) => ({ name: 'refund', input: { usd } })) }, 'Done.'],
    tools: { refund },
    submit: { onWaiting },
  });
  expect([asked, refund.runs.map(({ input }) => input.usd)]).toEqual([[500, -1], [5]]);
});

test('an approval given in time counts, though no worker hears of it until after the deadline', async () => {
  const send = gated();
  const options = { name: 'patient', tools: { send }, timeouts: { approval: '8s' } };
  const id = await client.submit('patient', 'Go.');
  const [{ expiresAt }] = await serving({ ...options, script: [call('send')] }, () => pendingOf(id));
  await client.approve(id);
  await sleep(Date.parse(expiresAt) - Date.now() + 500);
  await serving({ ...options, script: ['Sent.'] }, () => client.wait(id));
  expect(send.runs).toHaveLength(1);
});

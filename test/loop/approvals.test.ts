import { z } from 'zod';
import { call, resultsIn, serving, tool } from '../support/in-process';

const gated = (options) => tool(undefined, { effect: 'write', approval: true, ...options });
const pendingOf = ({ client, until }, id) => until(async () => (await client.show(id)).pendingApprovals);

test('each decision applies to its own call, once', () => {
  const tools = { send: gated(), free: tool(undefined, { effect: 'write' }) };
  const calls = [
    { name: 'send', input: { to: 'a' } },
    { name: 'send', input: { to: 'b' } },
    { name: 'free' },
  ];
  return serving({ script: [{ calls }, 'Done.'], tools }, async ({ agent, model, client, world, until }) => {
    const id = await client.submit(agent, 'Go.');
    const [first, second] = await pendingOf({ client, until }, id);
    await client.approve(id, second.id);
    await world.store.signal(id, 'approve', second.id);
    await client.deny(id, first.id, 'Wrong address.');
    expect((await client.wait(id)).status).toBe('answered');
    expect(tools.send.runs.map(({ input }) => input)).toEqual([second.input]);
    expect(resultsIn(model.requests[1])).toEqual([
      expect.stringContaining('Their reason: Wrong address.'),
      'ok\ndone',
      'ok\ndone',
    ]);
  });
});

test('a model that keeps asking for a denied call is stopped as a loop', () =>
  serving({ script: [call('send')], tools: { send: gated() } }, async ({ agent, client }) => {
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
    async ({ agent, model, client }) => {
      const { id, status } = await client.run(agent, 'Go.');
      await expect(client.approve(id)).rejects.toThrow('has expired');
      expect([status, send.runs]).toEqual(['answered', []]);
      expect(resultsIn(model.requests[1])[0]).toMatch(/within 9 s, so it expired/);
    },
  );
});

test('an approval after a cancel is refused, and one sent early is not kept', () => {
  const send = gated();
  return serving(
    { script: [call('send', {}, { delayMs: 1000 })], tools: { send } },
    async ({ agent, client, world, until, sleep }) => {
      const id = await client.submit(agent, 'Go.');
      await world.store.signal(id, 'approve');
      const [{ expiresAt }] = await pendingOf({ client, until }, id);
      expect(Math.round((Date.parse(expiresAt) - world.clock.now()) / 3_600_000)).toBe(7 * 24);
      await sleep(500);
      await client.cancel(id);
      expect((await client.wait(id)).status).toBe('cancelled');
      await expect(client.approve(id)).rejects.toThrow('Nothing in');
      expect(send.runs).toEqual([]);
    },
  );
});

test('a predicate picks the calls, fails closed, and is not asked about invalid ones', async () => {
  const approval = ({ usd }) => (usd < 0 ? JSON.parse('{') : usd > 100);
  const refund = gated({ input: z.object({ usd: z.number() }), approval });
  const asked = [];
  const script = [{ calls: [5, 500, 'x', -1].map((usd) => ({ name: 'refund', input: { usd } })) }, 'Done.'];
  await serving({ script, tools: { refund } }, ({ agent, client }) =>
    client.run(agent, 'Go.', {
      onWaiting: ({ id, pendingApprovals = [] }) =>
        pendingApprovals
          .slice(0, 1)
          .map(({ id: callId, input }) => asked.push(input.usd) && client.deny(id, callId)),
    }),
  );
  expect([asked, refund.runs.map(({ input }) => input.usd)]).toEqual([[500, -1], [5]]);
});

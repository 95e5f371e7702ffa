import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { call, resultsIn, run, serving, tool } from '../support/in-process';

const never = () => new Promise(() => {});

/** Starts a run whose first turn waits for approval. */
function asking(options, input, work) {
  const refund = tool(undefined, { effect: 'once', approval: true, ...options });
  return serving({ script: [call('refund', input), 'Done.'], tools: { refund } }, async (rig) => {
    const id = await rig.client.submit(rig.agent, 'Go.');
    const [pending] = await rig.until(async () => (await rig.client.show(id)).pendingApprovals);
    const approve = async () => (await rig.client.approve(id), rig.client.wait(id));
    return work({ ...rig, id, pending, approve, ran: () => refund.runs.map(({ input }) => input) });
  });
}

test('an approval that names another call leaves the pending one waiting, until it expires', () =>
  asking({}, { usd: 12 }, async ({ world, client, id, ran, model, stepsOf }) => {
    await world.store.signal(id, 'approve', { id: 'call-9-9' });
    expect((await client.show(id)).pendingApprovals).toMatchObject([{ id: 'call-1-1' }]);
    await client.wait(id);
    expect(ran()).toEqual([]);
    expect(resultsIn(model.requests[1])[0]).toMatch(/expired/);
    expect((await stepsOf(id)).map(({ message }) => message)).toContainEqual(
      expect.stringContaining('ignored "approve"'),
    );
  }));

test('an approval may name its call as id', () =>
  asking({}, { usd: 12 }, async ({ world, client, id, ran }) => {
    await world.store.signal(id, 'approve', { id: 'call-1-1' });
    await client.wait(id);
    expect(ran()).toEqual([{ usd: 12 }]);
  }));

test('of two calls, the one with no verdict does not run', () => {
  const refund = tool(undefined, { effect: 'write', approval: true });
  const calls = [1, 2].map((usd) => ({ name: 'refund', input: { usd } }));
  return serving({ script: [{ calls }, 'Done.'], tools: { refund } }, async ({ client, agent, until }) => {
    const id = await client.submit(agent, 'Go.');
    await until(async () => (await client.show(id)).pendingApprovals);
    await client.approve(id, 'call-1-2');
    await client.wait(id);
    expect(refund.runs.map(({ input }) => input)).toEqual([{ usd: 2 }]);
  });
});

test('the person is shown the arguments that run: with defaults, converted, and without dropped keys', () => {
  const input = z.object({
    usd: z.number().transform((usd) => usd * 100),
    key: z.string().default(() => randomUUID()),
  });
  return asking({ input }, { usd: 12, dryRun: true }, async ({ pending, approve, ran }) => {
    expect(pending.input).toEqual({ usd: 1200, key: expect.any(String) });
    await approve();
    expect(ran()).toEqual([pending.input]);
  });
});

test('a value that is not JSON is shown as JSON, and reaches the tool as itself', () => {
  const input = z.object({
    orders: z.array(z.string()).transform((orders) => new Set(orders)),
    on: z.string().transform((day) => new Date(day)),
  });
  return asking(
    { input },
    { orders: ['b', 'a', 'b'], on: '2026-01-02' },
    async ({ pending, approve, ran }) => {
      expect(pending.input).toEqual({ orders: ['a', 'b'], on: '2026-01-02T00:00:00.000Z' });
      await approve();
      expect(ran()).toEqual([{ orders: new Set(['a', 'b']), on: new Date('2026-01-02') }]);
    },
  );
});

test('a call does not run if such a value has changed since it was shown', () => {
  let parses = 0;
  const input = z.object({ order: z.string().transform((order) => new Set([order, ++parses])) });
  return asking({ input }, { order: 'a' }, async ({ approve, ran, model }) => {
    await approve();
    expect([ran(), resultsIn(model.requests[1])[0]]).toEqual([[], expect.stringMatching(/were approved/)]);
  });
});

test('a predicate that never settles sends the call to a person', () =>
  asking({ approval: never, timeout: 20 }, { usd: 12 }, async ({ approve, ran }) => {
    expect(ran()).toEqual([]);
    await approve();
    expect(ran()).toEqual([{ usd: 12 }]);
  }));

test.each([{ effect: 'read' }, { effect: 'once' }, { approval: true }])(
  'a validator that never settles ends at the timeout of a tool with %j',
  async (options) => {
    const refund = tool(undefined, { ...options, input: z.object({}).refine(never), timeout: 20 });
    const { report, requests } = await run({ script: [call('refund'), 'Done.'], tools: { refund } });
    expect([report.status, refund.runs]).toEqual(['answered', []]);
    expect(resultsIn(requests[1])[0]).toMatch(/Timed out|could not be checked/);
  },
);

test('deciding many calls one by one adds the same to the history for each', async () => {
  const bytesFor = (count) => {
    const name = 'refund_'.repeat(9);
    const calls = Array.from({ length: count }, (_, n) => ({ name, input: { n, note: 'x'.repeat(100) } }));
    const tools = { [name]: tool(({ n }) => `done ${n}`, { effect: 'write', approval: true }) };
    const script = [{ calls, outputTokens: 100 }, 'Done.'];
    return serving({ script, tools }, async ({ client, agent, world, until }) => {
      const id = await client.submit(agent, 'Go.');
      const pending = await until(async () => (await client.show(id)).pendingApprovals);
      const { size } = world.latest(id);
      const before = size.bytes;
      for (const each of pending.slice(0, 20)) await client.approve(id, each.id);
      expect((await client.show(id)).pendingApprovals).toHaveLength(count - 20);
      return size.bytes - before;
    });
  };
  expect(await bytesFor(200)).toBeLessThan(1.05 * (await bytesFor(50)));
});

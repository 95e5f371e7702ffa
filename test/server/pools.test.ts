import { randomUUID } from 'node:crypto';
import { Rig } from '../crash/rig';
import { loopfuse, withModel } from '../support/cli';
import { address, call, client, endless, serving, temporal, tool, until } from '../support/harness';

async function newPool(usd) {
  const pool = `pool-${randomUUID().slice(0, 8)}`;
  await client.setPool(pool, { usd });
  return pool;
}
const fifty = (client, agent, pool) =>
  Promise.all(Array.from({ length: 50 }, (_, n) => client.run(agent, `Task ${n}.`, { pool })));

test(
  'fifty runs at once use at least 80% of a $2 pool and never more',
  () =>
    // Each would spend about $0.07, so the pool is used well only if runs wait for what others return.
    serving(
      {
        script: ({ turn }) =>
          turn > 2 ? { text: 'Done.', outputTokens: 1500 } : call('work', { turn }, { outputTokens: 1500 }),
        tools: { work: tool() },
      },
      async ({ agent, model }) => {
        const pool = await newPool(2);
        const reports = await fifty(client, agent, pool);
        expect(model.billedUsd).toBeGreaterThanOrEqual(1.6);
        expect(model.billedUsd).toBeLessThanOrEqual(2);
        // Money shared out evenly would finish none of them.
        expect(reports.filter(({ status }) => status === 'answered').length).toBeGreaterThanOrEqual(20);
        expect(reports.find(({ reason }) => reason === 'budget').message).toMatch(
          new RegExp(`^The pool "${pool}" has \\$[\\d.]+ of \\$2.00 left`),
        );
        await until(async () => (await client.showPool(pool)).lentUsd === 0);
        expect((await client.showPool(pool)).spentUsd).toBe(model.billedUsd);
      },
    ),
  240_000,
);

test('fifty runs with kills among them are billed at most the $2 of their pool', async () => {
  const rig = await Rig.start({
    address,
    script: ({ call: n }) => call('look', { n }, { text: 'x'.repeat(50), chunkMs: 50, outputTokens: 1500 }),
    agent: { limits: { outputTokens: 2000 } },
  });
  try {
    // The first kill may cost every run its call, so the second cannot wait for many more requests.
    let kills = 0;
    rig.spawn();
    rig.on(
      'mid-stream',
      (worker) => rig.model.requests.length >= 5 && kills < 2 && ++kills && rig.replace(worker),
    );
    const reports = await fifty(rig.client, rig.agent.name, await newPool(2));
    expect([kills, new Set(reports.map(({ reason }) => reason))]).toEqual([2, new Set(['budget'])]);
    expect(rig.model.billedUsd).toBeLessThanOrEqual(2);
  } finally {
    await rig.close();
  }
}, 240_000);

test("a terminated run's loan comes back, less the call that it may have been billed for", () =>
  serving({ script: [{ delayMs: 100_000, outputTokens: 8000 }, 'Done.'] }, async ({ agent, model }) => {
    const pool = await newPool(0.2);
    const id = await client.submit(agent, 'Go.', { pool });
    await until(() => model.requests.length);
    await temporal.workflow.getHandle(id).terminate();
    const second = await client.run(agent, 'Next.', { pool });
    expect(second.status).toBe('answered');
    const both = (await client.show(id)).spend.usd + second.spend.usd;
    await until(async () => (await client.showPool(pool)).lentUsd === 0);
    expect((await client.showPool(pool)).spentUsd).toBeCloseTo(both, 9);
  }));

test('a run that waits for a person holds nothing, and a resume is not counted twice', () =>
  serving(
    {
      script: endless('send', { outputTokens: 1000 }),
      tools: { send: tool(undefined, { approval: ({ n }) => n === 1 }) },
      limits: { turns: 2 },
      context: { rolloverEvents: 20 },
    },
    async ({ agent, model }) => {
      const pool = await newPool(1);
      const id = await client.submit(agent, 'Go.', { pool });
      await until(
        async () => (await client.show(id)).pendingApprovals && (await client.showPool(pool)).lentUsd === 0,
      );
      await client.approve(id);
      await client.wait(id);
      await client.resume(id, { limits: { turns: 5 } });
      expect((await client.wait(id)).turns).toBe(5);
      await until(async () => (await client.showPool(pool)).lentUsd === 0);
      expect((await client.showPool(pool)).spentUsd).toBe(model.billedUsd);
    },
  ));

test('pool set, --pool and pool show work with no worker but that of run', () =>
  withModel(endless('glob', { outputTokens: 3000 }), async (model) => {
    const pool = `pool-${randomUUID().slice(0, 8)}`;
    expect(await loopfuse(['run', 'Go.', '--pool', pool], { model })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`There is no pool "${pool}"`),
    });
    expect((await loopfuse(['pool', 'set', pool, '--max-usd', '$0.05', '--per', 'month'])).stdout).toContain(
      '$0.05 per month',
    );
    expect(await loopfuse(['run', 'Go.', '--pool', pool], { model })).toMatchObject({
      code: 3,
      stderr: expect.stringContaining(`Stopped: budget. The pool "${pool}"`),
    });
    expect((await loopfuse(['pool', 'show', pool, '--json'])).json).toMatchObject({
      limitUsd: 0.05,
      spentUsd: model.billedUsd,
      lentUsd: 0,
    });
  }));

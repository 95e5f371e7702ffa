import { randomUUID } from 'node:crypto';
import { Rig } from '../crash/rig';
import { loopfuse, withModel } from '../support/cli';
import { address, call, client, endless, serving, temporal, until } from '../support/harness';

async function newPool(usd) {
  const pool = `pool-${randomUUID().slice(0, 8)}`;
  await client.setPool(pool, { usd });
  return pool;
}

test.concurrent('eight runs with a kill among them are billed at most the $0.40 of their pool', async () => {
  const rig = await Rig.start({
    address,
    script: ({ call: n }) => call('look', { n }, { text: 'x'.repeat(50), chunkMs: 50, outputTokens: 1500 }),
    agent: { limits: { outputTokens: 2000 } },
  });
  try {
    const pool = await newPool(0.4);
    rig.spawn();
    rig.once('mid-stream', (worker) => rig.replace(worker));
    const reports = await Promise.all(
      Array.from({ length: 8 }, (_, n) => rig.client.run(rig.agent.name, `Task ${n}.`, { pool })),
    );
    expect(new Set(reports.map(({ reason }) => reason))).toEqual(new Set(['budget']));
    expect(reports.some(({ spend }) => spend.unconfirmedUsd > 0)).toBe(true);
    expect(rig.model.billedUsd).toBeLessThanOrEqual(0.4);
  } finally {
    await rig.close();
  }
});

test.concurrent("a terminated run's loan comes back, less the call that it may have been billed for", () =>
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
  }),
);

test.concurrent('pool set, --pool and pool show work with no worker but that of run', () =>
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
  }),
);

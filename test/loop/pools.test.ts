import { call, endless, serving, tool } from '../support/in-process';

const pool = 'team';
const fifty = (client, agent) =>
  Promise.all(Array.from({ length: 50 }, (_, n) => client.run(agent, `Task ${n}.`, { pool })));

test('fifty runs at once use at least 80% of a $2 pool and never more', () =>
  // Each would spend about $0.07, so the pool is used well only if runs wait for what others return.
  serving(
    {
      script: ({ turn }) =>
        turn > 2 ? { text: 'Done.', outputTokens: 1500 } : call('work', { turn }, { outputTokens: 1500 }),
      tools: { work: tool() },
    },
    async ({ agent, model, client, until }) => {
      await client.setPool(pool, { usd: 2 });
      const reports = await fifty(client, agent);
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
  ));

test('fifty runs with crashes among them are billed at most the $2 of their pool', () =>
  serving(
    {
      script: ({ call: n }) => call('look', { n }, { text: 'x'.repeat(50), chunkMs: 50, outputTokens: 1500 }),
      tools: { look: tool() },
      limits: { outputTokens: 2000 },
    },
    async ({ agent, model, worker, addWorker, client, sleep }) => {
      await client.setPool(pool, { usd: 2 });
      const ended = fifty(client, agent);
      for (let crashes = 0; crashes < 2; crashes++) {
        const before = model.requests.length;
        while (model.requests.length === before) await sleep(25);
        worker.crash();
        worker = addWorker();
      }
      const reports = await ended;
      expect(new Set(reports.map(({ reason }) => reason))).toEqual(new Set(['budget']));
      expect(reports.some(({ spend }) => spend.unconfirmedUsd > 0)).toBe(true);
      expect(model.billedUsd).toBeLessThanOrEqual(2);
    },
  ));

test("a terminated run's loan comes back, less the call that it may have been billed for", () =>
  serving(
    { script: [{ delayMs: 100_000, outputTokens: 8000 }, 'Done.'] },
    async ({ agent, model, client, world, until }) => {
      await client.setPool(pool, { usd: 0.2 });
      const id = await client.submit(agent, 'Go.', { pool });
      await until(() => model.requests.length);
      await world.terminate(id);
      const second = await client.run(agent, 'Next.', { pool });
      expect(second.status).toBe('answered');
      const both = (await client.show(id)).spend.usd + second.spend.usd;
      await until(async () => (await client.showPool(pool)).lentUsd === 0);
      expect((await client.showPool(pool)).spentUsd).toBeCloseTo(both, 9);
    },
  ));

test('a run that waits for a person holds nothing, and a resume is not counted twice', () =>
  serving(
    {
      script: endless('send', { outputTokens: 1000 }),
      tools: { send: tool(undefined, { approval: ({ n }) => n === 1 }) },
      limits: { turns: 2 },
      context: { rolloverEvents: 20 },
    },
    async ({ agent, model, client, until }) => {
      await client.setPool(pool, { usd: 1 });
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

test('a run that rolls over at every turn still gets its loans', () =>
  serving(
    {
      script: endless('work', { outputTokens: 6000 }),
      tools: { work: tool() },
      limits: { turns: 6 },
      context: { rolloverEvents: 20 },
    },
    async ({ agent, model, client }) => {
      await client.setPool(pool, { usd: 2 });
      expect(await client.run(agent, 'Go.', { pool })).toMatchObject({ reason: 'turns', turns: 6 });
      expect(await client.showPool(pool)).toMatchObject({ spentUsd: model.billedUsd, lentUsd: 0 });
    },
  ));

import { asCsv, asTable } from '../../cli/output/spend';
import { Journal } from '../../src/history/journal/journal';
import { saidIn } from '../support/chat';
import { call, never, serving, tool } from '../support/in-process';
import { expectBill, HELPER, mixed, playMix } from '../support/spending';

const DAY = 86_400_000;
const today = ({ world }) => new Date(world.clock.now()).toISOString().slice(0, 10);
const total = (rows) => rows.reduce((sum, { usd }) => sum + usd, 0);

test('a mix of every kind of run, over days, adds up to the bill by each key', () =>
  serving(mixed(), async (rig) => {
    const { client, agent, model, world, sleep, addWorker, worker } = rig;
    await playMix(rig, () => sleep(DAY));
    worker.crash();
    addWorker({ ...agent, model: 'claude-fable-5-1' });
    await client.send(agent, `${agent.name}-chat`, 'chat, after a deploy');
    expect(model.requests.at(-1).body.model).toBe('claude-fable-5-1');
    expect(world.executions.filter(({ status }) => status === 'CONTINUED_AS_NEW')).not.toEqual([]);

    await expectBill(rig);
    const overview = await client.overview();
    expect(overview.spend.day.length).toBeGreaterThan(2);
    for (const by of ['day', 'agent', 'model', 'reason'])
      expect(overview.spend[by]).toEqual(await client.spend({ by }));
    expect(overview.spend.labels.kind).toEqual(await client.spend({ by: 'label:kind' }));
    for (const row of overview.spend.day)
      expect(await client.spend({ by: 'day', since: row.key, until: row.key })).toEqual([row]);
    expect(overview).toMatchObject({ heldUsd: 0, waiting: 0, stuck: 0 });
    expect(overview.endings).toContainEqual({ status: 'failed', reason: 'terminated', runs: 1 });
    expect(Date.parse(overview.seesBackTo)).toBe(world.clock.now() - 30 * DAY);
  }));

test('a bill that comes after midnight and a rollover goes to the day of its call', () => {
  const story = { text: 'word '.repeat(400), chunkMs: 500 };
  return serving({ script: [story, 'Yes.'] }, async (rig) => {
    const { client, agent, model, world, sleep } = rig;
    await sleep(DAY - (world.clock.now() % DAY) - 5000);
    const day = today(rig);
    const reply = client.send(agent, 'c', 'Go.');
    await sleep(6000);
    await client.stop('c');
    await reply;
    const [open] = await client.spend({ by: 'day' });
    expect(open).toMatchObject({ key: day, unconfirmedUsd: open.usd });
    expect(open.usd).toBeGreaterThan(model.billedUsd);

    await client.resume('c');
    await sleep(200_000);
    expect(world.executions).toHaveLength(2);
    expect(await client.spend({ by: 'day' })).toEqual(
      [day, today(rig)].map((key, at) => ({ key, usd: model.requests[at].usd, unconfirmedUsd: 0, runs: 1 })),
    );
  });
});

test('a conversation of a year keeps a small memo, and each day that retention leaves', () =>
  serving(
    { script: () => 'Yes.', limits: { usd: 50 }, context: { rolloverEvents: 200 } },
    async ({ client, agent, model, world, sleep }) => {
      let largest = 0;
      for (let count = 0; count < 37; count++) {
        await sleep(10 * DAY);
        await client.send(agent, 'c', 'Hi.');
        largest = Math.max(largest, world.latest('c').memo.daybookBefore?.length ?? 0);
      }
      expect(largest).toBeLessThan(20);
      expect(total(await client.spend())).toBeCloseTo(model.billedUsd, 6);
      world.deleteClosed(({ closeTime }) => world.clock.now() - closeTime > 30 * DAY);
      const rows = await client.spend({ by: 'day', since: '29d' });
      expect(rows.map(({ usd }) => usd)).toEqual(model.requests.slice(-3).map(({ usd }) => usd));
    },
  ));

test('money that is held for a subagent is not spent', () => {
  const script = ({ request }) =>
    request.system === HELPER.instructions ? call('ask') : call('helper', { task: 'Go.' });
  const subagents = [
    { ...HELPER, tools: { ask: tool(undefined, { approval: true }) }, limits: { usd: 0.5 } },
  ];
  return serving(
    { script, subagents, prices: undefined },
    async ({ client, agent, model, world, until, sleep }) => {
      const id = await client.submit(agent, 'Go.');
      await until(async () => (await client.show(id)).pendingApprovals);
      await sleep(DAY / 24);
      const { spend, heldUsd, waiting, stuck } = await client.overview({ since: '1s' });
      expect(heldUsd).toBeCloseTo(0.5 - model.requests[1].usd, 9);
      expect([waiting, stuck]).toEqual([1, 0]);
      expect(total(await client.spend())).toBeCloseTo(model.billedUsd, 9);
      expect(spend.agent.filter(({ unconfirmedUsd }) => unconfirmedUsd)).toEqual([]);
      expect((await client.show(id)).spend.heldUsd).toBe(0.5);
      expect(world.latest(id).memo.spend).toMatch(/^\$0\.00\d+ of \$1\.00, and \$0\.50 held$/);
    },
  );
});

test('a call that a termination cuts off is unconfirmed, once, also after a resume', () =>
  serving(
    { script: [call('t'), { text: 'Late.', delayMs: 60_000 }, 'Done.'], tools: { t: tool() } },
    async (rig) => {
      const { client, agent, model, world, until } = rig;
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === 2);
      await world.terminate(id);
      const agrees = async () => {
        const { usd, unconfirmedUsd } = (await client.show(id)).spend;
        expect(unconfirmedUsd).toBeGreaterThan(0);
        expect(await client.spend()).toEqual([{ key: agent.name, usd, unconfirmedUsd, runs: 1 }]);
      };
      await agrees();
      await client.resume(id);
      await client.wait(id);
      await agrees();
    },
  ));

test('labels limit the whole overview, which reads no history, and a copied memo counts once', () => {
  const script = ({ request }) => (saidIn(request)[0] === 'Wait.' ? call('ask') : 'Done.');
  return serving({ script, tools: { ask: tool(never, { approval: true }) } }, async (rig) => {
    const { client, agent, model, world, until, sleep } = rig;
    const of = (customer, pool) => ({ labels: { customer }, pool: { name: pool, usd: 5 } });
    const { id } = await client.run(agent, 'Go.', of('acme', 'acme'));
    await client.run(agent, 'Go.', of('acme', 'shared'));
    await client.run(agent, 'Go.', of('globex', 'shared'));
    const waiter = await client.submit(agent, 'Wait.', of('globex', 'globex'));
    await until(async () => (await client.show(waiter)).pendingApprovals);
    await client.submit('unserved', 'Go.');
    const { launch, memo } = world.latest(id);
    world.launch({ ...launch, workflowId: 'copy', taskQueue: 'none', memo });
    await sleep(60_000);

    const reads = [jest.spyOn(world.store, 'entries'), jest.spyOn(Journal.prototype, 'backwards')];
    const [all, acme] = [await client.overview(), await client.overview({ labels: { customer: 'acme' } })];
    for (const read of reads) expect(read).not.toHaveBeenCalled();
    jest.restoreAllMocks();
    expect(total(all.spend.day)).toBeCloseTo(model.billedUsd, 9);
    expect(all).toMatchObject({
      waiting: 1,
      stuck: 1,
      pools: [{ name: 'acme' }, { name: 'globex' }, { name: 'shared' }],
    });
    expect(acme).toMatchObject({ waiting: 0, stuck: 0, pools: [await client.showPool('acme')] });
    expect(acme.spend.labels).toEqual({
      customer: [
        { key: 'acme', usd: expect.closeTo(2 * model.requests[0].usd, 9), unconfirmedUsd: 0, runs: 2 },
      ],
    });
    expect((await client.spend({ by: 'label:constructor' })).map(({ key }) => key)).toEqual(['(none)']);
  });
});

test.each([
  [{ by: 'customer' }, 'or label:NAME'],
  [{ by: 'label:' }, 'or label:NAME'],
  [{ since: 'last week' }, 'since must be a date'],
  [{ label: { a: 'b' } }, 'label'],
  [{ labels: 'acme' }, 'labels must be an object'],
  ['day', 'give the options as an object'],
])('%j is refused', (options, why) =>
  serving({ script: [] }, ({ client }) => expect(client.spend(options)).rejects.toThrow(why)),
);

test('CSV keeps text as text, and bars fit the terminal', () => {
  const row = (key, usd = 1e-7) => ({ key, usd, unconfirmedUsd: 0, runs: 1 });
  expect(
    asCsv(['=1+1', ' @a', '\u001b[0m-2', 'a,"b"', '2026-12-24'].map((key) => row(key))).split('\n'),
  ).toEqual([
    'key,usd,unconfirmedUsd,runs',
    ...[`"'=1+1"`, `"' @a"`, `"'-2"`, '"a,""b"""', '2026-12-24'].map((cell) => `${cell},0.0000001,0,1`),
  ]);
  expect(asTable([row('a', 10), row('b', 5)], 'label:team', 44).split('\n')).toEqual([
    'TEAM   SPENT   UNCONFIRMED  RUNS',
    'a      $10.00  -            1     ██████████',
    'b      $5.00   -            1     █████',
    'Total  $15.00  -',
  ]);
});

import { resumeEach, selectToResume } from '../../src/client/resume-all';
import { startRun } from '../../src/client/start';
import { privateQueue } from '../../src/core/ids';
import { anAgent, call, endless, serving, tool } from '../support/in-process';
import { outage } from '../support/provider';

const idsOf = (selected) => selected.map(({ run }) => run.id);

test('all failed runs are selected, and one that cannot be resumed does not keep the rest from it', () =>
  serving({ script: ['Done.'], timeouts: { outage: false } }, async ({ agent, client, model, world }) => {
    await client.run(agent, 'Answered.');
    let down = true;
    outage(model, '500', () => down);
    const failed = await Promise.all(Array.from({ length: 35 }, (_, n) => client.run(agent, `Task ${n}.`)));
    await startRun(world.store, 'private', privateQueue('private'), { agent: agent.name, task: ' .' });
    await world.terminate('private');
    down = false;

    expect(await selectToResume(world.store, { limit: 3 })).toHaveLength(3);
    expect(await selectToResume(world.store, { reason: 'auth' })).toEqual([]);
    const selected = await selectToResume(world.store, {});
    expect(idsOf(selected).sort()).toEqual(['private', ...failed.map(({ id }) => id)].sort());
    const taken = selected[1].run.id;
    await client.resume(taken);
    const whys = {};
    for await (const { run, why } of resumeEach(world.store, selected, {})) if (why) whys[run.id] = why;
    expect(whys).toEqual({
      private: expect.stringContaining('--agent FILE'),
      [taken]: expect.stringContaining('Cannot resume'),
    });
    for (const { id } of failed) expect((await client.wait(id)).status).toBe('answered');
  }));

test('a subagent is never selected', () => {
  const helper = anAgent({ name: 'helper', description: 'Helps.' });
  const script = ({ call: n }) => (n === 1 ? call('helper', { task: 'Help.' }) : { error: { status: 401 } });
  return serving({ script, subagents: [helper] }, async ({ agent, client, world }) => {
    const { id } = await client.run(agent, 'Go.');
    expect(await client.list({ status: 'failed' })).toHaveLength(2);
    expect(idsOf(await selectToResume(world.store, { limit: 1 }))).toEqual([id]);
  });
});

test.each(['failed', 'never began'])('a run that %s waits out an outage if its resume says so', (how) =>
  serving(
    { script: ['Done.'], timeouts: { outage: false } },
    async ({ agent, client, model, world, worker, addWorker }) => {
      const end = world.clock.now() + 300_000;
      outage(model, '529', (now) => now < end);
      if (how === 'never began') worker.crash();
      const id = await client.submit(agent, 'Go.');
      if (how === 'failed') expect((await client.wait(id)).message).toContain('--outage');
      else await world.terminate(id).then(() => addWorker());
      await expect(client.resume(id, { outage: 'soon' })).rejects.toThrow('Cannot use that outage');
      await client.resume(id, { outage: '1h' });
      expect((await client.wait(id)).status).toBe('answered');
    },
  ),
);

describe('moving a run to another pool', () => {
  const spender = {
    script: endless('work', { outputTokens: 3000 }),
    tools: { work: tool() },
    limits: { usd: 5 },
  };

  test.each(['old', undefined])('from %s, each pool books its own part', (pool) =>
    serving(spender, async ({ agent, client, model }) => {
      await client.setPool('old', { usd: 0.4 });
      await client.setPool('new', { usd: 0.5 });
      const first = await client.run(agent, 'Go.', { pool, limits: { usd: pool ? 5 : 0.4 } });
      const { id } = first;
      await expect(client.resume(id, { pool: 'nwe' })).rejects.toThrow('There is no pool "nwe"');
      await expect(client.submit(agent, 'Go.', { id, pool: 'new' })).rejects.toThrow('{ pool: "new" }');
      expect(await client.submit(agent, 'Go.', { id, pool })).toBe(id);
      expect(await client.list({ pool: 'new' })).toEqual([]);

      await client.resume(id, { pool: 'new', limits: { usd: 5 } });
      const { diagnosis } = await client.wait(id);
      const [old, moved] = [await client.showPool('old'), await client.showPool('new')];
      expect(old.spentUsd).toBe(pool ? first.spend.usd : 0);
      expect(moved.spentUsd).toBeCloseTo(model.billedUsd - first.spend.usd, 9);
      expect(moved.spentUsd).toBeGreaterThan(0.3);
      expect(moved.spentUsd).toBeLessThanOrEqual(0.5);
      expect(diagnosis.fix).toMatch(/Raise the pool's limit \(loopfuse pool set new /);
      expect([await client.list({ pool: 'new' }), await client.list({ pool: 'old' })]).toMatchObject([
        [{ id }],
        [],
      ]);
    }),
  );

  test('the loan of a terminated run is closed, so its old pool books nothing that came later', () => {
    const script = (cue) => (cue.call === 2 ? { delayMs: 100_000 } : spender.script(cue));
    return serving({ ...spender, script }, async ({ agent, client, model, world, until, sleep }) => {
      await client.setPool('old', { usd: 0.4 });
      await client.setPool('new', { usd: 1 });
      const id = await client.submit(agent, 'Go.', { pool: 'old' });
      await until(() => model.requests.length === 2);
      await world.terminate(id);
      const before = (await client.show(id)).spend.usd;
      await client.resume(id, { pool: 'new' });
      const { spend } = await client.wait(id);
      await sleep(1_300_000);
      expect(await client.showPool('old')).toMatchObject({ spentUsd: before, lentUsd: 0 });
      expect((await client.showPool('new')).spentUsd).toBeCloseTo(spend.usd - before, 9);
      expect(spend.usd - before).toBeGreaterThan(0.8);
    });
  });
});

import { z } from 'zod';
import { digest, filesIn, image, png, text } from '../support/files';
import { anAgent, call, serving, tool } from '../support/in-process';
import { itemIn, itemsOf, refunding, sumOf } from '../support/jobs';
import { outage } from '../support/provider';

const job = (usd, options = {}) => ({ id: 'job', limits: { usd }, ...options });
const refunds = () => tool(undefined, { effect: 'once' });
const refunded = ({ runs }) => runs.map(({ input }) => input.n).sort((a, b) => a - b);
const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const statuses = (items) => items.map(({ report }) => report.status);

test('each item is run once and reported in order, within the concurrency, across rollovers', () => {
  const refund = refunds();
  return serving({ script: refunding({ delayMs: 500 }), tools: { refund } }, async (rig) => {
    const { client, agent, model, world } = rig;
    const seen = [];
    const options = job(20, { concurrency: 7, onProgress: ({ items }) => seen.push(items) });
    const { report, items } = await client.map(agent, itemsOf(120), options);

    expect(items.map(({ id, report }) => [id, report.id, report.job, report.text])).toEqual(
      upTo(120).map((n) => [`i${n}`, `job/i${n}`, 'job', `Done ${n}.`]),
    );
    expect(refunded(refund)).toEqual(upTo(120));
    expect(report).toMatchObject({ status: 'answered', turns: 240, items: { total: 120, answered: 120 } });
    expect(report.spend.usd).toBeCloseTo(model.billedUsd, 7);
    expect(Math.max(...seen.map(({ running }) => running))).toBe(7);
    const left = seen.flatMap(({ msLeft }) => msLeft ?? []);
    expect(left[0]).toBeGreaterThan(left.at(-1));
    expect(world.executions.filter(({ launch }) => launch.type === 'agentJob').length).toBeGreaterThan(1);
    expect([await client.show('job'), await client.wait('job')]).toEqual([report, report]);
    expect((await client.list()).map(({ id }) => id)).toEqual(['job']);
    expect(await client.list({ parent: 'job', limit: 5 })).toHaveLength(5);
  });
});

test('the same id attaches and bills nothing, and other items, agents and runs are refused', () =>
  serving({ script: ['Done.'] }, async ({ client, agent, model }) => {
    const [first, twin] = await Promise.all([1, 2].map(() => client.map(agent, itemsOf(3), job(1))));
    expect([twin, await client.map(agent, itemsOf(3), job(1))]).toEqual([first, first]);
    await expect(client.map(agent, itemsOf(4), job(1))).rejects.toThrow('different items');
    await expect(client.map('other', itemsOf(3), job(1))).rejects.toThrow('a job with agent');
    await expect(client.run(agent, 'Go.', { id: 'job' })).rejects.toThrow('belongs to a job');
    await expect(client.export('job')).rejects.toThrow('is a job');
    await expect(client.resume('job/i0', { message: 'More.' })).rejects.toThrow('Resume "job" instead');
    await expect(client.send(agent, 'job/i0', 'More.')).rejects.toThrow('an item of the job');
    expect(model.requests).toHaveLength(3);
    await client.run(agent, 'Go.', { id: 'run' });
    await expect(client.map(agent, itemsOf(1), job(1, { id: 'run' }))).rejects.toThrow('belongs to a run');
  }));

test('short of money, it finishes items, lists the rest as not started, and a resume does only those', () => {
  const refund = refunds();
  const script = refunding({ outputTokens: 1000 });
  return serving({ script, tools: { refund } }, async ({ client, agent, model }) => {
    const { report, items } = await client.map(agent, itemsOf(40), job(0.6));
    const rest = items.filter(({ report }) => report.status !== 'answered');
    expect(report).toMatchObject({ status: 'stopped', reason: 'budget' });
    expect(model.billedUsd).toBeLessThanOrEqual(0.6);
    expect(model.billedUsd).toBeGreaterThan(0.6 * 0.85);
    expect(rest.map(({ report }) => [report.status, report.reason, report.turns])).toEqual(
      rest.map(() => ['stopped', 'budget', 0]),
    );
    await expect(client.resume('job')).rejects.toThrow('Raise limits.usd');

    await client.resume('job', { limits: { usd: 2 } });
    const again = await client.map(agent, itemsOf(40), job(2));
    expect(statuses(again.items)).toEqual(Array(40).fill('answered'));
    expect([model.requests.length, refunded(refund)]).toEqual([80, upTo(40)]);
    expect(again.report.spend.usd).toBeCloseTo(model.billedUsd, 7);
  });
});

test('an item that is dearer than the others is lent more, and finishes', () => {
  const script = ({ turn, request }) =>
    itemIn(request) === 15 && turn < 12 ? call('look', { turn }, { outputTokens: 2000 }) : 'Done.';
  return serving({ script, tools: { look: tool((input) => JSON.stringify(input)) } }, async (rig) => {
    const { report, items } = await rig.client.map(rig.agent, itemsOf(30), job(0.8));
    expect([report.status, items[15].report.turns]).toEqual(['answered', 12]);
  });
});

test("one item's failure or loop leaves the others alone, and a resume repeats no effect", () => {
  const refund = refunds();
  let isBroken = true;
  const script = (cue) => {
    const n = itemIn(cue.request);
    if (isBroken && n === 2 && cue.turn === 2) return { error: { status: 400 } };
    return isBroken && n === 5 && cue.turn > 1 ? call('look') : refunding()(cue);
  };
  return serving({ script, tools: { refund, look: tool() } }, async ({ client, agent, model }) => {
    const { report, items } = await client.map(agent, itemsOf(8), job(5));
    expect(report).toMatchObject({ status: 'failed', items: { answered: 6, failed: 1, stopped: 1 } });
    expect(report.items.finishedShare).toBe(0.75);
    expect(report.items.usdPerFinished).toBeCloseTo(sumOf(items) / 6, 8);
    expect([items[2].report.reason, items[5].report.reason]).toEqual(['validation', 'loop']);

    isBroken = false;
    await client.resume('job');
    const after = await client.wait('job');
    expect([after.status, refunded(refund)]).toEqual(['answered', upTo(8)]);
    expect(after.spend.usd).toBeCloseTo(model.billedUsd, 7);
  });
});

test("a resume raises each item's own limit only when it is asked to", () => {
  const script = ({ turn }) => (turn < 4 ? call('look', { turn }) : 'Done.');
  return serving({ script, tools: { look: tool((input) => JSON.stringify(input)) } }, async (rig) => {
    const { client, agent, model } = rig;
    await client.map(agent, itemsOf(2), job(5, { limits: { usd: 5, turns: 2 } }));
    await client.resume('job');
    expect([(await client.wait('job')).reason, model.requests.length]).toEqual(['turns', 4]);
    await client.resume('job', { limits: { turns: 9 } });
    expect([(await client.wait('job')).status, model.requests.length]).toEqual(['answered', 8]);
  });
});

test('when the first items all fail the same way, it stops early and says why', () =>
  serving({ script: [{ error: { status: 401, message: 'invalid x-api-key' } }] }, async (rig) => {
    const { report, items } = await rig.client.map(rig.agent, itemsOf(500), job(100));
    expect(report).toMatchObject({ status: 'failed', reason: 'auth' });
    expect(report.message).toMatch(/failed the same way.*invalid x-api-key/s);
    expect(rig.model.requests.length).toBeLessThan(20);
    expect(items.at(-1).report).toMatchObject({ turns: 0, message: expect.stringContaining('Not started') });
  }));

test('it stops when the credit runs out halfway, and so does a resume that meets the same', () => {
  const script = ({ call }) => (call > 3 ? { error: { status: 402, message: 'no credit' } } : 'Done.');
  return serving({ script }, async ({ client, agent, model }) => {
    const { report } = await client.map(agent, itemsOf(200), job(100));
    const asked = model.requests.length;
    await client.resume('job');
    for (const { reason, message } of [report, await client.wait('job')])
      expect([reason, message]).toEqual(['billing', expect.stringContaining('no credit')]);
    expect([asked < 40, model.requests.length - asked < 20]).toEqual([true, true]);
  });
});

test('an item that is too large for the budget does not hold up the others', () => {
  const script = ({ turn, request }) => (turn === 1 ? call('look', { n: itemIn(request) }) : 'Done.');
  const look = tool(({ n }) => (n === 2 ? 'word '.repeat(6000) : 'little'));
  return serving({ script, tools: { look } }, async ({ client, agent }) => {
    const { report } = await client.map(agent, itemsOf(6), job(0.04, { concurrency: 1 }));
    expect(report).toMatchObject({ reason: 'budget', items: { answered: 5, stopped: 1 } });
    expect(report.message).toContain("The job's money ran short");
  });
});

test('items that are all resumed run together once one has answered', () =>
  serving(
    { script: refunding({ delayMs: 2000 }), tools: { refund: refunds() } },
    async ({ client, agent }) => {
      await client.map(agent, itemsOf(4), { id: 'job', limits: { usd: 10, turns: 1 } });
      await client.resume('job', { limits: { turns: 5 }, itemUsd: 6 });
      const seen = [];
      await client.wait('job', { onProgress: ({ items }) => seen.push(items.running) });
      expect(Math.max(...seen)).toBe(3);
    },
  ));

test('a terminated job remembers the items that retention has deleted, and does not run them again', () => {
  const refund = refunds();
  const script = (cue) => refunding({ delayMs: itemIn(cue.request) === 3 ? 60_000 : 0 })(cue);
  return serving({ script, tools: { refund } }, async ({ client, agent, model, world, until }) => {
    const mapping = client.map(agent, itemsOf(4), job(10));
    await until(async () => refund.runs.length === 3 && (await client.show('job')).items.answered === 3);
    const kept = world.executions.filter(({ isOpen }) => isOpen);
    world.executions.splice(0, Infinity, ...kept);
    await world.terminate('job');
    await mapping;
    await client.resume('job');
    const { report, items } = await client.map(agent, itemsOf(4), job(10));
    expect([items.map(({ report }) => report.text), refunded(refund)]).toEqual([
      upTo(4).map((n) => `Done ${n}.`),
      upTo(4),
    ]);
    expect(report.spend.usd).toBeCloseTo(model.billedUsd, 7);
  });
});

test("an item's attachment reaches the model, and a bad one is named at once", () =>
  serving({ script: ['Done.'] }, async ({ client, agent, model }) => {
    const photo = png();
    await expect(client.map(agent, [{ task: [image(Buffer.from('text'))] }], job(1))).rejects.toThrow(
      /items\[0\].*not a PNG/s,
    );
    await client.map(agent, [{ task: [text('Look.'), image(photo)] }], job(1));
    expect(filesIn(model.requests[0].body.messages)).toEqual([digest(photo)]);
  }));

test('it waits out an outage with no option set', () =>
  serving({ script: ['Done.'] }, async ({ client, agent, model, world }) => {
    const end = world.clock.now() + 600_000;
    outage(model, 529, (now) => now < end);
    expect((await client.map(agent, itemsOf(15), job(20))).report.status).toBe('answered');
  }));

test.each(['cancel', 'terminate'])(
  'after a %s, the bill is counted and a resume finishes the rest',
  (how) => {
    const refund = refunds();
    const script = refunding({ delayMs: 2000 });
    return serving({ script, tools: { refund } }, async ({ client, agent, model, world, until, sleep }) => {
      const mapping = client.map(agent, itemsOf(40), job(20));
      await until(() => refund.runs.length > 12);
      await (how === 'cancel' ? client.cancel('job') : world.terminate('job'));
      const { report, items } = await mapping;
      expect([report.status, items.length]).toEqual([how === 'cancel' ? 'cancelled' : 'failed', 40]);
      if (how === 'cancel') expect(world.executions.filter(({ isOpen }) => isOpen)).toEqual([]);
      await sleep(60_000);
      expect(refund.runs.length).toBeLessThanOrEqual(20);
      expect(report.spend.usd).toBeGreaterThanOrEqual(model.billedUsd);

      await client.resume('job');
      const after = await client.map(agent, itemsOf(40), job(20));
      expect([after.report.status, refunded(refund)]).toEqual(['answered', upTo(40)]);
      expect(after.report.spend.usd).toBeCloseTo(sumOf(after.items), 7);
    });
  },
);

test('vars reach each item, and bad rows are named before anything is spent', () => {
  const look = tool();
  const vars = z.object({ customer: z.number() });
  return serving(
    { script: ({ turn }) => (turn === 1 ? call('look') : 'Done.'), vars, tools: { look } },
    async (rig) => {
      const { client, agent, model } = rig;
      const bad = [{ id: 'a', task: 'Go.' }, { id: 'a', task: 'Go.' }, { task: ' ' }, { tusk: 'Go.' }];
      await expect(client.map(agent, bad, job(1))).rejects.toThrow(
        /items\[1\]: the id "a" is also that of items\[0\].*items\[2\].*blank.*items\[3\]: it has no "task"/s,
      );
      await expect(client.map(agent, itemsOf(100_001), job(1))).rejects.toThrow('up to 100,000 items');
      await expect(client.map(agent, itemsOf(1), { id: 'job', maxUsd: 1 })).rejects.toThrow('limits');
      const items = (customer) => [
        { task: 'Go.', vars: { customer: 1 } },
        { task: 'Go.', vars: { customer } },
      ];
      await expect(client.map(agent, items('x'), job(1))).rejects.toThrow(/item 2.*customer/s);
      // By name, only the worker has the schema.
      const { report } = await client.map(agent.name, items('x'), job(1));
      expect([report.reason, model.requests]).toEqual(['validation', []]);

      expect((await client.map(agent.name, items(2), job(1))).report.status).toBe('answered');
      expect(look.runs.map(({ vars }) => vars.customer).sort()).toEqual([1, 2]);
    },
  );
});

test('any id is given back as it was, and a long answer is whole', () =>
  serving({ script: ['x '.repeat(12_000)] }, async ({ client, agent }) => {
    const ids = [7, 'a b', 'a-b', 'a/b', 'a~1', "it's", '請求', '😀', 'x'.repeat(500)];
    const { items } = await client.map(
      agent,
      ids.map((id) => ({ id, task: 'Go.' })),
      job(10),
    );
    expect(items.map(({ id, report }) => [id, report.text.length])).toEqual(ids.map((id) => [id, 24_000]));
    for (const { report } of items) expect(await client.show(report.id)).toEqual(report);
  }));

test("an item's subagents, pool and approvals work, and the job's budget covers them", () => {
  const refund = tool(undefined, { effect: 'once', approval: true });
  const helper = anAgent({ name: 'helper' });
  const script = ({ turn, request }) =>
    request.tools?.length
      ? ([call('helper', { task: 'Help.' }), call('refund')][turn - 1] ?? 'Done.')
      : 'Helped.';
  return serving({ script, tools: { refund }, subagents: [helper] }, async ({ client, agent, model }) => {
    await client.setPool('team', { usd: 0.7 });
    const onWaiting = ({ id }) => void client.approve(id);
    const { report } = await client.map(agent, itemsOf(6), job(0.9, { pool: 'team', onWaiting }));
    expect([report.status, refund.runs.length]).toEqual(['answered', 6]);
    expect(report.spend.usd).toBeCloseTo(model.billedUsd, 7);
    expect((await client.showPool('team')).spentUsd).toBeCloseTo(model.billedUsd, 7);
  });
});

test('in batches, it costs half', async () => {
  const bill = (batch) =>
    serving({ script: refunding(), tools: { refund: refunds() }, mock: { batchMs: 60_000 } }, async (rig) => {
      const { report } = await rig.client.map(rig.agent, itemsOf(30), job(40, { batch }));
      expect([report.status, report.spend.usd]).toEqual(['answered', expect.closeTo(rig.model.billedUsd, 7)]);
      expect(new Set(rig.model.requests.map(({ batch }) => batch)).size).toBe(batch ? 2 : 1);
      return rig.model.billedUsd;
    });
  expect((await bill(true)) / (await bill(false))).toBeCloseTo(0.5, 3);
});

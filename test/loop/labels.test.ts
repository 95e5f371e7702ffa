import { label } from '../../cli/input/flags';
import { periodOf } from '../../src/client/period';
import { chatting, said } from '../support/chatting';
import { anAgent, call, endless, serving, tool } from '../support/in-process';

const acme = { customer: 'acme' };
const DAY = 86_400_000;
const ids = async (client, filters) => (await client.list(filters)).map(({ id }) => id);

test('subagents, items, resumes and forks inherit labels', () => {
  const script = ({ turn, request }) =>
    request.tools && turn === 1 ? call('reader', { task: 'Read.' }) : 'Done.';
  const subagents = [anAgent({ name: 'reader', description: 'Reads.' })];
  return serving({ script, subagents }, async ({ agent, client }) => {
    await client.run(agent, 'Other.', { id: 'other', labels: { customer: 'acme2' } });
    expect((await client.run(agent, 'Go.', { id: 'run', labels: acme })).labels).toEqual(acme);
    await client.resume('run', { message: 'More.' });
    await client.wait('run');
    await client.wait(await client.fork('run', { id: 'fork', turn: 2, labels: { try: 'b' } }));
    await client.map(agent, [{ task: 'One.' }], { id: 'job', limits: { usd: 5 }, labels: acme });
    expect((await ids(client, { labels: acme })).sort()).toEqual([
      'fork',
      'job',
      'job/1',
      'job/1/reader-1.1',
      'run',
      'run/reader-1.1',
    ]);
    expect(await ids(client, { labels: { ...acme, try: 'b' } })).toEqual(['fork']);
  });
});

test("a customer's chats come by date, with titles, from one search", () =>
  serving({ script: () => 'Done.' }, async ({ agent, client, world, sleep }) => {
    for (const id of ['a', 'b', 'c', 'a']) {
      await client.send(agent, id, `About\n${id}`, { labels: acme });
      if (id === 'b') await client.cancel(id);
      await sleep(DAY);
    }
    await client.send(agent, 'other', 'Hi');
    const search = jest.spyOn(world.store, 'search');
    const rows = await client.list({ labels: acme });
    expect(rows).toMatchObject([...'acb'].map((id) => ({ id, title: `About ${id}`, labels: acme })));
    expect(search).toHaveBeenCalledTimes(1);
    expect(await ids(client, { labels: acme, limit: 1 })).toEqual(['a']);
    expect(await ids(client, { labels: acme, until: rows[0].updatedAt })).toEqual(['c', 'b']);
    expect(await ids(client, { since: '60h' })).toEqual(['other', 'a', 'c']);
    expect(await ids(client, { since: new Date(rows[2].updatedAt), until: '36h' })).toEqual(['c', 'b']);
  }));

test('a run that no worker has had, or that was refused, is listed by its labels', () =>
  serving({ script: [] }, async ({ agent, client, world }) => {
    await client.submit('unserved', 'Go.', { id: 'untaken', labels: acme });
    const queue = `loopfuse.${agent.name}`;
    await world.store.start('refused', queue, { agent: agent.name, task: '', labels: acme }, '');
    await world.store.start('bad', queue, { agent: agent.name, task: 'Go.', labels: { customer: 7 } }, '');
    await client.wait('refused');
    expect((await client.wait('bad')).message).toMatch('the label "customer" must be one line of text');
    expect((await ids(client, { labels: acme })).sort()).toEqual(['refused', 'untaken']);
  }));

test('labels that are not short text are refused, as options and as filters', () =>
  serving({ script: [] }, async ({ agent, client, world }) => {
    const many = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, at) => [at, value]));
    for (const [labels, why] of [
      ['customer=acme', 'must be an object'],
      [new Map([['customer', 'acme']]), 'must be an object'],
      ...[undefined, 42, ' ', 'a\nb', '\ud800', 'x'.repeat(201)].map((customer) => [
        { customer },
        'one line of text',
      ]),
      [{ 'a=b': 'c' }, 'the name of the label'],
      [many(17, 'x'), 'may have 16 labels'],
      [many(4, '語'.repeat(200)), 'over the limit of 1800 bytes'],
    ]) {
      await expect(client.submit(agent, 'Go.', { labels })).rejects.toThrow(why);
      await expect(client.list({ labels })).rejects.toThrow(why);
    }
    expect(world.executions).toEqual([]);
  }));

test('--label takes NAME=VALUE, once for each name', () => {
  expect(label(' q = a=b', acme)).toEqual({ ...acme, q: 'a=b' });
  expect(() => label('acme')).toThrow('NAME=VALUE');
  expect(() => label('customer=other', acme)).toThrow('given twice');
});

test('since and until take dates and spans, and a day counts whole', () => {
  const now = Date.parse('2026-12-30T12:00Z');
  const read = (given) => periodOf(given, now, 'Cannot');
  const since = Date.parse('2026-12-24');
  expect(read({ since: '2026-12-24', until: '2026-12-24' })).toEqual({ since, until: since + DAY });
  expect(read({ since: '2026-12-24 01:00:00+01:00', until: '2 days' })).toEqual({
    since,
    until: now - 2 * DAY,
  });
  for (const since of ['7', 7, '', '2026-02-30', '12/24/2026', '-7d', '7 moons', new Date(NaN), null])
    expect(() => read({ since })).toThrow('since must be a date');
  expect(() => read({ since: '1d', until: '7d' })).toThrow('earlier than until');
});

test('a pool is made on first use, and then keeps its limit and its spend', () =>
  serving({ script: () => 'Done.' }, async ({ agent, client }) => {
    const pool = { name: 'acme', usd: 5, per: 'month' };
    const first = await client.run(agent, 'Go.', { pool });
    await client.setPool('acme', { usd: 7 });
    const second = await client.send(agent, 'chat', 'Hi', { pool });
    const { spentUsd, ...rest } = await client.showPool('acme');
    expect(rest).toMatchObject({ limitUsd: 7, per: 'month' });
    expect(spentUsd).toBeCloseTo(first.spend.usd + second.spend.usd, 9);
    await expect(client.submit(agent, 'Go.', { pool: { name: 'new' } })).rejects.toThrow(/usd/);
  }));

test('authorize gives a chat its labels, limits and pool', () => {
  const access = { labels: acme, limits: { turns: 2 }, pool: { name: 'acme', usd: 5 } };
  const handler = { authorize: (_, id) => ({ id, vars: { user: 'ann' }, ...access }) };
  return chatting({ script: endless('work'), tools: { work: tool() }, handler }, async ({ post, client }) => {
    await (await post({ messages: [said('m1', 'Where is my order?')] })).text();
    expect(await client.list({ labels: acme })).toMatchObject([
      { id: 'c1', title: 'Where is my order?', pool: 'acme', status: 'stopped', turns: 2 },
    ]);
  });
});

test('a chat that began before authorize gave labels and a pool takes them at its next message', () => {
  let access = {};
  const handler = { authorize: (_, id) => ({ id, vars: { user: 'ann' }, ...access }) };
  return chatting({ script: () => 'Done.', handler }, async ({ post, client, world, errors }) => {
    async function costOf(id, given) {
      access = given;
      const before = await client.show('c1').catch(() => undefined);
      await (await post({ messages: [said(id, 'Hi')] })).text();
      return (await client.show('c1')).spend.usd - (before?.spend.usd ?? 0);
    }
    await costOf('m1', {});
    const free = await costOf('m2', { labels: acme, pool: { name: 'free', usd: 5 } });
    let paid = await costOf('m3', {
      labels: { customer: 'other', plan: 'paid' },
      pool: { name: 'paid', usd: 5 },
    });
    const labels = { ...acme, plan: 'paid' };
    expect(await client.list({ labels: acme, pool: 'paid' })).toMatchObject([{ id: 'c1', labels }]);
    await world.terminate('c1');
    paid += await costOf('m4', {});
    expect(await client.show('c1')).toMatchObject({ labels, pool: 'paid', turns: 4 });
    expect((await client.showPool('free')).spentUsd).toBeCloseTo(free, 9);
    expect((await client.showPool('paid')).spentUsd).toBeCloseTo(paid, 9);
    expect(errors).toEqual([]);
  });
});

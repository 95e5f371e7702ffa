// The console's handler: who gets in, and what they can reach. Its pages are in test/server/console.test.ts.
import { pageOfRuns } from '../../src/client/list-page';
import { consoleHandler } from '../../src/console/handler';
import { image, png, text } from '../support/files';
import { call, endless, serving, tool } from '../support/in-process';

const ADDRESS = 'https://app.test/admin/agents';
const ALL = { by: 'lead', may: ['decide', 'operate'] };
const [acme, zenith] = [{ customer: 'acme' }, { customer: 'zenith' }];

function visitor(client, access, options = {}) {
  const actions = [];
  const handler = consoleHandler({
    client,
    authorize: () => access,
    onAction: (did) => actions.push(did),
    ...options,
  });
  const get = (query) => handler(new Request(`${ADDRESS}?${new URLSearchParams(query)}`));
  const post = (body, headers = {}) =>
    handler(
      new Request(ADDRESS, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: JSON.stringify(body),
      }),
    );
  const read = async (api, query = {}) => (await get({ api, ...query })).json();
  const ids = async (query = {}) => (await read('runs', query)).rows.map(({ id }) => id);
  return { get, post, read, ids, actions };
}

const readsOf = (id, sha256 = '0'.repeat(64)) => [
  { api: 'run', id },
  { api: 'talk', id, call: 'call-1-1' },
  { api: 'schema', id, tool: 'pay' },
  { api: 'watch', id },
  { api: 'file', id, sha256 },
];
const decisionsOn = (id) => [
  { action: 'approve', id, call: 'call-1-1' },
  { action: 'deny', id, call: 'call-1-1' },
  { action: 'answer', id, call: 'call-1-1', result: 'Yes.' },
];
const operationsOn = (id) => [
  ...['cancel', 'stop', 'resume', 'delete'].map((action) => ({ action, id })),
  { action: 'steer', id, message: 'Go.' },
  { action: 'fork', id, turn: 1 },
];
async function statusesOf(requests, send) {
  const statuses = new Set();
  for (const request of requests) statuses.add((await send(request)).status);
  return [...statuses];
}

/** Each customer has a run, with an image, whose subagent waits for approval. */
function withRequests(work) {
  const pay = tool(undefined, { approval: true, effect: 'write' });
  const clerk = { name: 'clerk', description: 'Pays.', model: 'claude-sonnet-5-6', tools: { pay } };
  const script = ({ request: { tools, messages } }) =>
    messages.length > 1
      ? 'Done.'
      : tools[0].name === 'pay'
        ? call('pay', { usd: 48 })
        : call('clerk', { task: 'Pay.' });
  return serving({ script, subagents: [clerk] }, async (rig) => {
    const { client, agent, until, world } = rig;
    for (const labels of [acme, zenith]) {
      const pool = { name: 'shared', usd: 50 };
      await client.submit(agent, [image(png()), text('Pay.')], { id: labels.customer, labels, pool });
      await until(async () => (await client.show(labels.customer)).pendingApprovals);
    }
    return work({ ...rig, pay, world });
  });
}

test('every route asks authorize, and what it returns is checked', () =>
  serving({ script: ['Done.'] }, async ({ client }) => {
    const reads = [{}, ...['viewer', 'overview', 'runs', 'inbox'].map((api) => ({ api })), ...readsOf('run')];
    const stranger = visitor(client, undefined);
    expect(await statusesOf(reads, stranger.get)).toEqual([403]);
    expect(await statusesOf([...decisionsOn('run'), ...operationsOn('run')], stranger.post)).toEqual([403]);

    const slips = [
      { label: acme },
      { labels: { customer: undefined } },
      { labels: null },
      { may: ['admin'] },
      { by: '' },
    ];
    for (const slip of slips) {
      const onError = jest.fn();
      expect((await visitor(client, { by: 'ann', ...slip }, { onError }).get({ api: 'runs' })).status).toBe(
        500,
      );
      expect(onError.mock.calls[0][0].message).toMatch('Cannot use what authorize returned');
    }
    expect(() => consoleHandler({ client })).toThrow('authorize is required');
  }));

test("a person limited to one label can list, read, stream, count and decide nothing of another's", () =>
  withRequests(async ({ client, pay }) => {
    const [lead, ann] = [visitor(client, ALL), visitor(client, { ...ALL, labels: acme })];
    const { sha256 } = (await lead.read('run', { id: 'zenith' })).entries.find(({ parts }) => parts).parts[0];
    expect((await lead.get({ api: 'file', id: 'zenith', sha256 })).headers.get('content-type')).toBe(
      'image/png',
    );

    for (const id of ['zenith', 'zenith~1', 'zenith/clerk-1.1', 'loopfuse-pool.shared', 'nobody']) {
      expect(await statusesOf(readsOf(id, sha256), ann.get)).toEqual([404]);
      expect(await statusesOf([...decisionsOn(id), ...operationsOn(id)], ann.post)).toEqual([404]);
    }
    const told = async (id) => (await ann.read('run', { id })).message.replace(id, '');
    expect(await told('zenith')).toBe(await told('nobody'));

    expect((await ann.read('inbox')).map(({ id }) => id)).toEqual(['acme/clerk-1.1']);
    expect(await lead.read('overview')).toMatchObject({ waiting: 2, pools: [{ name: 'shared' }] });
    const counted = await ann.read('overview');
    expect(counted).toMatchObject({
      waiting: 1,
      pools: [],
      spend: { labels: { customer: [{ key: 'acme' }] } },
    });
    expect(await ann.ids()).toEqual(['acme']);
    expect(await ann.ids({ label: 'customer=zenith' })).toEqual([]);
    expect(await ann.ids({ parent: 'zenith' })).toEqual([]);
    expect(await lead.ids({ parent: 'zenith' })).toEqual(['zenith/clerk-1.1']);
    expect((await ann.post({ action: 'fork', id: 'acme', turn: 1, labels: zenith })).status).toBe(400);
    expect((await ann.post({ action: 'resume', id: 'acme', pool: 'other' })).status).toBe(400);
    expect([pay.runs, ann.actions]).toEqual([[], []]);
  }));

test("a fork with other labels and its source do not name each other, and a pool's figures are kept back", () =>
  serving({ script: ['Done.'] }, async ({ client, agent }) => {
    await client.run(agent, 'Hello.', { id: 'source', labels: acme });
    await client.wait(await client.fork('source', { turn: 1, id: 'copy', labels: zenith }));
    await client.run(agent, 'Hello.', { id: 'poor', labels: acme, pool: { name: 'small', usd: 0.000123 } });
    const page = async (labels, id) =>
      JSON.stringify(await visitor(client, { by: 'ann', labels }).read('run', { id }));
    for (const [labels, id, secret] of [
      [acme, 'source', '"copy"'],
      [zenith, 'copy', '"source"'],
      [acme, 'poor', '0.000123'],
    ]) {
      expect(await page(undefined, id)).toContain(secret);
      expect(await page(labels, id)).not.toContain(secret);
    }
  }));

test('may says who decides and who operates, and no other site can do either', () =>
  withRequests(async ({ client, pay }) => {
    const may = (...rights) => visitor(client, { by: 'ann', may: rights });
    const id = 'acme/clerk-1.1';
    expect(await statusesOf([...decisionsOn(id), ...operationsOn(id)], may().post)).toEqual([403]);
    expect(await statusesOf(decisionsOn(id), may('operate').post)).toEqual([403]);
    expect(await statusesOf(operationsOn(id), may('decide').post)).toEqual([403]);

    const [approve] = decisionsOn(id);
    const elsewhere = [
      { 'sec-fetch-site': 'cross-site' },
      { 'sec-fetch-site': 'same-site' },
      { origin: 'https://other.test' },
      { origin: 'null' },
    ];
    expect(await statusesOf(elsewhere, (headers) => may('decide').post(approve, headers))).toEqual([403]);
    expect((await may('decide').post(approve, { 'content-type': 'text/plain' })).status).toBe(415);
    expect((await may('decide').post({ ...approve, expiresAt: '2020-01-01T00:00:00.000Z' })).status).toBe(
      409,
    );
    expect(pay.runs).toEqual([]);

    expect(
      (await may('decide').post({ ...approve, input: { usd: 12 } }, { origin: 'https://app.test' })).status,
    ).toBe(200);
    const late = await may('decide').post({ ...approve, action: 'deny' });
    expect(await late.json()).toEqual({ code: 'lost', message: expect.stringMatching('approved by ann') });
    await client.wait('acme');
    const [made] = (await may().read('run', { id })).entries.find(({ calls }) => calls).calls;
    expect(made).toMatchObject({
      input: { usd: 48 },
      ranWith: { usd: 12 },
      remarks: [expect.stringMatching('ann')],
    });
  }));

test('a run is resumed with a higher limit, forked and deleted, and each is recorded', () => {
  const options = {
    script: endless('look'),
    tools: { look: tool(({ n }) => `page ${n}`) },
    limits: { turns: 1 },
  };
  return serving(options, async ({ client, agent }) => {
    const lead = visitor(client, ALL);
    await client.run(agent, 'Look.', { id: 'run', labels: acme, pool: { name: 'acme', usd: 5 } });
    const { version } = await lead.read('run', { id: 'run' });
    expect((await lead.get({ api: 'run', id: 'run', knows: version })).status).toBe(204);
    await lead.post({ action: 'resume', id: 'run', limits: { turns: 2 } });
    await client.wait('run');
    expect((await lead.read('run', { id: 'run', knows: version })).report.turns).toBe(2);
    const { fork } = await (await lead.post({ action: 'fork', id: 'run', turn: 2 })).json();
    expect(await client.wait(fork)).toMatchObject({
      labels: acme,
      pool: 'acme',
      forkOf: { id: 'run', turn: 2 },
    });
    expect(JSON.stringify(await lead.read('run', { id: 'run' }))).toMatch('resumed by lead');
    expect(JSON.stringify(await lead.read('run', { id: fork }))).toMatch('forked by lead');
    await lead.post({ action: 'delete', id: 'run' });
    expect(await lead.ids()).toEqual([fork]);
    expect(lead.actions.map(({ by, action }) => `${by} ${action}`)).toEqual([
      'lead resume',
      'lead fork',
      'lead delete',
    ]);
  });
});

test('a fork of a subagent stays on the pool that paid for the subagent', () =>
  withRequests(async ({ client, until }) => {
    const asked = { action: 'fork', id: 'acme/clerk-1.1', turn: 1 };
    const { fork } = await (await visitor(client, ALL).post(asked)).json();
    await until(async () => (await client.show(fork)).turns > 0);
    expect((await client.show(fork)).pool).toBe('shared');
  }));

test('runs that cannot be decoded do not pass for nothing spent', () =>
  serving({ script: ['Done.'] }, async ({ client, agent, world }) => {
    await client.run(agent, 'Hello.', { id: 'sealed', labels: acme });
    const search = world.store.search.bind(world.store);
    jest.spyOn(world.store, 'search').mockImplementation(async function* (filter) {
      for await (const found of search(filter)) yield { ...found, memo: async () => undefined };
    });
    const onUnreadable = jest.fn();
    expect(await client.spend({ labels: acme, onUnreadable })).toEqual([]);
    expect(onUnreadable.mock.calls).toEqual([['sealed']]);
    expect((await visitor(client, ALL).read('overview')).unreadable).toBe(1);
    expect((await visitor(client, { ...ALL, labels: zenith }).read('overview')).unreadable).toBe(0);
  }));

test('a steer, a stop and a cancel each show who did it', () =>
  withRequests(async ({ client, agent, until }) => {
    const lead = visitor(client, ALL);
    await client.send(agent, 'chat', 'Pay.');
    for (const [id, action, more, said] of [
      ['chat', 'stop', {}, /stopped by lead/],
      ['zenith', 'cancel', {}, /cancelled by lead/],
      ['acme/clerk-1.1', 'steer', { message: 'Hurry.' }, /steered by lead/],
    ]) {
      expect((await lead.post({ action, id, ...more })).status).toBe(200);
      if (action === 'steer') await client.approve(id);
      await until(async () => said.test(JSON.stringify((await lead.read('run', { id })).entries)));
    }
  }));

test('pages hold each run once, as it stands now, and read no history', () =>
  serving({ script: ['Done.'] }, async ({ client, agent, world, worker }) => {
    const ids = Array.from({ length: 28 }, (_, at) => `run-${at}`);
    await client.run(agent, 'Hello.', { id: 'resumed', limits: { usd: 0.00001 } });
    await Promise.all(ids.map((id) => client.run(agent, 'Hello.', { id })));
    await client.send(agent, 'chat', 'Hello.');
    await client.resume('resumed', { limits: { usd: 1 } });
    await client.wait('resumed');
    worker.crash();
    await world.store.terminate(await client.submit(agent, 'Hello.', { id: 'ended' }));

    const entries = jest.spyOn(world.store, 'entries');
    const lead = visitor(client, ALL);
    const first = await lead.read('runs');
    const second = await lead.read('runs', { after: first.next });
    expect([first.rows.length, second.next]).toEqual([25, undefined]);
    expect([...first.rows, ...second.rows].map(({ id }) => id).sort()).toEqual(
      [...ids, 'chat', 'ended', 'resumed'].sort(),
    );
    expect(await lead.ids({ status: 'stopped' })).toEqual([]);
    expect(await lead.ids({ reason: 'terminated' })).toEqual(['ended']);
    expect(entries).not.toHaveBeenCalled();
    for (const slip of [{ status: 'done' }, { label: 'acme' }, { since: 'soon' }, { after: 'x' }])
      expect((await lead.get({ api: 'runs', ...slip })).status).toBe(400);
  }));

test('among many open conversations, a page asks the index only for the recent ones', () =>
  serving({ script: () => 'Done.' }, async ({ client, agent, world, sleep }) => {
    for (const at of [...Array(16).keys(), 0]) {
      await client.send(agent, `chat-${at}`, 'Hello.');
      await sleep(60_000);
    }
    const search = jest.spyOn(world.store, 'search');
    const { rows } = await pageOfRuns(world.store, {}, { size: 2, withParts: true });
    expect(rows.map(({ id }) => id)).toEqual(['chat-0', 'chat-15']);
    const minutesBack = (world.clock.now() - search.mock.lastCall[0].since) / 60_000;
    expect(Math.round(minutesBack)).toBe(4);
  }));

test('when Temporal is down the console says so, and keeps other errors to its log', () =>
  serving({ script: ['Done.'] }, async ({ client, world }) => {
    const onError = jest.fn();
    const lead = visitor(client, ALL, { onError });
    const describe = jest.spyOn(world.store, 'describe');
    describe.mockRejectedValueOnce(new Error('Failed', { cause: { code: 14 } }));
    expect(await lead.read('run', { id: 'run' })).toMatchObject({ code: 'unreachable' });
    describe.mockRejectedValueOnce(new Error('/srv/secret'));
    expect(await lead.read('run', { id: 'run' })).toEqual({
      code: 'broken',
      message: expect.not.stringMatching('secret'),
    });
    expect(onError).toHaveBeenCalledTimes(1);
  }));

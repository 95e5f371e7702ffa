import { call, serving, tool } from '../support/in-process';
import { allowance, outage } from '../support/provider';

const working = (turns) => ({
  script: ({ turn }) => ({ ...(turn < turns ? call('look', { turn }) : { text: 'Done.' }), delayMs: 200 }),
  tools: { look: tool() },
});
const many = (count, start) => Promise.all(Array.from({ length: count }, (_, n) => start(n)));

test.each([
  [3, { perSecond: 3 }],
  [2, { perSecond: 3, burst: 1 }],
  [1, { perSecond: 3, retryAfter: false }],
  [1, { perSecond: 1, burst: 30 }],
  [1, { perSecond: 0.2, burst: 1 }],
])('50 runs of %i turns all answer on an allowance of %j, and use it well', (turns, limit) =>
  serving(working(turns), async ({ agent, client, model, sleep }) => {
    const refused = allowance(model, limit);
    const reports = await many(50, (n) => sleep(n * 20).then(() => client.run(agent, `Task ${n}.`)));
    expect(reports.map(({ status, spend }) => [status, spend.unconfirmedUsd])).toEqual(
      Array(50).fill(['answered', 0]),
    );
    const { requests } = model;
    const seconds = (requests.at(-1).at - requests[0].at) / 1000;
    const used = requests.length / ((limit.burst ?? limit.perSecond) + seconds * limit.perSecond);
    expect(refused.length / (refused.length + requests.length)).toBeLessThanOrEqual(1 / 3);
    expect(used).toBeGreaterThanOrEqual(0.7);
  }),
);

test('headers that show the allowance nearly gone hold requests back before any is refused', () =>
  serving(working(5), async ({ agent, client, model, sleep }) => {
    const refused = allowance(model, { perSecond: 1, burst: 60, headers: true });
    await many(30, (n) => sleep(n * 300).then(() => client.run(agent, `Task ${n}.`)));
    expect([model.requests.length, refused.length]).toEqual([150, 0]);
  }));

test('runs go through in the order that they came', () =>
  serving(working(1), async ({ agent, client, model, sleep }) => {
    allowance(model, { perSecond: 1 });
    await many(15, (n) => sleep(n * 100).then(() => client.run(agent, `${n}`)));
    expect(model.requests.map(({ body }) => Number(body.messages[0].content))).toEqual([...Array(15).keys()]);
  }));

test.each([1, 50])('%i runs that are always refused fail about as soon as their retries would', (count) =>
  serving({ ...working(1), timeouts: { outage: false } }, async ({ agent, client, model }) => {
    const refused = outage(model, 429, () => true);
    const reports = await many(count, (n) => client.run(agent, `Task ${n}.`));
    expect(new Set(reports.map(({ reason }) => reason))).toEqual(new Set(['rate_limit']));
    expect(Math.max(...reports.map(({ workingMs }) => workingMs))).toBeLessThanOrEqual(
      count === 1 ? 3000 : 4000,
    );
    expect(refused.length).toBeLessThanOrEqual(count * 4);
    expect(refused.length).toBeGreaterThanOrEqual(4);
  }),
);

test('a request that is always refused fails its own run, and only that', () => {
  const { script, tools } = working(5);
  const refusing = (cue) =>
    cue.request.messages[0].content === 'Task 0.' ? { error: { status: 429 } } : script(cue);
  return serving({ script: refusing, tools }, async ({ agent, client }) => {
    const reports = await many(10, (n) => client.run(agent, `Task ${n}.`));
    expect(reports.map(({ reason, status }) => reason ?? status)).toEqual([
      'rate_limit',
      ...Array(9).fill('answered'),
    ]);
  });
});

test('a cancel, a time limit and a crash reach runs at the gate, and cost them nothing', () =>
  serving(working(1), async ({ agent, client, model, sleep, worker, addWorker }) => {
    allowance(model, { perSecond: 0.2, burst: 1 });
    const ids = [];
    for (let n = 0; n < 10; n++) {
      ids.push(await client.submit(agent, 'Go.', { limits: n === 8 ? { time: '10s' } : {} }));
      await sleep(100);
    }
    await sleep(3000);
    await client.cancel(ids[9]);
    expect(await client.wait(ids[9])).toMatchObject({ status: 'cancelled', spend: { usd: 0 } });
    expect(await client.wait(ids[8])).toMatchObject({ reason: 'time', workingMs: 10_000, spend: { usd: 0 } });
    worker.crash();
    addWorker();
    expect(await client.wait(ids[7])).toMatchObject({ status: 'answered', spend: { unconfirmedUsd: 0 } });
  }));

test('two workers with a gate each still get every run through', () =>
  serving(working(3), async ({ agent, client, model, sleep, addWorker }) => {
    addWorker();
    const refused = allowance(model, { perSecond: 3 });
    const reports = await many(50, (n) => sleep(n * 20).then(() => client.run(agent, `Task ${n}.`)));
    expect(new Set(reports.map(({ status }) => status))).toEqual(new Set(['answered']));
    expect(refused.length).toBeLessThanOrEqual(75);
  }));

test('a wait of ten minutes is kept by the run that was told it, and holds the others back for one', () => {
  const script = ({ call: n }) =>
    n === 1 ? { error: { status: 429, headers: { 'retry-after': '600' } } } : 'Done.';
  return serving({ script }, async ({ agent, client, model, sleep }) => {
    await Promise.all([client.run(agent, 'First.'), sleep(1000).then(() => client.run(agent, 'Second.'))]);
    const sent = model.requests.map(({ body, at }) => [body.messages[0].content, at - model.requests[0].at]);
    expect(sent).toEqual([
      ['First.', 0],
      ['Second.', 60_000],
      ['First.', 600_000],
    ]);
  });
});

import { anAgent, call, serving, tool } from '../support/in-process';
import { outage, OUTAGES } from '../support/provider';

const threeTurns = ({ turn }) => ({
  ...(turn < 3 ? call('look', { turn }) : { text: 'Done.' }),
  delayMs: 500,
});
const patient = (options) => ({
  script: threeTurns,
  tools: { look: tool() },
  ...options,
});
const many = (count, start) => Promise.all(Array.from({ length: count }, (_, n) => start(`Task ${n}.`)));
const ONE_RESERVATION = 0.145;
const FREE = ['500', '529', '429', 'refused'];

test('a lone run outlasts a minute of failures that are charged, while the free request still works', () =>
  serving(patient(), async ({ agent, client, model, world }) => {
    const end = world.clock.now() + 60_000;
    outage(model, 'gateway', (now) => now < end, { countsStill: true });
    const { status, spend } = await client.run(agent, 'Go.');
    expect([status, spend.unconfirmedUsd <= 0.25]).toEqual(['answered', true]);
  }));

describe.each([
  ['fails too', false, Object.keys(OUTAGES)],
  ['still works', true, ['gateway']],
])('when the free request %s', (_, countsStill, kinds) => {
  test.each(kinds)('20 runs answer after a 60 s outage of kind %s, and soon', (kind) =>
    serving(patient(), async ({ agent, client, model, world }) => {
      const began = world.clock.now() + 700;
      const end = began + 60_000;
      outage(model, kind, (now) => now > began && now < end, { countsStill });
      const reports = await many(20, (task) => client.run(agent, task));
      expect(reports.map(({ status }) => status)).toEqual(Array(20).fill('answered'));

      const moved = model.requests.filter(({ at }) => at >= end && at < end + 15_000);
      expect(new Set(moved.map(({ body }) => body.messages[0].content)).size).toBe(20);
      const lost = reports.map(({ spend }) => Math.ceil(spend.unconfirmedUsd / ONE_RESERVATION));
      const total = lost.reduce((sum, count) => sum + count);
      if (FREE.includes(kind)) expect(total).toBe(0);
      else if (countsStill) expect(total).toBeLessThanOrEqual(20 + 14);
      else expect(Math.max(...lost)).toBe(1);
      expect(Math.max(...reports.map(({ workingMs }) => workingMs))).toBeLessThan(30_000);
    }),
  );
});

test('a run shows why it waits and since when, holds no loan, and is listed as stuck', () =>
  serving(patient(), async ({ agent, client, model, sleep, stepsOf }) => {
    let down = true;
    outage(model, 'gateway', () => down);
    await client.setPool('team', { usd: 5 });
    const id = await client.submit(agent, 'Go.', { pool: 'team' });
    await sleep(600_000);
    const { status, message, waitingSince } = await client.show(id);
    expect([status, message]).toEqual(['waiting', expect.stringMatching(/since 20.*transient: 502/)]);
    expect(message).toContain(waitingSince);
    expect((await client.showPool('team')).lentUsd).toBe(0);
    expect(await client.list({ stuck: true })).toMatchObject([{ id, stuck: 'retrying: outage' }]);
    down = false;
    expect(await client.wait(id)).not.toHaveProperty('waitingSince');
    expect((await stepsOf(id)).map(({ message }) => message)).toContain('the provider is back, after 10 min');
  }));

test('an outage of hours rolls the history over, and a new worker loses nothing more to it', () =>
  serving(patient({ timeouts: { outage: '1d' }, context: { rolloverEvents: 300 } }), async (given) => {
    const { agent, client, model, world, worker, addWorker, sleep } = given;
    const end = world.clock.now() + 2 * 3_600_000;
    const failed = outage(model, 'reset', (now) => now < end);
    const id = await client.submit(agent, 'Go.');
    await sleep(3_600_000);
    worker.crash();
    addWorker();
    expect([(await client.wait(id)).status, failed.length]).toEqual(['answered', 1]);
    expect(world.executions.length).toBeGreaterThan(2);
  }));

test('a run fails when the outage outlasts its patience, and can be resumed', () =>
  serving(patient({ timeouts: { outage: '5m' } }), async ({ agent, client, model }) => {
    let down = true;
    outage(model, 529, () => down);
    const report = await client.run(agent, 'Go.');
    expect(report).toMatchObject({
      reason: 'transient',
      message: expect.stringContaining('still failing after 5 min'),
    });
    down = false;
    await client.resume(report.id);
    expect((await client.wait(report.id)).status).toBe('answered');
  }));

test.each([
  [529, 3, 0],
  ['gateway', 1, 1],
  ['reset', 1, 1],
])(
  'with outage: false, kind %s fails a run after %i requests, and the fix names it',
  (kind, requests, reservations) =>
    serving(patient({ timeouts: { outage: false } }), async ({ agent, client, model }) => {
      const failed = outage(model, kind, () => true);
      const { reason, message, spend, workingMs } = await client.run(agent, 'Go.');
      expect([reason, message]).toEqual(['transient', expect.stringMatching(/try 3.*timeouts\.outage/)]);
      expect([failed.length, Math.ceil(spend.usd / ONE_RESERVATION)]).toEqual([requests, reservations]);
      expect(workingMs).toBeLessThan(4000);
    }),
);

test('502s do not empty a pool', () =>
  serving(patient(), async ({ agent, client, model, world, sleep }) => {
    const end = world.clock.now() + 60_000;
    outage(model, 'gateway', (now) => now < end);
    await client.setPool('team', { usd: 5 });
    const ids = [];
    for (let n = 0; n < 50; n++)
      ids.push(await sleep(100).then(() => client.submit(agent, 'Go.', { pool: 'team' })));
    expect(
      new Set((await Promise.all(ids.map((id) => client.wait(id)))).map(({ status }) => status)),
    ).toEqual(new Set(['answered']));
    expect((await client.showPool('team')).spentUsd - model.billedUsd).toBeLessThan(4 * ONE_RESERVATION);
  }));

test('a fallback model takes over before any wait', () =>
  serving(
    patient({
      fallbackModel: 'claude-opus-5-6',
      script: ({ request }) => (/opus/.test(request.model) ? 'Done.' : { error: { status: 529 } }),
    }),
    async ({ agent, client, model }) => {
      expect(await client.run(agent, 'Go.')).toMatchObject({
        status: 'answered',
        fallbackModel: 'claude-opus-5-6',
      });
      expect(model.requests).toHaveLength(4);
    },
  ));

test('a cancel reaches a run that waits out an outage', () =>
  serving(patient(), async ({ agent, client, model, sleep, world }) => {
    outage(model, 'reset', () => true);
    const id = await client.submit(agent, 'Go.');
    await sleep(30_000);
    const at = world.clock.now();
    await client.cancel(id);
    expect([(await client.wait(id)).status, world.clock.now() - at]).toEqual(['cancelled', 0]);
  }));

test("a subagent waits as its parent would, and that is not the parent's working time", () => {
  const script = ({ request, turn }) =>
    request.tools && turn === 1 ? call('helper', { task: 'Help.' }) : 'Done.';
  const options = patient({
    script,
    tools: {},
    subagents: [anAgent({ name: 'helper' })],
    limits: { time: '1m' },
  });
  return serving(options, async ({ agent, client, model, world }) => {
    const end = world.clock.now() + 600_000;
    outage(model, 500, (now) => model.requests.length === 1 && now < end);
    const { id, status } = await client.run(agent, 'Go.');
    expect([status, (await client.show(`${id}/helper-1.1`)).status]).toEqual(['answered', 'answered']);
  });
});

test('a prompt that cannot be counted during an outage does not stop the run on its budget', () =>
  serving(
    patient({ script: ['Read it.'], limits: { usd: 0.3 } }),
    async ({ agent, client, model, world }) => {
      const end = world.clock.now() + 60_000;
      outage(model, 500, (now) => now < end);
      expect((await client.run(agent, 'x'.repeat(200_000))).status).toBe('answered');
    },
  ));

test('an error that waiting cannot mend still fails at once', () =>
  serving(patient({ script: [{ error: { status: 401 } }] }), async ({ agent, client }) => {
    expect(await client.run(agent, 'Go.')).toMatchObject({
      reason: 'auth',
      message: expect.not.stringContaining('outage'),
    });
  }));

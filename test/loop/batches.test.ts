import { agentQueue } from '../../src/core/ids';
import { readTimeline } from '../../src/history/run/timeline';
import { anAgent, call, never, resultsIn, serving, tool } from '../support/in-process';
import { isSummary, LONG_RUN, longScript, look, sentOf } from '../support/long-run';
import { allowance, outage, OUTAGES } from '../support/provider';

const HOUR = 3_600_000;
const twoTurns = ({ turn }) => (turn === 1 ? call('refund') : 'Done.');

/** Starts items as a job does. No job of that id is open, as after its cancel. */
async function start({ world, agent }, count = 1, batch = true) {
  const ids = Array.from({ length: count }, (_, n) => `item-${n}`);
  const input = (task) => ({ agent: agent.name, task, loopfuseJob: { id: 'job', batch } });
  await Promise.all(ids.map((id) => world.store.start(id, agentQueue(agent.name), input(id), id)));
  return ids;
}

const finish = async (rig, ...given) =>
  Promise.all((await start(rig, ...given)).map((id) => rig.client.wait(id)));
const spent = (reports) => reports.reduce((sum, { spend }) => sum + spend.usd, 0);
const waiting = ({ client, until }, id) => until(async () => (await client.show(id)).status === 'waiting');

test('runs share a batch for each turn, at half the price, and the wait is not working time', async () => {
  const bill = (batch) => {
    const refund = tool(undefined, { effect: 'once' });
    const options = {
      instructions: 'Refund. '.repeat(1000),
      limits: { time: '1m' },
      mock: { batchMs: 120_000 },
    };
    return serving({ ...options, script: twoTurns, tools: { refund } }, async (rig) => {
      const reports = await finish(rig, 5, batch);
      expect(reports.map(({ text }) => text)).toEqual(Array(5).fill('Done.'));
      expect(refund.runs).toHaveLength(5);
      expect(spent(reports)).toBeCloseTo(rig.model.billedUsd, 7);
      expect(new Set(rig.model.requests.map(({ batch }) => batch)).size).toBe(batch ? 2 : 1);
      expect(rig.model.storedBatches).toEqual([]);
      return rig.model.billedUsd;
    });
  };
  expect((await bill(true)) / (await bill(false))).toBeCloseTo(0.5, 3);
});

test('every reader sees the turns, across a compaction, a rollover, a new worker and a resume', () =>
  serving(
    { ...LONG_RUN, script: longScript, tools: { look: look() }, mock: { batchMs: 9000 } },
    async (rig) => {
      const { client, model, world } = rig;
      const [id] = await start(rig);
      await rig.until(
        async () => model.requests.length === 3 && (await client.show(id)).status === 'waiting',
      );
      expect((await client.show(id)).message).toBe('waiting for batch msgbatch_3');
      rig.worker.crash();
      rig.addWorker();
      await client.wait(id);
      await client.resume(id, { limits: { turns: 50 } });
      const { turns, text, spend } = await client.wait(id);

      expect([text, spend.unconfirmedUsd, model.requests.every(({ batch }) => batch)]).toEqual([
        'Done.',
        0,
        true,
      ]);
      const asked = model.requests.filter((request) => !isSummary(request));
      expect([asked.length, model.requests.length > turns]).toEqual([turns, true]);
      for (const [at, { body }] of asked.entries())
        expect(sentOf(await client.export(id, { turn: at + 1 }))).toEqual(sentOf(body));
      const replies = (await readTimeline(world.store, id)).moments.flatMap(({ reply }) => reply ?? []);
      expect(replies.map(({ kept }) => kept)).toEqual(model.requests.map(() => true));
    },
  ));

test('a subagent uses batches too', () => {
  const helper = anAgent({ name: 'helper' });
  const script = [call('helper', { task: 'Help.' }), 'Helped.', 'Done.'];
  return serving({ script, subagents: [helper] }, async (rig) => {
    const reports = await finish(rig);
    expect(rig.model.requests.map(({ batch }) => batch)).toEqual(['msgbatch_1', 'msgbatch_2', 'msgbatch_3']);
    expect(spent(reports)).toBeCloseTo(rig.model.billedUsd, 7);
  });
});

test.each([
  ['expires', { expired: true }, 2, undefined],
  ['meets an overload', { error: { status: 529 } }, 2, undefined],
  ['meets a rate limit', { error: { status: 429 } }, 2, undefined],
  ['is invalid', { error: { status: 400 } }, 1, 'validation'],
  ['has no credit', { error: { status: 402 } }, 1, 'billing'],
])('a request that %s is free, and is retried by its class', (_, first, requests, reason) =>
  serving({ script: [first, 'Done.'] }, async (rig) => {
    const [report] = await finish(rig);
    expect([report.reason, rig.model.requests.length]).toEqual([reason, requests]);
    expect(report.spend.usd).toBeCloseTo(rig.model.billedUsd, 7);
  }),
);

test('the guard stops a loop, and the budget a spender', async () => {
  const tools = { look: tool() };
  await serving({ script: [call('look')], tools }, async (rig) =>
    expect((await finish(rig))[0].reason).toBe('loop'),
  );
  const script = ({ call: n }) => call('look', { n }, { outputTokens: 3000 });
  await serving({ script, tools: { look: look() }, limits: { usd: 0.1 } }, async (rig) => {
    expect((await finish(rig))[0].reason).toBe('budget');
    expect(rig.model.billedUsd).toBeGreaterThan(0.07);
    expect(rig.model.billedUsd).toBeLessThanOrEqual(0.1);
  });
});

test('a batch whose answer was lost is charged, is not created again unseen, and repeats no effect', () => {
  const refund = tool(undefined, { effect: 'once' });
  return serving({ script: twoTurns, tools: { refund } }, async (rig) => {
    const serve = rig.model.serve.bind(rig.model);
    let lost = 0;
    rig.model.serve = (incoming, wire) =>
      serve(incoming, lost++ ? wire : { ...wire, open: () => wire.reset(), end: () => undefined });
    const reports = await finish(rig, 3);
    expect([rig.model.requests.length, refund.runs.length]).toEqual([9, 3]);
    expect(reports.map(({ text, spend }) => [text, spend.unconfirmedUsd > 0])).toEqual(
      Array(3).fill(['Done.', true]),
    );
    expect(spent(reports)).toBeGreaterThan(rig.model.billedUsd);
    expect(resultsIn(rig.model.requests.at(-1))[0]).toMatch(/done/);
  });
});

test.each([
  ['reset', 1],
  ['gateway', 1],
  [500, 1],
  [529, 0],
  [429, 0],
])('an outage of the kind %s costs each run at most %i reservation', (kind, reservations) =>
  serving({ script: ['Done.'], timeouts: { outage: '1h' } }, async (rig) => {
    const end = rig.world.clock.now() + 300_000;
    outage(rig.model, kind, (now) => now < end);
    for (const { text, spend } of await finish(rig, 4))
      expect([text, Math.round(spend.unconfirmedUsd / 0.07)]).toEqual(['Done.', reservations]);
  }),
);

test('an outage while a batch is under way only delays its results', () =>
  serving({ script: ['Done.'], mock: { batchMs: 10_000 } }, async (rig) => {
    const from = rig.world.clock.now() + 5000;
    outage(rig.model, 'gateway', (now) => now > from && now < from + HOUR);
    const [{ text, spend }] = await finish(rig);
    expect([text, spend.unconfirmedUsd, rig.model.requests.length]).toEqual(['Done.', 0, 1]);
  }));

test('runs get through a rate limit of one request at a time, after a costly outage too', () =>
  serving({ script: ['Done.'], timeouts: { outage: '1h' } }, async (rig) => {
    const end = rig.world.clock.now() + 5000;
    allowance(rig.model, { perSecond: 0.5, burst: 1 });
    outage(rig.model, 'gateway', (now) => now < end);
    expect((await finish(rig, 3)).map(({ text }) => text)).toEqual(Array(3).fill('Done.'));
  }));

describe('a cancel', () => {
  const slow = { script: ['Done.'], mock: { batchMs: HOUR } };

  test('of a whole job cancels its batch, and frees the reservations', () =>
    serving(slow, async (rig) => {
      const ids = await start(rig, 3);
      await waiting(rig, ids[2]);
      await Promise.all(ids.map((id) => rig.world.store.cancel(id)));
      const reports = await Promise.all(ids.map((id) => rig.client.wait(id)));
      await rig.sleep(2 * HOUR);
      expect(rig.model.storedBatches).toEqual([]);
      expect([reports.map(({ status }) => status), spent(reports), rig.model.billedUsd]).toEqual([
        Array(3).fill('cancelled'),
        0,
        0,
      ]);
    }));

  test('of one item leaves the batch to the others, and keeps its reservation', () =>
    serving(slow, async (rig) => {
      await rig.world.store.start('job', 'unserved', { agent: 'none', task: 'Stay open.' }, '');
      const ids = await start(rig, 2);
      await waiting(rig, ids[0]);
      await rig.world.store.cancel(ids[0]);
      const reports = await Promise.all(ids.map((id) => rig.client.wait(id)));
      expect([reports.map(({ status }) => status), rig.model.requests.length]).toEqual([
        ['cancelled', 'answered'],
        2,
      ]);
      expect(reports[0].spend.unconfirmedUsd).toBeGreaterThan(rig.model.requests[0].usd);
    }));

  test('before the batch leaves sends nothing', () =>
    serving(slow, async (rig) => {
      const [id] = await start(rig);
      await rig.sleep(500);
      await rig.world.store.cancel(id);
      expect([(await rig.client.wait(id)).spend.usd, rig.model.requests]).toEqual([0, []]);
    }));
});

test('a run that is terminated while it waits counts the request, and so does its resume', () =>
  serving({ script: ['Done.'], mock: { batchMs: HOUR } }, async (rig) => {
    const [id] = await start(rig);
    await waiting(rig, id);
    await rig.world.terminate(id);
    await rig.client.resume(id);
    const { text, spend } = await rig.client.wait(id);
    expect([text, rig.model.requests.length]).toEqual(['Done.', 2]);
    expect(spend.usd).toBeGreaterThan(rig.model.billedUsd);
  }));

describe('a batch is deleted', () => {
  const slow = { script: ['Done.'], mock: { batchMs: 60_000 } };
  const paidOnce = (reports, { model }, count) => {
    expect(reports.map(({ text, spend }) => [text, spend.unconfirmedUsd])).toEqual(
      reports.map(() => ['Done.', 0]),
    );
    expect(model.requests).toHaveLength(count);
  };

  test('only when its slowest run has stored the reply, though the worker that read it has stopped', () =>
    serving(slow, async (rig) => {
      const { implementations } = rig.worker.activities;
      const { collectBatch } = implementations;
      let isRead = false;
      implementations.collectBatch = async (input, host) => {
        const found = await collectBatch(input, host);
        if (host.here.workflowId !== 'item-1' || 'waiting' in found) return found;
        isRead = true;
        return never();
      };
      const ids = await start(rig, 3);
      await Promise.all([rig.client.wait(ids[0]), rig.client.wait(ids[2]), rig.until(() => isRead)]);
      await rig.worker.close();
      expect(rig.model.storedBatches).toEqual(['msgbatch_1']);
      rig.addWorker();
      paidOnce(await Promise.all(ids.map((id) => rig.client.wait(id))), rig, 3);
      expect(rig.model.storedBatches).toEqual([]);
    }));

  test('when several workers share its runs', () =>
    serving({ ...slow, script: twoTurns, tools: { refund: tool() } }, async (rig) => {
      rig.addWorker();
      rig.addWorker();
      paidOnce(await finish(rig, 12), rig, 24);
      expect(rig.model.storedBatches).toEqual([]);
    }));

  test.each([
    ['cancelled', ({ world }, id) => world.store.cancel(id)],
    ['terminated', ({ world }, id) => world.terminate(id)],
  ])('by the others when one of its runs is %s', (_, end) =>
    serving(slow, async (rig) => {
      await rig.world.store.start('job', 'unserved', { agent: 'none', task: 'Stay open.' }, '');
      const ids = await start(rig, 2);
      await waiting(rig, ids[0]);
      await end(rig, ids[0]);
      paidOnce([await rig.client.wait(ids[1])], rig, 2);
      expect(rig.model.storedBatches).toEqual([]);
    }),
  );

  test('by its worker when none of its runs is left', () =>
    serving(slow, async (rig) => {
      const [id] = await start(rig);
      await waiting(rig, id);
      await rig.world.terminate(id);
      await rig.sleep(HOUR);
      await rig.worker.close();
      expect(rig.model.storedBatches).toEqual([]);
    }));

  test('later if the API fails to, which costs its runs nothing', () =>
    serving(slow, async (rig) => {
      const serve = rig.model.serve.bind(rig.model);
      rig.model.serve = async (incoming, wire) =>
        incoming.method === 'DELETE' ? OUTAGES[500](wire) : serve(incoming, wire);
      paidOnce(await finish(rig, 2), rig, 2);
      expect(rig.model.storedBatches).toHaveLength(1);
      rig.model.serve = serve;
      await rig.worker.close();
      expect(rig.model.storedBatches).toEqual([]);
    }));
});

test('a client with no batches is named as the cause', () =>
  serving({ script: ['Done.'], anthropic: { messages: {} } }, async (rig) => {
    const [{ reason, message, spend }] = await finish(rig);
    expect([reason, spend.usd]).toEqual(['validation', 0]);
    expect(message).toMatch(/no Message Batches/);
  }));

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { ensureServer, stopServer } from '../../src/server/embedded-server';
import { BOUNDARIES, byKind, Rig } from '../crash/rig';
import { call, resultsIn, scratch, sleep, until } from '../support/basics';

async function withRig(options, work) {
  const rig = await Rig.start({ address: process.env.TEST_ADDRESS, ...options });
  try {
    await work(rig, rig.spawn());
    expect(rig.model.requests.filter(({ rejected }) => rejected)).toEqual([]);
  } finally {
    await rig.close();
  }
}

const STOPS = {
  loop: { reason: 'loop', turns: 4, message: 'knock repeated 4 times after a warning' },
  turns: { reason: 'turns', turns: 5, message: 'The limit of 5 turns is used up.' },
};

test.concurrent(
  'after kill -9 at any stage of a turn, runs stop at the same turn with the same message',
  () => {
    // One kill serves all: each run is kept at its own boundary until every one of them is there.
    const wanted = new Map();
    const reached = new Set();
    const play = byKind({ retryAfter: (id) => (wanted.get(id) === 'backoff' ? 10 : 0) });
    let killed = false;
    const script = (cue) => {
      const stalls = !killed && wanted.get(cue.request.messages[0].content.split(' ')[1]) === 'mid-stream';
      return { ...play(cue), ...(stalls && { fault: 'stall' }) };
    };
    return withRig({ script }, async (rig, worker) => {
      rig.holds = (boundary, id) => !killed && wanted.get(id) === boundary && reached.add(id);
      // A wait cannot be held, so those runs start last.
      for (const boundaries of [BOUNDARIES.filter((name) => name !== 'backoff'), ['backoff']]) {
        for (const boundary of boundaries)
          for (const kind of Object.keys(STOPS)) {
            const id = `${kind}-${boundary}-${randomUUID()}`;
            wanted.set(id, boundary);
            await rig.submit(kind, undefined, id);
          }
        await until(() => reached.size === wanted.size);
      }
      killed = true;
      rig.replace(worker);

      for (const id of wanted.keys()) {
        const report = await rig.client.wait(id);
        expect(report).toMatchObject({ id, ...STOPS[id.split('-')[0]] });
        expect([id, rig.breaches(report)]).toEqual([id, []]);
      }
    });
  },
);

test.concurrent("five kills inside model calls leave a $0.50 budget whole, on each maker's format", () => {
  const formats = ['responses', 'gemini'];
  let kills = 0;
  const script = ({ call: n }) =>
    call(
      'look',
      { n },
      { thinking: 'Look.', text: 'Looking.', outputTokens: 4000, ...(kills < 5 && { fault: 'stall' }) },
    );
  return withRig(
    { script, formats, agent: { limits: { usd: 0.5, outputTokens: 4000 } } },
    async (rig, worker) => {
      const names = [rig.agent.name, ...formats.map((format) => `${rig.agent.name}-${format}`)];
      const ids = await Promise.all(names.map((id) => rig.client.submit(id, `any ${id}`, { id })));
      // One kill serves all three runs.
      for (; kills < 5; kills++) {
        await until(() => ids.every((id) => rig.requestsOf(id)[kills]?.usd));
        worker = rig.replace(worker);
      }
      for (const [at, id] of ids.entries()) {
        const report = await rig.client.wait(id);
        expect([rig.requestsOf(id)[0].format, report.reason, rig.breaches(report)]).toEqual([
          formats[at - 1],
          'budget',
          [],
        ]);
        expect(report.spend.unconfirmedUsd).toBeGreaterThan(0.3);
        expect(rig.billOf(id)).toBeGreaterThan(0.36);
        expect(rig.billOf(id)).toBeLessThanOrEqual(0.5);
      }
    },
  );
});

test.concurrent(
  'a payment whose worker dies is made once, and the model is told that it may have happened',
  () =>
    withRig({ script: [call('pay', { n: 1 }), call('pay', { n: 1 }), 'Done.'] }, async (rig) => {
      rig.once('after-effect', (worker) => rig.replace(worker));
      await rig.client.wait(await rig.submit('any'));
      expect([...rig.effects.values()]).toEqual([1]);
      expect(resultsIn(rig.model.requests[1])[0]).toMatch(/^error: worker_lost\n.*may have had its effect/s);
      expect(resultsIn(rig.model.requests[2])[0]).toContain('only once');
    }),
);

test.concurrent('a frozen worker that thaws after its call was given up repeats nothing', () =>
  withRig({}, async (rig) => {
    const id = await rig.submit('answer');
    const frozen = await new Promise((resolve) =>
      rig.once('before-effect', (worker) => worker.kill('SIGSTOP') && resolve(worker)),
    );
    rig.spawn();
    await until(() => rig.model.requests.length >= 3);
    frozen.kill('SIGCONT');
    const report = await rig.client.wait(id);
    await until(() => rig.effects.has(`${id} pay 0`));
    expect([report.status, rig.breaches(report)]).toEqual(['answered', []]);
  }),
);

test.concurrent('SIGTERM lets the call in flight finish, so a deploy loses and charges nothing', () =>
  withRig(
    { script: [call('look', { n: 1 }, { text: 'x'.repeat(240), chunkMs: 300 }), 'Done.'] },
    async (rig, first) => {
      rig.once('mid-stream', (worker) => rig.replace(worker, 'SIGTERM'));
      const [report, [code]] = await Promise.all([
        rig.submit('any').then((id) => rig.client.wait(id)),
        once(first, 'exit'),
      ]);
      expect(report).toMatchObject({
        status: 'answered',
        spend: { usd: rig.model.billedUsd, unconfirmedUsd: 0 },
      });
      expect([code, rig.model.requests.length]).toEqual([0, 2]);
    },
  ),
);

test.concurrent('a run and its waiter outlive kill -9 of the Temporal server', async () => {
  const home = scratch();
  const { address, pid } = await ensureServer(home);
  await withRig({ address }, async (rig) => {
    const struck = once(rig, 'after-effect');
    const ended = rig.client.wait(await rig.submit('answer'));
    await struck;
    process.kill(pid, 'SIGKILL');
    await sleep(1000);
    await ensureServer(home);
    const report = await ended;
    expect([report.status, rig.breaches(report)]).toEqual(['answered', []]);
  }).finally(() => stopServer(home));
});

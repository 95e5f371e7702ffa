import { ensureServer, stopServer } from '../../src/server/embedded-server';
import { Rig } from '../crash/rig';
import {
  asksForSummary,
  call,
  client,
  resultsIn,
  scratch,
  serving,
  sleep,
  tool,
  until,
} from '../support/harness';
import { allowance, outage } from '../support/provider';

const many = (count, start) => Promise.all(Array.from({ length: count }, (_, n) => start(`Task ${n}.`)));

test.concurrent('runs wait out an outage, say so, and lose one reservation at most', () =>
  serving({ script: ['Done.'], timeouts: { outage: '10m' } }, async ({ agent, model }) => {
    let down = true;
    const failed = outage(model, 'reset', () => down);
    const ids = await many(3, (task) => client.submit(agent, task));
    for (const id of ids) await until(async () => (await client.show(id)).waitingSince);
    down = false;
    const reports = await Promise.all(ids.map((id) => client.wait(id)));
    expect(reports.map(({ status }) => status)).toEqual(Array(3).fill('answered'));
    expect(new Set(failed.map(({ body }) => body.messages[0].content)).size).toBe(failed.length);
  }),
);

test.concurrent('runs that share a small allowance all answer on the default settings', () =>
  serving({ script: ['Done.'] }, async ({ agent, model }) => {
    const refused = allowance(model, { perSecond: 1 });
    const reports = await many(8, (task) => client.run(agent, task));
    expect(reports.map(({ status }) => status)).toEqual(Array(8).fill('answered'));
    expect(refused.length).toBeGreaterThan(0);
  }),
);

test.concurrent('a run is compacted to fit its budget', () => {
  let turns = 0;
  const script = ({ request }) =>
    asksForSummary(request) ? 'Read on.' : ++turns < 8 ? call('read', { turns }) : 'Done.';
  const tools = { read: tool(({ turns }) => `${turns} ${'x'.repeat(30_000)}`) };
  return serving({ script, tools, limits: { usd: 0.32 } }, async ({ agent, model }) => {
    expect(await client.run(agent, 'Go.')).toMatchObject({ status: 'answered', turns: 8 });
    expect(model.requests.length).toBeGreaterThan(8);
  });
});

test.concurrent('a write that a stalled worker comes to after the run has answered does not start', () => {
  let release, ended;
  const stalled = new Promise((resolve) => (release = resolve));
  const stall = ({ info }) => ({
    inbound: {
      execute: (input, next) =>
        info.activityType === 'loopfuse.runTool' ? (ended = stalled.then(() => next(input))) : next(input),
    },
  });
  const send = tool(undefined, { effect: 'write' });
  const options = {
    script: [call('send'), 'Done.'],
    tools: { send },
    worker: { temporal: { interceptors: { activity: [stall] } } },
  };
  return serving(options, async ({ agent, model }) => {
    await client.run(agent, 'Go.');
    release();
    await ended;
    expect([send.runs, resultsIn(model.requests[1])[0]]).toEqual([
      [],
      expect.stringContaining('may have had its effect'),
    ]);
  });
});

test.concurrent('a reply that comes while the Temporal server is down is not paid for again', async () => {
  const home = scratch();
  const { address, pid } = await ensureServer(home);
  const script = ({ call: n }) => (
    n === 1 && process.kill(pid, 'SIGKILL'),
    n === 1 ? call('send', { n }) : 'Done.'
  );
  const rig = await Rig.start({ address, script });
  try {
    rig.spawn();
    const id = await rig.submit('any');
    await until(() => rig.model.requests.length);
    await sleep(process.env.LOOPFUSE_SLOW ? 22_000 : 10_000);
    await ensureServer(home);
    const report = await until(() => rig.client.wait(id).catch(() => undefined));
    expect(report).toMatchObject({
      status: 'answered',
      spend: { usd: rig.model.billedUsd, unconfirmedUsd: 0 },
    });
    expect([rig.model.requests.length, [...rig.effects.values()]]).toEqual([2, [1]]);
  } finally {
    await rig.close();
    await stopServer(home);
  }
});

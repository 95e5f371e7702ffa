import { echo, obeying, saidIn } from '../support/chat';
import { chatting, texts } from '../support/chatting';
import { image, png, text } from '../support/files';
import { resultsIn, tool } from '../support/in-process';

const DAY = 86_400_000;
const vars = { user: 'ann' };
const often = { context: { rolloverEvents: 20 }, limits: { usd: 100 } };

const talking = (options, work) =>
  chatting({ script: echo, ...options }, (rig) =>
    work({
      ...rig,
      send: (content, more) => rig.client.send(rig.agent, 'c1', content, { vars, ...more }),
      page: async (query) => (await rig.get(`/c1?${new URLSearchParams(query)}`)).json(),
    }),
  );

const failsAt = (call) => (cue) => (cue.call === call ? { error: { status: 401 } } : obeying()(cue));

test('every reader gives the same once retention has deleted every closed execution', () => {
  const pay = tool(undefined, { effect: 'once' });
  return talking({ script: failsAt(4), tools: { pay }, ...often }, async (rig) => {
    const { send, client, world, stored, stepsOf, worker, addWorker, model, sleep } = rig;
    const first = await send('use pay', { messageId: 'm1' });
    await send([text('look'), image(png())]);
    expect((await send('fails')).status).toBe('failed');
    await client.resume('c1');
    for (let n = 0; n < 8; n++) await send(`m${n}`);
    const read = () =>
      Promise.all([
        stored(),
        client.show('c1'),
        client.export('c1'),
        client.export('c1', { turn: 2 }),
        stepsOf('c1'),
      ]);
    const before = await read();

    await sleep(400 * DAY);
    expect(world.deleteClosed()).toBeGreaterThan(1);
    worker.crash();
    addWorker();
    await client.run(rig.agent, 'This sets off the sweep of files.', { vars });
    expect(await read()).toEqual(before);
    expect(before[0]).toHaveLength(22);
    expect(await send('use pay', { messageId: 'm1' })).toEqual(first);
    await send('use pay');
    expect([pay.runs.length, resultsIn(model.requests.at(-1)).at(-1)]).toEqual([
      1,
      expect.stringMatching(/once|already/),
    ]);
    const fork = await client.fork('c1', { turn: 3 });
    expect(await client.wait(fork)).toMatchObject({ status: 'answered', text: 'Re: look' });
  });
});

test.each(['cancel', 'terminate'])('one that is opened again after a %s keeps what came before', (how) =>
  talking(often, async ({ send, client, world, stored, sleep }) => {
    for (const word of ['a', 'b', 'c']) await send(word);
    await (how === 'cancel' ? client.cancel('c1') : world.terminate('c1'));
    await sleep(1000);
    await send('d');
    world.deleteClosed();
    expect(texts(await stored()).join()).toBe('a,Re: a,b,Re: b,c,Re: c,d,Re: d');
  }),
);

test('an archive that cannot be written ends nothing, and is made later', () =>
  talking(often, async ({ send, world, stored, stepsOf }) => {
    const broken = jest.spyOn(world.store, 'putChunk').mockRejectedValue(new Error('Full.'));
    for (const word of ['a', 'b', 'c']) expect((await send(word)).status).toBe('answered');
    expect((await stepsOf('c1')).map(({ fact }) => fact.code)).toContain('not-archived');
    broken.mockRestore();
    await send('d');
    await send('e');
    world.deleteClosed();
    expect(await stored()).toHaveLength(10);
  }));

test('a failure between two replies is tried again, and the message is answered', () =>
  talking(often, async ({ send, world, worker }) => {
    await send('a');
    const { implementations } = worker.activities;
    const { copyContext } = implementations;
    let failures = 0;
    implementations.copyContext = (...given) =>
      failures++ < 25 ? Promise.reject(new Error('Unreadable.')) : copyContext(...given);
    for (const word of ['b', 'c']) expect((await send(word)).text).toBe(`Re: ${word}`);
    expect([failures > 25, world.latest('c1').isOpen]).toEqual([true, true]);
  }));

describe('a conversation that has stopped', () => {
  const poor = { script: (cue) => ({ text: echo(cue), outputTokens: 1000 }), limits: { usd: 0.05 } };
  async function spend(send) {
    for (let n = 0; ; n++) {
      const report = await send(`m${n}`);
      if (report.status !== 'answered') return report;
    }
  }

  test('stays open with its spend, says why to each message, and is resumed with a higher limit', () =>
    talking(poor, async ({ send, client, world, sleep }) => {
      const stop = await spend(send);
      await sleep(400 * DAY);
      expect(world.deleteClosed()).toBe(0);
      expect(await client.wait('c1')).toEqual(stop);
      expect(await send('Hello?')).toMatchObject({
        reason: 'budget',
        spend: stop.spend,
        neededUsd: expect.any(Number),
        diagnosis: { fix: expect.any(String) },
      });
      const ids = async (filters) => (await client.list(filters)).map(({ id }) => id);
      expect([await ids({ status: 'stopped' }), await ids({ reason: 'budget' })]).toEqual([['c1'], ['c1']]);
      expect([await ids({ status: 'failed' }), await ids({ status: 'running' })]).toEqual([[], []]);

      await expect(client.resume('c1')).rejects.toThrow('Raise limits.usd');
      await client.setPool('shared', { usd: 5 });
      await client.resume('c1', { limits: { usd: 1 }, pool: 'shared' });
      expect(await client.wait('c1')).toMatchObject({
        text: 'Re: Hello?',
        pool: 'shared',
        spend: { limitUsd: 1 },
      });
      expect(world.latest('c1').isOpen).toBe(true);
    }));

  test('is resumed by a bare signal, and ignores one that it cannot use', () =>
    talking({ script: failsAt(1) }, async ({ send, client, world, model, sleep }) => {
      const failure = await send('a');
      await world.store.signal('c1', 'resume', { limit: 5 });
      expect(await client.wait('c1')).toEqual(failure);
      await Promise.all([1, 2].map(() => world.store.signal('c1', 'resume', undefined)));
      expect((await client.wait('c1')).text).toBe('Re: a');
      await world.store.signal('c1', 'resume', undefined);
      await sleep(1000);
      expect([(await client.show('c1')).status, model.requests.length]).toEqual(['answered', 2]);
    }));

  test('moves to another queue though its own has no worker', () =>
    talking({ script: failsAt(1) }, async ({ send, client, world, worker, model }) => {
      await send('a');
      worker.crash();
      world.addWorker(worker.activities, ['other']);
      await client.resume('c1', { taskQueue: 'other' });
      expect((await client.wait('c1')).text).toBe('Re: a');
      expect(saidIn(model.requests.at(-1).body)).toEqual(['a']);
    }));
});

test.each([
  ['answered', 0],
  ['failed', 2],
])(
  'timeouts.conversation closes one that is idle and %s, and retention then takes all of it',
  (status, call) =>
    talking({ script: failsAt(call), timeouts: { conversation: '30d' }, ...often }, async (rig) => {
      const { send, client, world, sleep, agent, until } = rig;
      await send('a');
      await sleep(29 * DAY);
      const last = await send('b');
      await sleep(29 * DAY);
      expect([last.status, world.latest('c1').isOpen, world.chunks.size > 0]).toEqual([status, true, true]);
      await sleep(2 * DAY);
      expect([await client.show('c1'), world.latest('c1').isOpen]).toEqual([last, false]);
      world.deleteClosed();
      await client.run(agent, 'This sets off the sweep of files.', { vars });
      await until(() => world.chunks.size === 0);
    }),
);

describe('pages', () => {
  test.each([20, 4000])(
    'join up to the whole conversation, with a rollover every %i events',
    (rolloverEvents) => {
      const options = { script: failsAt(5), tools: { look: tool() }, ...often, context: { rolloverEvents } };
      return talking(options, async ({ send, client, world, stored, page }) => {
        for (const word of ['a', 'use look', 'b', 'fails']) await send(word, { messageId: word });
        await Promise.all(['c', 'd', 'e'].map((word) => send(word)));
        await client.steer('c1', 'steered');
        await client.wait('c1');
        await send('a', { messageId: 'a' });
        for (const word of ['f', 'g', 'h']) await send(word, { messageId: word });
        await send('F', { messageId: 'f', replace: true });
        await send('i');
        world.deleteClosed();
        const all = await stored();
        expect(all).toHaveLength(19);
        for (const limit of [1, 4]) {
          expect(await page({ limit })).toEqual(all.slice(-limit));
          for (const [at, { id: before }] of all.entries())
            expect(await page({ limit, before })).toEqual(all.slice(Math.max(0, at - limit), at));
        }
        expect(await page({ limit: 100 })).toEqual(all);
        expect(await page({ before: 'b' })).toEqual(all.slice(0, 4));
      });
    },
  );

  test('the newest costs no more in a long conversation', () =>
    talking({ limits: { usd: 1000 } }, async ({ send, world, page }) => {
      const { entries } = world.store;
      let read = 0;
      async function* counted(each) {
        for await (const entry of each) yield (read++, entry);
      }
      world.store.entries = (execution) => ({
        forwards: (options) => counted(entries(execution).forwards(options)),
        backwards: () => counted(entries(execution).backwards()),
      });
      async function readAfter(more) {
        for (let n = 0; n < more; n++) await send(`m${n}`);
        read = 0;
        expect(await page({ limit: 6 })).toHaveLength(6);
        return read;
      }
      const short = await readAfter(5);
      expect(await readAfter(45)).toBeLessThanOrEqual(2 * short);
    }));

  test('a bad limit, or a message that is not there, is refused', () =>
    talking({}, async ({ send, get }) => {
      await send('a');
      const queries = ['limit=0', 'limit=ten', 'limit=1.5', 'limit=2&before=none'];
      const responses = await Promise.all(queries.map((query) => get(`/c1?${query}`)));
      expect(responses.map(({ status }) => status)).toEqual([400, 400, 400, 404]);
    }));
});

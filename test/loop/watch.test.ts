import { UsageError } from '../../src/core/errors';
import { call, serving, tool } from '../support/in-process';

async function all(events) {
  const list = [];
  for await (const event of events) list.push(event);
  return list;
}

/** Takes one event from each connection. */
async function hopping(client, id, options) {
  const list = [];
  for (let had = -1; had < list.length;) {
    had = list.length;
    for await (const event of client.watch(id, { ...options, cursor: list.at(-1)?.cursor })) {
      list.push(event);
      break;
    }
  }
  return list;
}

const kinds = (events) => [...new Set(events.flatMap(Object.keys))].sort();
const pick = (events, kind) => events.flatMap((event) => event[kind] ?? []);

const busy = {
  script: ({ turn }) =>
    turn < 6
      ? {
          text: `Turn ${turn}.`,
          calls: [
            { name: 'work', input: { n: turn } },
            { name: `nothing_${turn}` },
            { name: 'work', input: { n: -turn } },
          ],
        }
      : 'Done.',
  tools: { work: tool(({ n }) => `did ${n}`) },
  context: { rolloverEvents: 50 },
  limits: { turns: 3 },
};

test.each([{}, { tools: true }])('a reconnect at any event misses and repeats nothing, with %j', (options) =>
  serving(busy, async ({ agent, client, world }) => {
    const { id } = await client.run(agent, 'Go.');
    await client.resume(id, { limits: { turns: 10 } });
    await client.wait(id);
    expect(world.executions.length).toBeGreaterThan(2);
    const events = await all(client.watch(id, options));
    expect(await hopping(client, id, options)).toEqual(events);
    expect(pick(events, 'step')).toEqual(await all(client.steps(id)));
    expect(kinds(events)).toEqual(
      options.tools ? ['call', 'cursor', 'result', 'step', 'text'] : ['cursor', 'step', 'text'],
    );
    if (!options.tools) return;
    const ids = (kind) => pick(events, kind).map(({ id }) => id);
    expect(ids('call')).toHaveLength(15);
    expect(ids('result').sort()).toEqual(ids('call').sort());
    expect(pick(events, 'result').slice(0, 3)).toMatchObject([
      { status: 'ok', text: 'did 1' },
      { status: 'ok', text: 'did -1' },
      { status: 'error' },
    ]);
  }),
);

test('a reconnect in the middle of a long reply goes on from the same character', () => {
  const text = Array.from({ length: 3000 }, (_, n) => n).join(' ');
  return serving({ script: [{ text, chunkMs: 5, outputTokens: 100 }] }, async ({ agent, client }) => {
    const texts = pick(await hopping(client, await client.submit(agent, 'Go.')), 'text');
    expect(texts.length).toBeGreaterThan(10);
    expect(texts.map(({ added }) => added).join('')).toBe(text);
    expect(texts.slice(0, -1).filter(({ added, done }) => done || !added)).toEqual([]);
    expect(texts.at(-1)).toMatchObject({ text, done: true });
  });
});

test('a follower who comes too late for the start of a long reply gets it with the end', () => {
  const text = 'word '.repeat(4000);
  return serving({ script: [{ text, chunkMs: 5, outputTokens: 100 }] }, async ({ agent, client, sleep }) => {
    const id = await client.submit(agent, 'Go.');
    await sleep(3000);
    const texts = pick(await all(client.watch(id)), 'text');
    expect(texts[0]).toMatchObject({ text: expect.stringMatching(/^…/), added: '' });
    expect(texts.at(-1).added).toBe(text);
  });
});

test('a call that is tried again has one result, its last', () => {
  let tries = 0;
  const run = () =>
    tries++ === 0 ? Promise.reject(Object.assign(new Error('busy'), { status: 503 })) : 'fine';
  return serving(
    { script: [call('work'), 'Done.'], tools: { work: tool(run) } },
    async ({ agent, client }) => {
      const events = await all(client.watch(await client.submit(agent, 'Go.'), { tools: true }));
      expect([tries, pick(events, 'result')]).toMatchObject([2, [{ status: 'ok', text: 'fine' }]]);
    },
  );
});

test('the step that closes a terminated run comes once', () =>
  serving({ script: [{ delayMs: 50_000 }] }, async ({ agent, client, world, sleep }) => {
    const id = await client.submit(agent, 'Go.');
    await sleep(1000);
    await world.terminate(id);
    expect(pick(await hopping(client, id), 'step')).toMatchObject([
      { decision: 'stop', message: expect.stringContaining('terminated') },
    ]);
  }));

test('a cursor that is made up, cut, or of another run is refused', () =>
  serving({ script: ['Done.'] }, async ({ agent, client }) => {
    const [one, other] = [await client.run(agent, 'One.'), await client.run(agent, 'Other.')];
    const [{ cursor }] = await all(client.watch(one.id));
    for (const bad of ['', 'abc', 'a.b', 7, null, cursor.slice(4)])
      await expect(all(client.watch(one.id, { cursor: bad }))).rejects.toThrow(UsageError);
    await expect(all(client.watch(other.id, { cursor }))).rejects.toThrow('not a cursor of this run');
  }));

test('a reconnect reads no more of a long history than of a short one', async () => {
  const entriesRead = (turns) =>
    serving(
      {
        ...busy,
        script: ({ turn }) => (turn < turns ? call('work', { n: turn }) : 'Done.'),
        limits: { turns },
      },
      async ({ agent, client, world }) => {
        const { id } = await client.run(agent, 'Go.');
        const { cursor } = (await all(client.watch(id))).at(-2);
        const entries = jest.spyOn(world.store, 'entries');
        await all(client.watch(id, { cursor }));
        return entries.mock.calls.length;
      },
    );
  expect(await entriesRead(80)).toBeLessThanOrEqual((await entriesRead(8)) + 1);
});

import { textOf } from '../../src/core/transcript/messages';
import { chatHandler } from '../../src/http';
import { echo, hasResult, saidIn } from '../support/chat';
import { call, serving, tool } from '../support/in-process';

const STORY = Array.from({ length: 200 }, (_, at) => `word${at}`).join(' ');
const slowly = { text: STORY, chunkMs: 200 };
const last = (cue) => saidIn(cue.request).at(-1);
/** Plays `reply` for a message that begins with "go", and echoes any other. */
const on = (reply) => (cue) => (last(cue).startsWith('go') && !hasResult(cue.request) ? reply : echo(cue));
const asSent = ({ requests }) => JSON.stringify(requests.at(-1).body.messages);

async function stopAfter(ms, { client, agent, sleep }, options = {}) {
  const reply = client.send(agent, 'c', 'go', options);
  await sleep(ms);
  expect(await client.stop('c', { by: 'ann' })).toBe(true);
  return reply;
}

test('what was said stays, and the next message does not wait for the stream, whose bill comes later', () =>
  serving({ script: on(slowly) }, async (rig) => {
    const { client, agent, model, sleep, world } = rig;
    const began = world.clock.now();
    const report = await stopAfter(700, rig);
    expect(report).toMatchObject({ status: 'stopped', reason: 'interrupted', fact: { by: 'ann' } });
    expect(report.text).toMatch(/^word0 /);
    expect(STORY.startsWith(report.text) && report.text.length < STORY.length / 2).toBe(true);
    expect(report.spend.usd).toBeGreaterThan(model.billedUsd);

    expect((await client.send(agent, 'c', 'next')).text).toBe('Re: next');
    expect(world.clock.now() - began).toBeLessThan(1500);
    const [, said, note] = model.requests.at(-1).body.messages;
    expect([said.role, textOf(said.content)]).toEqual(['assistant', report.text]);
    expect(textOf(note.content)).toContain('stopped your reply');

    await sleep(100_000);
    expect((await client.show('c')).spend).toMatchObject({ usd: model.billedUsd, unconfirmedUsd: 0 });
    expect(model.requests[0].abortedAt).toBeUndefined();
  }));

test('twelve stops are charged their bill, by the run and by its pool, though their reservations would not fit', () =>
  serving({ script: on(slowly), limits: { usd: 0.4 } }, async ({ client, agent, model, sleep, until }) => {
    await client.setPool('p', { usd: 5 });
    for (let count = 1; count <= 12; count++) {
      const reply = client.send(agent, 'c', 'go', { pool: 'p' });
      await until(() => model.requests.length === count);
      await sleep(500);
      await client.stop('c');
      expect((await reply).reason).toBe('interrupted');
      expect((await client.show('c')).spend.usd).toBeGreaterThanOrEqual(model.billedUsd);
    }
    await sleep(100_000);
    expect((await client.show('c')).spend.usd).toBe(model.billedUsd);
    expect(await client.showPool('p')).toMatchObject({ spentUsd: model.billedUsd, lentUsd: 0 });
  }));

test('a stream that goes on and on is closed, and stays charged in full', () =>
  serving({ script: on({ text: STORY, chunkMs: 20_000 }) }, async (rig) => {
    const { spend } = await stopAfter(30_000, rig);
    await rig.sleep(200_000);
    expect(rig.model.requests[0].abortedAt).toBeDefined();
    expect((await rig.client.show('c')).spend).toEqual(spend);
  }));

test('a cancel closes a stream that a stop left running', () =>
  serving({ script: on(slowly) }, async (rig) => {
    await stopAfter(500, rig);
    await rig.client.cancel('c');
    await rig.sleep(1000);
    expect(rig.model.requests[0].abortedAt).toBeDefined();
    expect((await rig.client.show('c')).status).toBe('cancelled');
  }));

test('a call with an effect finishes, and the next one never starts', async () => {
  const paid = [];
  let stop;
  const tools = { pay: tool(async ({ n }) => (paid.push(n), await stop(), 'paid'), { effect: 'once' }) };
  const calls = [1, 2].map((n) => ({ name: 'pay', input: { n } }));
  await serving({ script: on({ calls }), tools }, async ({ client, agent, model, world }) => {
    stop = () => world.store.signal('c', 'stop', {});
    expect((await client.send(agent, 'c', 'go')).reason).toBe('interrupted');
    await client.send(agent, 'c', 'next');
    expect(paid).toHaveLength(1);
    expect(asSent(model)).toMatch(/paid.*Not run/);
  });
});

test('a call that only reads is given up', async () => {
  let stop;
  const tools = { look: tool(() => new Promise(() => stop())) };
  await serving({ script: on(call('look')), tools }, async ({ client, agent, world }) => {
    stop = () => world.store.signal('c', 'stop', {});
    expect((await client.send(agent, 'c', 'go')).reason).toBe('interrupted');
  });
});

test('a call that waits for approval is withdrawn', async () => {
  const run = jest.fn();
  const tools = { pay: tool(run, { approval: true }) };
  await serving({ script: on(call('pay')), tools }, async ({ client, agent }) => {
    expect((await client.send(agent, 'c', 'go')).status).toBe('waiting');
    await client.stop('c');
    expect((await client.show('c')).reason).toBe('interrupted');
    await expect(client.approve('c')).rejects.toThrow();
    expect((await client.send(agent, 'c', 'next')).status).toBe('answered');
    expect(run).not.toHaveBeenCalled();
  });
});

test.each([
  ['a wait to retry', 1000, { status: 429, headers: { 'retry-after': '50' } }],
  ['an outage', 100_000, { status: 529 }],
])('%s is cut short', (_, ms, error) =>
  serving({ script: on({ error }) }, async (rig) => {
    const began = rig.world.clock.now();
    expect(await stopAfter(ms, rig)).toMatchObject({ reason: 'interrupted', spend: { usd: 0 } });
    expect(rig.world.clock.now() - began).toBeLessThan(ms + 500);
    expect((await rig.client.send(rig.agent, 'c', 'next')).text).toBe('Re: next');
  }),
);

test('a subagent is stopped too, and charged its bill', () => {
  const script = (cue) =>
    last(cue) === 'dig' ? { ...slowly, calls: [{ name: 'look' }] } : on(call('digger', { task: 'dig' }))(cue);
  const look = tool();
  const digger = { name: 'digger', description: 'Digs.', model: 'claude-haiku-4-5', tools: { look } };
  return serving({ script, subagents: [digger] }, async (rig) => {
    const report = await stopAfter(500, rig);
    expect(report).toMatchObject({ reason: 'interrupted', spend: { unconfirmedUsd: 0 } });
    expect([rig.model.requests.length, look.runs.length]).toEqual([2, 0]);
  });
});

test('a message that waits keeps its reply, however often the one before is stopped', () =>
  serving({ script: on(slowly) }, async ({ client, agent, sleep, world }) => {
    const first = client.send(agent, 'c', 'go');
    await sleep(300);
    const second = client.send(agent, 'c', 'next');
    await sleep(300);
    await Promise.all([1, 2].map(() => world.store.signal('c', 'stop', {})));
    expect([(await first).reason, (await second).text]).toEqual(['interrupted', 'Re: next']);
  }));

test('a stop does nothing to an idle conversation, and is refused for a single task', () =>
  serving({ script: on(slowly) }, async ({ client, agent, world }) => {
    await client.send(agent, 'c', 'hello');
    expect(await client.stop('c')).toBe(false);
    await world.store.signal('c', 'stop', {});
    expect((await client.send(agent, 'c', 'next')).status).toBe('answered');
    await expect(client.stop(await client.submit(agent, 'go'))).rejects.toThrow('client.cancel');
  }));

test('what was said outlives the worker, and so does a second message that is stopped meanwhile', () =>
  serving({ script: on(slowly) }, async ({ client, agent, model, sleep, worker, addWorker }) => {
    const first = client.send(agent, 'c', 'go');
    await sleep(700);
    worker.crash();
    await client.stop('c');
    const second = client.send(agent, 'c', 'go again');
    await sleep(100);
    await client.stop('c');
    addWorker();
    expect(await first).toMatchObject({ reason: 'interrupted', text: expect.stringMatching(/^word0 /) });
    expect((await second).reason).toBe('interrupted');
    const { spend } = await client.send(agent, 'c', 'next');
    expect(model.requests).toHaveLength(2);
    expect(asSent(model)).toMatch(/word0 .*go again.*next/);
    expect(spend.usd).toBeGreaterThanOrEqual(model.billedUsd);
  }));

test('the route ends the stream, and the page has the same text after a reload', () =>
  serving({ script: on(slowly) }, async ({ client, agent, sleep }) => {
    const handler = chatHandler({ client, agent, authorize: (_, id) => id === 'c' && { id, by: 'ann' } });
    const ask = (path, init?) => handler(new Request(`http://127.0.0.1/api${path}`, init));
    const messages = [{ id: 'm', role: 'user', parts: [{ type: 'text', text: 'go' }] }];
    const post = { method: 'POST', headers: { 'content-type': 'application/json' } };
    const stream = (await ask('', { ...post, body: JSON.stringify({ id: 'c', messages }) })).text();
    await sleep(700);
    expect((await ask('/other/stop', post)).status).toBe(403);
    expect(
      (await ask('/c/stop', { method: 'POST', headers: { 'sec-fetch-site': 'cross-site' } })).status,
    ).toBe(415);
    expect((await ask('/c/stop', { method: 'POST' })).status).toBe(204);

    const chunks = [...(await stream).matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));
    const shown = chunks.map(({ delta = '' }) => delta).join('');
    expect(shown).toMatch(/^word0 /);
    expect(chunks.find(({ type }) => type === 'data-stop').data.reason).toBe('interrupted');
    const [, { parts }] = await (await ask('/c')).json();
    expect(parts.map(({ text = '' }) => text).join('')).toBe(shown);
    expect((await client.show('c')).message).toContain('ann');
  }));

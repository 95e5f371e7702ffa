// One run of every kind that spends. The first word of a task says what the model does, and labels the run.
import { anAgent, tool } from './agents';
import { call, never } from './basics';
import { saidIn } from './chat';

export const HELPER = anAgent({
  name: 'helper',
  description: 'Helps.',
  instructions: 'Help.',
  model: 'claude-haiku-5-5',
  prices: undefined,
});

const kindOf = (request) => /\w+/.exec(saidIn(request)[0])[0];
const REASONS = { stopped: 'turns', cancelled: 'cancelled', terminated: 'terminated' };

function script({ request, turn }) {
  const work = (turns, then = 'Done.') => (turn <= turns ? call('work', { turn }) : then);
  if (request.system === HELPER.instructions) return 'Found.';
  if (saidIn(request).at(-1) === 'chat, at length') return { text: 'word '.repeat(200), chunkMs: 200 };
  return (
    {
      parent:
        turn === 1
          ? { calls: [1, 2].map((n) => ({ name: 'helper', input: { task: `parent ${n}` } })) }
          : 'Done.',
      fallback:
        request.model === 'claude-opus-5-6' ? 'Done.' : work(1, { text: 'No.', stopReason: 'refusal' }),
      long: work(7),
      stopped: work(9),
      resumed: work(3),
      cancelled: work(2, call('hang')),
      terminated: work(2, call('hang')),
    }[kindOf(request)] ?? work(0)
  );
}

export const mixed = () => ({
  script,
  prices: undefined,
  limits: { usd: 5 },
  fallbackModel: 'claude-opus-5-6',
  subagents: [HELPER],
  context: { rolloverEvents: 60 },
  tools: {
    work: tool(({ turn }) => `step ${turn}`),
    hang: tool((_, { signal }) => Promise.race([never(), new Promise((end) => (signal.onabort = end))])),
  },
});

/** Gives the labels that all its runs have. */
export async function playMix({ client, agent, model, until, terminate, world }, nextDay = () => {}) {
  const mix = agent.name;
  const id = (kind) => `${mix}-${kind}`;
  const as = (kind, more) => ({ id: id(kind), labels: { kind, mix }, ...more });
  const say = (text) => client.send(agent, id('chat'), text, { labels: { kind: 'chat', mix } });
  await say('chat');
  for (const kind of ['parent', 'fallback', 'long']) await client.run(agent, kind, as(kind));
  for (const kind of ['stopped', 'resumed'])
    await client.run(agent, kind, as(kind, { limits: { turns: 2 } }));
  await nextDay();
  await client.resume(id('resumed'), { limits: { turns: 9 } });
  await client.wait(id('resumed'));
  await client.wait(await client.fork(id('resumed'), { turn: 3, id: id('fork'), limits: { turns: 9 } }));
  await client.map(agent, ['item 1', 'item 2'], as('item', { limits: { usd: 5 } }));

  const [reply, before] = [say('chat, at length'), model.requests.length];
  await until(() => model.requests.length > before);
  await client.stop(id('chat'));
  expect((await reply).reason).toBe('interrupted');
  await until(async () => (await client.show(id('chat'))).spend.unconfirmedUsd === 0);
  await nextDay();
  await say('chat, again');

  for (const [at, kind] of ['cancelled', 'terminated'].entries()) {
    await client.submit(agent, kind, as(kind));
    await until(() => agent.tools.hang.runs.length > at);
    await (at === 0 ? client.cancel(id(kind)) : world ? world.terminate(id(kind)) : terminate(id(kind)));
    await client.wait(id(kind));
  }
  return { mix };
}

/** `spend` agrees with the scripted model's own log of what it billed, by each key. */
export async function expectBill({ client, agent, model }) {
  const keys = {
    agent: ({ body }) => (body.system === HELPER.instructions ? 'helper' : agent.name),
    model: ({ body }) => body.model,
    day: ({ at }) => new Date(at).toISOString().slice(0, 10),
    reason: ({ body }) => REASONS[kindOf(body)] ?? 'answered',
    'label:kind': ({ body }) => kindOf(body),
  };
  for (const [by, keyOf] of Object.entries(keys)) {
    const bill = {};
    for (const request of model.requests) bill[keyOf(request)] = (bill[keyOf(request)] ?? 0) + request.usd;
    const rows = await client.spend({ by, labels: { mix: agent.name } });
    expect(
      Object.fromEntries(rows.map(({ key, usd, unconfirmedUsd }) => [key, [usd, unconfirmedUsd]])),
    ).toEqual(
      Object.fromEntries(Object.entries(bill).map(([key, usd]) => [key, [expect.closeTo(usd, 7), 0]])),
    );
  }
}

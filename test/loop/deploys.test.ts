import { z } from 'zod';
import { anAgent, call, resultsIn, serving, TEST_PRICES, tool } from '../support/in-process';
import { listen, local } from '../support/mcp-server';

/** Makes the call that a message spells out as JSON, and thinks, so that the API checks each signature. */
function obey({ request }) {
  const { content } = request.messages.at(-1);
  const said = typeof content === 'string' ? content : (content.at(-1).text ?? '');
  return { thinking: 'Hm.', ...(said.startsWith('["') ? call(...JSON.parse(said)) : { text: 'Done.' }) };
}

const chatting = (options, work) =>
  serving({ script: obey, ...options }, (tools) => {
    const { agent, client, model, addWorker } = tools;
    let { worker } = tools;
    const say = (text) => client.send(agent, 'chat', text);
    return work({
      ...tools,
      say,
      last: () => model.requests.at(-1),
      async ask(name, input) {
        await say(JSON.stringify([name, input]));
        return resultsIn(model.requests.at(-1)).at(-1);
      },
      deploy(changes) {
        worker.crash();
        worker = addWorker({ ...agent, ...changes });
      },
      changes: async (id = 'chat') =>
        (await tools.stepsOf(id))
          .filter(({ fact }) => /^(agent|tools)-/.test(fact.code))
          .map(({ message }) => message),
    });
  });

const hasThinking = ({ body }) => JSON.stringify(body.messages).includes('"thinking"');
const once = (shape, options = {}) =>
  tool(() => 'paid', { effect: 'once', input: z.object(shape), ...options });
const [order, amount] = [z.string(), z.number()];

test('the next message has the new instructions, tools, model and prices, and the old limits and spend', () =>
  chatting(
    { tools: { look: tool() }, limits: { usd: 3 } },
    async ({ say, ask, deploy, last, changes, client, model }) => {
      await ask('look', {});
      const before = await client.show('chat');
      const [find, prices] = [tool(), { ...TEST_PRICES, output: 0, input: 0, cacheRead: 0, cacheWrite: 0 }];
      deploy({
        instructions: 'Be brief.',
        tools: { find },
        model: 'claude-opus-5-6',
        prices,
        limits: { usd: 9 },
      });
      await say('Hello.');
      expect(last().body).toMatchObject({
        model: 'claude-opus-5-6',
        system: 'Be brief.',
        tools: [{ name: 'find' }],
      });
      expect([hasThinking(model.requests.at(-2)), hasThinking(last())]).toEqual([true, false]);
      expect(last().body.messages).toHaveLength(5);

      // A worker that has cached nothing rebuilds the same prefix.
      deploy({ instructions: 'Be brief.', tools: { find }, model: 'claude-opus-5-6', prices });
      await ask('find', {});
      expect([find.runs.length, hasThinking(last())]).toEqual([1, true]);
      expect((await client.show('chat')).spend).toMatchObject({ limitUsd: 3, usd: before.spend.usd });
      expect(await client.export('chat')).toMatchObject({ model: 'claude-opus-5-6', system: 'Be brief.' });
      expect(await changes()).toEqual([
        'the agent changed: the model is now claude-opus-5-6; added find; removed look',
      ]);
    },
  ));

test('a deploy that leaves the prompt alone keeps the prefix', () =>
  chatting({ instructions: 'Do the task. '.repeat(900) }, async ({ say, deploy, last, changes }) => {
    await say('One.');
    const first = last().usd;
    for (const settings of [{}, { timeouts: { call: '3m' } }]) {
      deploy(settings);
      await say('Again.');
      expect(hasThinking(last())).toBe(true);
      expect(last().usd).toBeLessThan(first / 4);
    }
    expect(await changes()).toEqual(['the agent changed']);
  }));

test('a run that failed on a retired model is resumed on the new one', () => {
  const script = ({ request, turn }) =>
    turn === 1 ? call('look') : request.model === 'claude-sonnet-5-6' ? { error: { status: 404 } } : 'Done.';
  return chatting({ script, tools: { look: tool() } }, async ({ agent, client, deploy }) => {
    const { id, status } = await client.run(agent, 'Do it.');
    expect(status).toBe('failed');
    deploy({ model: 'claude-opus-5-6' });
    await client.resume(id);
    expect(await client.wait(id)).toMatchObject({ status: 'answered', toolCalls: 1 });
  });
});

test('a conversation that is terminated after a deploy goes on from where it was, after a rollback too', () =>
  chatting({}, async ({ say, deploy, last, world }) => {
    await say('One.');
    deploy({ instructions: 'Be brief.' });
    await say('Two.');
    await world.terminate('chat');
    deploy({});
    await say('Three.');
    expect(last().body.system).toBe('Do the task.');
    expect(JSON.stringify(last().body.messages).match(/One|Two|Three/g)).toEqual(['One', 'Two', 'Three']);
  }));

test('a message from before a deploy that is edited after it meets the new agent', () =>
  chatting({}, async ({ agent, client, say, deploy, last }) => {
    await say('One.');
    await client.send(agent, 'chat', 'Two.', { messageId: 'two' });
    deploy({ instructions: 'Be brief.' });
    await client.send(agent, 'chat', 'Too.', { messageId: 'two', replace: true });
    expect([last().body.system, last().body.messages.length]).toEqual(['Be brief.', 3]);
  }));

test.each([
  ['is renamed', 'repay', { order, amount }, {}, { order: 'A', amount: 5 }],
  ['gains a key', 'refund', { order, amount }, { key: ['order'] }, { order: 'A', amount: 6 }],
  ['gains an argument', 'refund', { order, amount, unit: order }, {}, { order: 'A', amount: 5, unit: 'usd' }],
  ['loses an argument', 'refund', { order }, {}, { order: 'A' }],
  ['is renamed with its arguments', 'repay', { id: order, sum: amount }, {}, { id: 'A', sum: 5 }],
])(
  'a once tool that %s still refuses the earlier call, and makes another',
  (_, name, shape, options, again) =>
    chatting({ tools: { refund: once({ order, amount }) } }, async ({ ask, say, deploy, world }) => {
      await ask('refund', { order: 'A', amount: 5 });
      const changed = once(shape, options);
      deploy({ tools: { [name]: changed } });
      await say('Hello.');
      await world.terminate('chat');
      expect(await ask(name, again)).toContain('only once');
      await ask(name, { ...again, [Object.keys(again)[0]]: 'B' });
      expect(changed.runs.map(({ input }) => Object.values(input)[0])).toEqual(['B']);
    }),
);

test("a subagent's once tool that one deploy removes and the next brings back under another name is not repeated", () => {
  const payer = (tools) => anAgent({ name: 'payer', instructions: 'Pay.', tools });
  const script = ({ request, turn }) =>
    request.system !== 'Pay.'
      ? obey({ request })
      : turn > 1
        ? 'Done.'
        : call(request.tools[0].name, { order: 'A' });
  const [refund, repay] = [once({ order }), once({ order })];
  return chatting({ script, subagents: [payer({ refund })] }, async ({ ask, say, deploy, client }) => {
    await ask('payer', { task: 'Refund A.' });
    deploy({ subagents: [] });
    await say('Hello.');
    deploy({ subagents: [payer({ repay })] });
    await ask('payer', { task: 'Refund A again.' });
    expect([refund.runs.length, repay.runs.length]).toEqual([1, 0]);
    expect((await client.show('chat')).status).toBe('answered');
  });
});

test.each([
  [
    'has a new default',
    { order, amount, unit: order.default('usd') },
    [{ order: 'A', amount: 5, unit: 'usd' }],
  ],
  ['refuses them', { order, amount: amount.max(1) }, []],
  ['would drop one', { order, cents: amount.optional() }, []],
  ['reads one another way', { order, amount: amount.transform((usd) => usd * 100) }, []],
])('approved arguments, when the schema now %s', (_, shape, ran) =>
  chatting(
    { tools: { refund: once({ order, amount }, { approval: true }) } },
    async ({ say, deploy, client, until, last }) => {
      const { pendingApprovals } = await say(JSON.stringify(['refund', { order: 'A', amount: 5 }]));
      const refund = once(shape, { approval: true });
      deploy({ instructions: 'Be brief.', tools: { refund } });
      await client.approve('chat', pendingApprovals[0].id);
      await until(async () => (await client.show('chat')).status === 'answered');
      expect(refund.runs.map(({ input }) => input)).toEqual(ran);
      // The reply was under way.
      expect(last().body.system).toBe('Do the task.');
    },
  ),
);

test.each(['growing', 'growing in silence'])(
  'the new tool of an MCP server that is %s can be called in the next turn',
  (mode) => {
    const script = ({ turn }) => ({
      thinking: 'Hm.',
      ...([call('shop__count'), call('shop__checkout')][turn - 1] ?? { text: 'Done.' }),
    });
    return chatting(
      { script, mcpServers: { shop: local(mode) } },
      async ({ agent, client, model, last, changes }) => {
        const { id } = await client.run(agent, 'Buy it.');
        expect(resultsIn(last())).toEqual([expect.stringMatching(/^ok\n.*checkout/)]);
        const isOffered = model.requests[1].body.tools.some(({ name }) => name === 'shop__checkout');
        expect(isOffered).toBe(mode === 'growing');
        expect(await changes(id)).toEqual(["an MCP server's tools changed: added shop__checkout"]);
      },
    );
  },
);

test('a message is answered while an MCP server is down', async () => {
  const http = await listen();
  await chatting({ mcpServers: { web: { url: http.url } } }, async ({ say, changes }) => {
    await say('One.');
    await say('Two.');
    http.down = true;
    expect((await say('Three.')).status).toBe('answered');
    expect(await changes()).toEqual([expect.stringMatching(/^goes on with the agent as it was: .*"web"/)]);
  }).finally(http.close);
});

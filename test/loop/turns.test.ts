import { readTimeline } from '../../src/history/run/timeline';
import { call, serving, tool } from '../support/in-process';
import { isSummary, LONG_RUN, longScript, look, sentOf } from '../support/long-run';

test('every turn is exported as it was sent, across a compaction, a rollover and a resume', () =>
  serving(
    { ...LONG_RUN, script: longScript, tools: { look: look() } },
    async ({ client, agent, model, world }) => {
      expect(await client.run(agent, 'Look.', { id: 'long' })).toMatchObject({ reason: 'turns' });
      await client.resume('long', { limits: { turns: 50 }, message: 'Go on.' });
      const { turns } = await client.wait('long');
      const asked = model.requests.filter((request) => !isSummary(request));
      expect(model.requests.length).toBeGreaterThan(asked.length);
      expect(world.executions.length).toBeGreaterThan(2);
      expect(asked).toHaveLength(turns);
      for (const [at, { body }] of asked.entries())
        expect(sentOf(await client.export('long', { turn: at + 1 }))).toEqual(sentOf(body));

      const { moments, whole } = await readTimeline(world.store, 'long');
      const replies = moments.flatMap(({ reply }) => reply ?? []);
      expect(whole).toBe(true);
      expect(replies.filter(({ purpose }) => !purpose).map(({ turn }) => turn)).toEqual(
        asked.map((_, at) => at + 1),
      );
      expect(replies.every(({ kept }) => kept)).toBe(true);
      expect(moments.flatMap(({ message }) => message?.content ?? [])).toEqual([
        'Look.',
        expect.stringContaining('70% of your turns'),
        expect.stringContaining('You now have more turns'),
        'Go on.',
      ]);
      for (const { sent, attempts } of replies.flatMap(({ calls }) => calls))
        expect(sent).toMatchObject({ status: 'ok', text: attempts[0].outcome.result.text });
    },
  ));

test('a turn has the marks that the worker added for the cache, and its reply', () => {
  const calls = Array.from({ length: 12 }, (_, n) => ({ name: 'look', input: { n } }));
  return serving(
    { script: [{ calls }, 'Done.'], tools: { look: look() } },
    async ({ client, agent, model }) => {
      await client.run(agent, 'Look.', { id: 'wide' });
      const exported = await client.export('wide', { turn: 2 });
      expect(JSON.stringify(exported.messages)).toContain('cache_control');
      expect(sentOf(exported)).toEqual(sentOf(model.requests[1].body));
      expect(exported.reply).toEqual({ content: [{ type: 'text', text: 'Done.' }], stop_reason: 'end_turn' });
    },
  );
});

test('a turn that failed is exported with no reply, and one that was never begun is refused', () =>
  serving(
    { script: [call('look'), { error: { status: 400, message: 'No.' } }], tools: { look: tool() } },
    async ({ client, agent, model }) => {
      await client.run(agent, 'Look.', { id: 'bad' });
      const exported = await client.export('bad', { turn: 2 });
      expect(exported.reply).toBeUndefined();
      expect(sentOf(exported)).toEqual(sentOf(model.requests[1].body));
      await expect(client.export('bad', { turn: 3 })).rejects.toThrow('it has begun 2 turns');
      for (const turn of [0, 1.5, '1', NaN])
        await expect(client.export('bad', { turn })).rejects.toThrow('a whole number');
    },
  ));

test("the turns of a conversation's earlier messages are exported too", () =>
  serving({ script: ({ call }) => `Reply ${call}.` }, async ({ client, agent, model, world }) => {
    for (const text of ['Yes.', 'Yes.', 'No.']) await client.send(agent, 'chat', text);
    for (const [at, { body }] of model.requests.entries())
      expect(sentOf(await client.export('chat', { turn: at + 1 }))).toEqual(sentOf(body));
    const { moments } = await readTimeline(world.store, 'chat');
    expect(moments.flatMap(({ message }) => message?.content ?? [])).toEqual(['Yes.', 'Yes.', 'No.']);
  }));

test('a thrown error keeps its frames, without what a hook removed, and the model gets neither', () => {
  function charge() {
    throw new Error('Card 4111111111111111 failed\n    at 4111111111111111', { cause: new Error('inner') });
  }
  const hooks = { afterTool: ({ result }) => result.replaceAll(/\d{16}/g, '[card]') };
  return serving(
    { script: [call('pay'), 'Done.'], tools: { pay: tool(charge) }, hooks },
    async ({ client, agent, model, world }) => {
      await client.run(agent, 'Pay.', { id: 'pay' });
      const { moments } = await readTimeline(world.store, 'pay');
      const { stack } = moments.find(({ reply }) => reply).reply.calls[0].attempts[0].outcome;
      expect(stack).toMatch(/^at charge .*turns\.test[^]*caused by an error\nat charge/);
      expect(JSON.stringify(moments)).not.toContain('4111');
      expect(JSON.stringify(model.requests)).not.toContain('turns.test');
    },
  );
});

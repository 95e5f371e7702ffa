import { randomUUID } from 'node:crypto';
import { call, never, resultsIn, serving, tool } from '../support/in-process';
import { racingResumes } from '../support/twins';

const said = ({ body }) => JSON.stringify(body.messages);

test('a run stopped at $0.50 and resumed with $1 is billed at most $1, though two resumes race', () =>
  racingResumes(serving));

test("the guard's window survives a top-up, and resuming a loop stop overrides it", () =>
  serving(
    { script: [call('work')], tools: { work: tool() }, limits: { turns: 2 } },
    async ({ agent, client }) => {
      const { id } = await client.run(agent, 'Go.');
      await expect(client.resume(id)).rejects.toThrow('2 of 2 turns are used');
      await client.resume(id, { limits: { turns: 20 } });
      expect(await client.wait(id)).toMatchObject({ reason: 'loop', turns: 4, toolCalls: 2 });
      await client.resume(id);
      expect(await client.wait(`${id}~1`)).toMatchObject({ id, reason: 'loop', turns: 8, toolCalls: 4 });
    },
  ));

test('a failed run goes on, without repeating its payment', () => {
  const pay = tool(undefined, { effect: 'once' });
  return serving(
    { script: [call('pay'), { error: { status: 401 } }, call('pay'), 'Paid.'], tools: { pay } },
    async ({ agent, client }) => {
      const { id, status } = await client.run(agent, 'Go.');
      await client.resume(id);
      expect([status, (await client.wait(id)).text, pay.runs.length]).toEqual(['failed', 'Paid.', 1]);
    },
  );
});

test('an answered run goes on only with a message', () =>
  serving({ script: [{ thinking: 'so', text: 'One.' }, 'Two.'] }, async ({ agent, model, client }) => {
    const { id } = await client.run(agent, 'Go.');
    await expect(client.resume(id)).rejects.toThrow('it has answered');
    await client.resume(id, { message: 'And then?' });
    expect(await client.wait(id)).toMatchObject({ text: 'Two.', turns: 2, spend: { usd: model.billedUsd } });
    expect(model.requests[1].body.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
  }));

test.each(['cancel', 'terminate'])(
  'after a %s in the middle of a turn, every call has one result and none is repeated',
  (how) => {
    const tools = {
      quick: tool(),
      slow: tool(never, { timeout: 100, retries: { transient: 0 } }),
      pay: tool(never, { effect: 'once' }),
      last: tool(),
    };
    const script = [
      { thinking: 'so', calls: Object.keys(tools).map((name) => ({ name })) },
      call('pay'),
      'Done.',
    ];
    return serving({ script, tools }, async ({ agent, model, client, world, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => tools.pay.runs.length);
      await expect(client.resume(id)).rejects.toThrow('it has not ended');
      await (how === 'cancel' ? client.cancel(id) : world.terminate(id));
      await client.wait(id);
      await client.resume(id);
      expect((await client.wait(id)).status).toBe('answered');
      expect(resultsIn(model.requests[1])).toEqual(
        [/^ok\ndone/, /Timed out/, /may have had its effect/, /Not run/].map((pattern) =>
          expect.stringMatching(pattern),
        ),
      );
      expect([tools.pay.runs.length, tools.last.runs.length]).toEqual([1, 0]);
    });
  },
);

test('a run terminated in a model call resumes with that call charged and its messages intact', () =>
  serving(
    { script: [call('work'), { delayMs: 100_000 }, 'Done.'], tools: { work: tool() } },
    async ({ agent, model, client, world, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === 2);
      await world.terminate(id);
      await client.resume(id);
      const { spend } = await client.wait(id);
      expect(model.requests[2].body.messages.slice(0, 3)).toEqual(model.requests[1].body.messages);
      expect(spend.unconfirmedUsd).toBeGreaterThan(0.13);
    },
  ));

test('a run that was terminated before it began starts afresh, with what people have said', () =>
  serving({ script: ['Done.'] }, async ({ agent, model, addWorker, client, world }) => {
    const id = await client.submit('unbegun', 'Go.');
    await client.steer(id, 'Be brief.');
    await world.terminate(id);
    await client.resume(id, { limits: { usd: 0.3 }, message: 'Now.' });
    addWorker({ ...agent, name: 'unbegun' });
    expect(await client.wait(id)).toMatchObject({ status: 'answered', spend: { limitUsd: 0.3 } });
    expect(model.requests[0].body.messages[0].content).toBe('Go.\n\nBe brief.\n\nNow.');
  }));

test("a resume's message comes after older steers, outlives a compaction, and has its new output limit", () => {
  const id = randomUUID();
  const script = async ({ call: n }, { client }) => {
    if (n === 2) await client.steer(id, 'note-1.');
    return n <= 2 ? call('work', { n }, { outputTokens: n * 2000 }) : 'Done.';
  };
  const options = {
    script,
    tools: { work: tool() },
    limits: { turns: 2 },
    context: { compactAtTokens: 1000 },
  };
  return serving(options, async ({ agent, model, client }) => {
    await client.run(agent, 'Go.', { id });
    await client.resume(id, { message: 'note-2.', limits: { turns: 3, outputTokens: 2000 } });
    await client.wait(id);
    const last = model.requests.at(-1);
    expect(said(last).match(/summarised|note-\d\./g)).toEqual(['summarised', 'note-1.', 'note-2.']);
    expect(last.body.max_tokens).toBe(2000);
  });
});

import { z } from 'zod';
import { image, png } from '../support/files';
import { call, resultsIn, serving, tool } from '../support/in-process';
import { look, LONG_RUN, longScript, sentOf } from '../support/long-run';

const REFUND = { thinking: 'Refund it.', ...call('refund', { order: 'A-1' }) };
const byTurn =
  (...replies) =>
  ({ request }) =>
    replies[request.messages.filter(({ role }) => role === 'assistant').length] ?? 'Done.';
const script = byTurn({ thinking: 'Look first.', ...call('look') }, REFUND);
const desk = (options) => ({ look: tool(), refund: tool(() => 'Refunded.', { effect: 'once', ...options }) });

/** Serves a changed agent in the place of the first. */
function deploy({ worker, addWorker, agent }, changes) {
  worker.crash();
  addWorker({ ...agent, ...changes });
}

test('a fork asks for that turn again, pays only from there, refunds nothing, and leaves its source alone', () =>
  serving({ script, tools: desk() }, async ({ client, agent, model }) => {
    const source = await client.run(agent, 'Refund.', { id: 'source' });
    const [before, billed] = [await client.export('source'), model.billedUsd];
    const fork = await client.wait(await client.fork('source', { turn: 2 }));

    expect(sentOf(model.requests[3].body)).toEqual(sentOf(model.requests[1].body));
    expect(fork).toMatchObject({
      status: 'answered',
      turns: 2,
      toolCalls: 0,
      forkOf: { id: 'source', turn: 2 },
    });
    expect(fork.spend.usd).toBeCloseTo(model.billedUsd - billed, 9);
    expect([agent.tools.look.runs.length, agent.tools.refund.runs.length]).toEqual([1, 1]);
    expect(resultsIn(model.requests[4])[0]).toMatch(/^ok\nRefunded\..*not carried out again/s);
    expect(await client.export('source')).toEqual(before);
    expect(await client.show('source')).toEqual(source);
    expect((await client.list({ forkOf: 'source' })).map(({ id }) => id)).toEqual([fork.id]);
  }));

test.each([
  ['instructions', { instructions: 'Be brief.' }, false],
  ['tools', { tools: { ...desk(), other: tool() } }, false],
  ['model', { model: 'claude-opus-5-6' }, true],
])('with other %s, the request is valid', (_, changes, keepsThinking) =>
  serving({ script, tools: desk() }, async (rig) => {
    const { client, agent, model } = rig;
    await client.run(agent, 'Refund.', { id: 'source' });
    deploy(rig, changes);
    const fork = await client.wait(await client.fork('source', { turn: 3, message: 'Say why.' }));
    const { body } = model.requests[3];
    expect(fork.status).toBe('answered');
    expect(JSON.stringify([body.system, body.model])).toContain(
      changes.instructions ?? changes.model ?? 'Do',
    );
    expect(body.tools).toHaveLength(changes.tools ? 3 : 2);
    expect(JSON.stringify(body.messages).includes('"thinking"')).toBe(keepsThinking);
    expect(body.messages.at(-1).content).toBe('Say why.');
  }),
);

test('a fork can start before a compaction, and can itself be resumed and forked', () =>
  serving({ ...LONG_RUN, script: longScript, tools: { look: look() } }, async ({ client, agent, model }) => {
    await client.run(agent, 'Look.', { id: 'source' });
    const sent = model.requests.length;
    await client.fork('source', { turn: 3, id: 'first', limits: { turns: 1 } });
    expect(await client.wait('first')).toMatchObject({ reason: 'turns', turns: 1 });
    expect(sentOf(model.requests[sent].body)).toEqual(sentOf(model.requests[2].body));
    await client.resume('first', { limits: { turns: 20 } });
    expect(await client.wait('first')).toMatchObject({ status: 'answered', forkOf: { id: 'source' } });
    await client.wait(await client.fork('first', { turn: 1, id: 'second' }));
    expect(sentOf(await client.export('second', { turn: 1 }))).toEqual(sentOf(model.requests[2].body));
  }));

test('a fork that is cancelled before it begins keeps its record and its message for a resume', () =>
  serving({ script, tools: desk() }, async ({ client, agent, model, worker, addWorker }) => {
    await client.run(agent, 'Refund.', { id: 'source' });
    worker.crash();
    await client.fork('source', { turn: 2, id: 'fork', message: 'One.' });
    await client.cancel('fork');
    addWorker();
    await client.wait('fork');
    await client.resume('fork', { message: 'Two.' });
    expect((await client.wait('fork')).status).toBe('answered');
    expect(model.requests[3].body.messages.slice(3).map(({ content }) => content)).toEqual(['One.', 'Two.']);
    expect(agent.tools.refund.runs).toHaveLength(1);
  }));

test('a fork of a conversation has its vars and attachments, and what was done once for a message', () => {
  const seen = [];
  return serving(
    {
      script: byTurn('Hello.', REFUND, 'Refunded.', 'Bye.'),
      vars: z.object({ customer: z.string() }),
      tools: desk({ oncePer: 'message' }),
      hooks: { onEnd: (_, { vars }) => seen.push(vars.customer) },
    },
    async ({ client, agent, model }) => {
      for (const message of [[image(png())], 'Refund.', 'Thanks.'])
        await client.send(agent, 'chat', message, { vars: { customer: 'ann' } });
      const fork = await client.wait(await client.fork('chat', { turn: 2 }));
      expect(fork.status).toBe('answered');
      expect(sentOf(model.requests[4].body)).toEqual(sentOf(model.requests[1].body));
      expect(agent.tools.refund.runs).toHaveLength(1);
      expect(seen).toEqual(['ann', 'ann', 'ann', 'ann']);
    },
  );
});

test("a fork knows a subagent's refund, and a subagent's fork knows its parent's", () => {
  const clerk = { name: 'clerk', description: 'Refunds.', model: 'claude-sonnet-5-6', tools: desk() };
  const played = ({ request }) =>
    (request.tools.some(({ name }) => name === 'clerk')
      ? byTurn(call('clerk', { task: 'Refund.' }))
      : byTurn(REFUND))({ request });
  return serving({ script: played, subagents: [clerk] }, async ({ client, agent }) => {
    await client.run(agent, 'Refund.', { id: 'source' });
    for (const id of ['source', 'source/clerk-1.1'])
      expect((await client.wait(await client.fork(id, { turn: 1 }))).status).toBe('answered');
    expect(clerk.tools.refund.runs).toHaveLength(1);
  });
});

test('a fork that cannot be made starts nothing', () =>
  serving({ script, tools: desk() }, async ({ client, agent, world }) => {
    await client.run(agent, 'Refund.', { id: 'source' });
    const refused = [
      [{ turn: 9 }, 'it has begun 3 turns'],
      [{}, 'a whole number'],
      [{ turn: 1, id: 'source' }, 'is taken'],
      [{ turn: 1, maxUsd: 1 }, 'limits: { usd'],
      [{ turn: 1, limits: { usd: -1 } }, 'Cannot use those limits'],
      [{ turn: 1, message: ' ' }, 'blank'],
      [{ turn: 1, pool: 'none' }, 'pool'],
    ];
    for (const [options, why] of refused) await expect(client.fork('source', options)).rejects.toThrow(why);
    expect(world.executions).toHaveLength(1);
  }));

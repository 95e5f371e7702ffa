import { z } from 'zod';
import { defineTool } from '../../src/agent/define';
import { toJson } from '../../src/core/text';
import { anAgent, call, serving, tool } from '../support/in-process';

const LONG = { note: 'A long note. '.repeat(500) };
const input = z.object({ note: z.string() });

/** By its task, the agent asks for approval, asks a question, hands the task two levels down, or just answers. */
function desk(work) {
  const send = tool(undefined, { effect: 'write', approval: true, input });
  const ask = defineTool({ description: 'Asks.', input, external: true });
  const inner = anAgent({ name: 'inner', instructions: 'Inner.', tools: { send } });
  const middle = anAgent({ name: 'middle', instructions: 'Middle.', subagents: [inner] });
  const script = ({ request: { system, messages }, turn }) => {
    const asks = (word) => JSON.stringify(messages[0]).includes(word);
    if (turn > 1 || asks('Hello')) return 'Done.';
    if (system === 'Middle.') return call('inner', { task: 'Send.' });
    return asks('Delegate') ? call('middle', { task: 'Pass.' }) : call(asks('Ask') ? 'ask' : 'send', LONG);
  };
  const options = { script, tools: { send, ask }, subagents: [middle], limits: { usd: 5 } };
  return serving(options, (rig) => {
    const holding = (count) => rig.until(async () => (await rig.client.inbox()).length === count);
    return work({ ...rig, send, holding });
  });
}

test('it has each waiting call once, whole and oldest first, under names that decide it', () =>
  desk(async ({ agent, client, send, holding, sleep }) => {
    const [acme, other] = [{ customer: 'acme' }, { customer: 'other' }];
    let job;
    const starts = [
      () => client.submit(agent, 'Send.', { id: 'run', labels: other }),
      () => client.submit(agent, 'Delegate.', { id: 'parent', labels: acme }),
      () => client.send(agent, 'chat', 'Ask.', { labels: acme }),
      () =>
        void (job = client.map(agent, [{ id: 'a', task: 'Send.' }], {
          id: 'job',
          limits: { usd: 5 },
          labels: acme,
        })),
    ];
    for (const [at, start] of starts.entries()) {
      await start();
      await holding(at + 1);
      await sleep(1000);
    }
    const calls = await client.inbox();
    expect(
      calls.map(({ id, call, tool, wanted, labels, input }) => [id, call, tool, wanted, labels, input]),
    ).toEqual([
      ['run', 'call-1-1', 'send', 'approval', other, LONG],
      ['parent/middle-1.1/inner-1.1', 'call-1-1', 'send', 'approval', acme, LONG],
      ['chat', 'call-1-1', 'ask', 'answer', acme, LONG],
      ['job/a', 'call-1-1', 'send', 'approval', acme, LONG],
    ]);
    expect(await client.inbox({ labels: acme })).toEqual(calls.slice(1));

    for (const { id, call, tool, wanted } of calls) {
      expect(await client.toolSchema(id, tool)).toMatchObject({ properties: { note: { type: 'string' } } });
      await (wanted === 'answer' ? client.answer(id, call, 'Yes.') : client.approve(id, call));
    }
    expect(await client.inbox()).toEqual([]);
    await Promise.all([job, client.wait('run'), client.wait('parent')]);
    expect(send.runs).toHaveLength(3);
  }));

test('it reads no idle chat, and needs no worker to drop what is decided, cancelled or expired', () =>
  desk(async ({ agent, client, world, worker, holding, sleep }) => {
    await client.send(agent, 'idle', 'Hello.');
    for (const id of ['a', 'b', 'c']) await client.submit(agent, 'Send.', { id });
    await holding(3);
    worker.crash();
    const describe = jest.spyOn(world.store, 'describe');
    await client.deny('a');
    await client.cancel('b');
    expect((await client.inbox()).map(({ id }) => id)).toEqual(['c']);
    expect(describe.mock.calls.flat()).not.toContain('idle');
    await sleep(Date.parse((await client.inbox())[0].expiresAt) - world.clock.now());
    expect(await client.inbox()).toEqual([]);
  }));

test('a filter that is not understood is refused', () =>
  desk(async ({ client }) => {
    await expect(client.inbox({ label: { a: 'b' } })).rejects.toThrow('"label"');
    await expect(client.inbox({ labels: { a: undefined } })).rejects.toThrow('the label "a"');
  }));

test("the loser of a subagent's call is told who won, whichever run they name", () =>
  desk(async ({ agent, client, holding }) => {
    await client.submit(agent, 'Delegate.', { id: 'top' });
    await holding(1);
    const [{ id, call }] = await client.inbox();
    await client.approve(id, call, { by: 'ann' });
    await client.wait('top');
    const lost = { code: 'already-decided', message: expect.stringContaining('approved by ann') };
    await expect(client.approve(id, call)).rejects.toMatchObject(lost);
    await expect(client.deny('top', `${id.slice('top/'.length)}/${call}`)).rejects.toMatchObject(lost);
    await expect(client.approve(id, 'call-9-9')).rejects.toMatchObject({ code: 'not-waiting' });
  }));

test('arguments are shown with no character that hides or reorders, and keep their value', () => {
  const hidden = [
    '\u202e',
    '\u200b',
    '\u2028',
    '\u00a0',
    '\u3164',
    '\u034f',
    '\ufe0f',
    '\u{e0041}',
    '\u009b',
    '\u2800',
  ];
  const value = { [`to${hidden.join('')}`]: `é 語 ${hidden.join('')}\r\u001b[2K` };
  expect(toJson(value, 2)).toMatch(/^[ -~\né語]+$/);
  expect(JSON.parse(toJson(value, 2))).toEqual(value);
});

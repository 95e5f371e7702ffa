// What a run, a client and a page say is what happened.
import { z } from 'zod';
import { chatting } from '../support/chatting';
import { asksForSummary, call, endless, run, serving, tool } from '../support/in-process';
import { outage } from '../support/provider';

test('a steer during the last reply that a limit allows leaves the answer, and is reported as unread', async () => {
  const script = async (_, { client }) => (await client.steer('run', 'In French.'), 'The answer.');
  const { report } = await run({ script, limits: { turns: 1 }, submit: { id: 'run' } });
  expect(report).toMatchObject({ status: 'answered', text: 'The answer.', unreadSteers: ['In French.'] });
});

test('a fork takes other vars', () => {
  const look = tool();
  const script = ({ turn }) => (turn === 1 ? call('look') : 'Done.');
  return serving(
    { script, tools: { look }, vars: z.object({ user: z.string() }) },
    async ({ client, agent }) => {
      await client.run(agent, 'Go.', { id: 'source', vars: { user: 'ann' } });
      await client.wait(await client.fork('source', { turn: 1, vars: { user: 'bob' } }));
      expect(look.runs.map(({ vars }) => vars.user)).toEqual(['ann', 'bob']);
    },
  );
});

test('a fork compacts no sooner than its source', () => {
  const script = (cue) =>
    asksForSummary(cue.request) ? 'In short.' : cue.turn <= 3 ? call('read', { n: cue.turn }) : 'Done.';
  const tools = { read: tool(({ n }) => `${n} ${'word '.repeat(2400)}`) };
  return serving(
    { script, tools, context: { compactAtTokens: 20_000 } },
    async ({ client, agent, model }) => {
      await client.run(agent, 'Go.', { id: 'source' });
      await client.wait(await client.fork('source', { turn: 3 }));
      expect(model.requests.map(({ body }) => asksForSummary(body))).toEqual(Array(6).fill(false));
    },
  );
});

test('a page is told that a shared budget has run out, and not its own', () =>
  chatting(
    { script: endless('work', { outputTokens: 2000 }), tools: { work: tool() }, handler: { pool: 'team' } },
    async ({ client, open }) => {
      await client.setPool('team', { usd: 0.1 });
      const chat = open();
      await chat.sendMessage({ text: 'Go.' });
      expect(JSON.stringify(chat.lastMessage)).toMatch('the budget that it shares with others');
    },
  ));

describe('on default settings', () => {
  test.each(['529', '500', 'gateway', 'reset'])('a run outlasts ten minutes of %s', (kind) =>
    serving({ script: ['Done.'] }, async ({ client, agent, model, world }) => {
      const end = world.clock.now() + 600_000;
      outage(model, kind, (now) => now < end);
      expect((await client.run(agent, 'Go.')).status).toBe('answered');
    }),
  );

  test('streams that keep breaking cost at most a quarter of the money, and the run can be resumed', () => {
    let isDown = true;
    const script = () => (isDown ? { text: 'Half', fault: 'drop' } : 'Done.');
    return serving({ script }, async ({ client, agent }) => {
      const report = await client.run(agent, 'Go.');
      expect(report).toMatchObject({ status: 'failed', reason: 'transient' });
      expect(report.spend.usd).toBeLessThanOrEqual(0.25);
      isDown = false;
      await client.resume(report.id);
      expect((await client.wait(report.id)).status).toBe('answered');
    });
  });

  test('a page is told at once what it waits for, and when that is over', () =>
    chatting({ script: ['Done.'] }, async ({ open, model, world }) => {
      const began = world.clock.now();
      outage(model, '529', (now) => now < began + 60_000);
      const told = [];
      const onData = ({ type, data }) =>
        type === 'data-waiting' && told.push([data?.for, world.clock.now() - began]);
      const chat = open({ onData });
      await chat.sendMessage({ text: 'Go.' });
      expect([chat.status, told[0][0], told[0][1] < 2000]).toEqual(['ready', 'provider', true]);
    }));
});

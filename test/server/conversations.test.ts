import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { z } from 'zod';
import { defineTool } from '../../src';
import { obeying, saidIn } from '../support/chat';
import { client, rawHistory, resultsIn, ROOT, sharing, temporal, tool, until } from '../support/harness';

test('a conversation with vars, hooks and people is one workflow, which replays and outlives a termination', () => {
  const heard = [];
  const refund = tool((_, { vars }) => `refunded ${vars.customer} to 4242`, {
    input: z.object({ usd: z.number().max(100) }),
    effect: 'once',
    oncePer: 'message',
    approval: true,
  });
  const options = {
    script: obeying({ usd: 90 }),
    vars: z.object({ customer: z.string() }),
    forRun: ({ vars }) => ({ instructions: `You serve ${vars.customer}.` }),
    tools: { refund, ask: defineTool({ description: 'Asks.', input: z.looseObject({}), external: true }) },
    hooks: {
      afterTool: ({ result }) => result.replace('to 4242', 'to the card'),
      onWaiting: ({ message }) => heard.push(message),
      onEnd: ({ text }) => heard.push(text),
    },
  };
  return sharing(options, async ({ agent, model }) => {
    const id = `chat-${agent.name}`;
    const send = (text, messageId = text, customer = 'ann') =>
      client.send(agent, id, text, { messageId, vars: { customer } });
    const [first, twin] = await Promise.all([send('hi'), send('hi')]);
    expect([first.text, twin, model.requests.length]).toEqual(['Re: hi', first, 1]);
    await expect(send('mine', 'x', 'bob')).rejects.toThrow('other vars');

    await client.answer(id, (await send('use ask')).pendingCalls[0].id, 'Blue.');
    await client.wait(id);
    expect(resultsIn(model.requests.at(-1))).toEqual(['ok\nBlue.']);

    await send('use refund', 'r1');
    expect((await send('Cancel that.')).status).toBe('answered');
    const [{ id: call }] = (await send('use refund', 'r2')).pendingApprovals;
    await expect(client.approve(id, call, { input: { usd: 400 } })).rejects.toThrow('still waits');
    await client.approve(id, call, { input: { usd: 40 }, by: 'lead' });
    await client.wait(id);
    expect(refund.runs.map(({ input }) => input)).toEqual([{ usd: 40 }]);
    await until(() => heard.includes('Re: use refund'));
    expect(heard).toEqual(
      expect.arrayContaining(['waiting for an answer to ask', 'waiting for approval of refund']),
    );
    expect(await rawHistory(id)).not.toContain('to 4242');

    const handle = temporal.workflow.getHandle(id);
    expect(await handle.describe()).toMatchObject({
      status: { name: 'RUNNING' },
      memo: { status: 'answered' },
    });
    await until(async () => (await client.list({ agent: agent.name, status: 'answered' })).length === 1);
    await Worker.runReplayHistory(
      { workflowBundle: { codePath: join(ROOT, 'dist/workflow-bundle.js') } },
      await handle.fetchHistory(),
      id,
    );

    await handle.terminate();
    expect([await send('hi'), (await send('bye')).text]).toEqual([first, 'Re: bye']);
    expect(saidIn(model.requests.at(-1).body)).toEqual([
      'hi',
      'use ask',
      'use refund',
      'Cancel that.',
      'use refund',
      'bye',
    ]);
    await client.cancel(id);
    await until(async () => (await client.show(id)).status === 'cancelled');
  });
});

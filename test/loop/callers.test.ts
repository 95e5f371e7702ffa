import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { testAgent } from '../../src/testing/test-agent';
import { echo, obeying } from '../support/chat';
import { anAgent, call, resultsIn, run, serving, tool } from '../support/in-process';
import { listen } from '../support/mcp-server';

const vars = z.object({ customer: z.string() });
const whoami = () => tool((_, context) => context.vars);

describe('vars', () => {
  test('reach tools, predicates and subagents, and never the model', async () => {
    const seen = [];
    const [own, below] = [tool(undefined, { approval: (_, run) => void seen.push(run.vars) }), tool()];
    const script = ({ request, turn }) =>
      turn > 1
        ? 'Done.'
        : request.system === 'Help.'
          ? call('below')
          : {
              calls: [
                { name: 'own', input: { vars: { customer: 'forged' } } },
                { name: 'helper', input: { task: 'Go.' } },
              ],
            };
    const { requests } = await run({
      script,
      vars: vars.extend({ plan: z.string().default('free') }),
      tools: { own },
      subagents: [anAgent({ name: 'helper', instructions: 'Help.', tools: { below } })],
      submit: { id: 'r', vars: { customer: 'c-4711', extra: 1 } },
    });
    const parsed = { customer: 'c-4711', plan: 'free' };
    expect([seen[0], own.runs[0].vars, below.runs[0].vars]).toEqual([parsed, parsed, parsed]);
    expect([own.runs[0].runId, below.runs[0].runId]).toEqual(['r', 'r/helper-1.2']);
    expect(own.runs[0].callId).toBe(requests.at(-1).body.messages[1].content[0].id);
    expect(JSON.stringify(requests)).not.toContain('c-4711');
  });

  test('are frozen: a random default stays, a date is a date, and a tool cannot change them', async () => {
    const twice = (schema, given) => {
      const seen = [];
      const look = tool((_, { vars }) => (seen.push({ ...vars }), (vars.id = 'changed')));
      const script = [call('look', { n: 1 }), call('look', { n: 2 }), 'Done.'];
      return run({ script, vars: schema, tools: { look }, submit: { vars: given } }).then(() => seen);
    };
    const [first, second] = await twice(z.object({ id: z.string().default(randomUUID) }));
    expect([first.id.length, second]).toEqual([36, first]);
    const since = new Date(0);
    expect(await twice(z.object({ since: z.coerce.date() }), { since })).toEqual([{ since }, { since }]);
  });

  test('that are not valid start nothing, and leave the id free for a conversation', () =>
    serving({ script: echo, vars }, async ({ client, agent, model }) => {
      await expect(client.submit(agent, 'Go.', { vars: { customer: 1 } })).rejects.toThrow(
        'vars are not valid',
      );
      await expect(client.submit(agent, 'Go.', { vars: 'c-1' })).rejects.toThrow('must be an object');
      await expect(client.submit(agent, 'Go.', { vars: { a: 'x'.repeat(20_000) } })).rejects.toThrow('16 KB');
      expect(await client.send(agent.name, 'chat', 'refused')).toMatchObject({
        status: 'failed',
        reason: 'validation',
        message: expect.stringContaining('customer'),
      });
      expect(model.requests).toEqual([]);
      expect((await client.send(agent, 'chat', 'hi', { vars: { customer: 'a' } })).text).toBe('Re: hi');
    }));

  test('cannot be changed by a later message, whatever state the conversation is in', () =>
    serving({ script: echo, vars }, async ({ client, agent, model, world }) => {
      const send = (customer, text = 'hi') =>
        client.send(agent, 'chat', text, { vars: { customer }, messageId: text });
      const raced = await Promise.allSettled([send('a'), send('b')]);
      expect(raced.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
      await expect(send('b', 'mine')).rejects.toThrow('other vars');
      await world.store.signal('chat', 'send', { messageId: 'x', content: 'mine', vars: 'another hash' });
      await world.terminate('chat');
      await expect(send('b', 'mine')).rejects.toThrow('other vars');
      await expect(client.submit(agent, 'hi', { id: 'chat', vars: { customer: 'b' } })).rejects.toThrow(
        'other vars',
      );
      await send('a', 'again');
      expect(JSON.stringify(model.requests)).not.toContain('mine');
    }));

  test('are passed as they are to an agent with no schema, and refused if they are no object', () =>
    serving(
      { script: ({ turn }) => [call('whoami'), 'Done.'][turn - 1], tools: { whoami: whoami() } },
      async ({ client, agent, world }) => {
        await client.run(agent, 'Go.', { vars: { n: 1 } });
        await world.store.start(
          'raw',
          `loopfuse.${agent.name}`,
          { agent: agent.name, task: 'Go.', vars: [1] },
          '',
        );
        expect(await client.wait('raw')).toMatchObject({
          status: 'failed',
          message: expect.stringContaining('vars'),
        });
        expect(agent.tools.whoami.runs.map(({ vars }) => vars)).toEqual([{ n: 1 }]);
      },
    ));
});

describe('forRun', () => {
  let http;
  beforeEach(async () => (http = await listen()));
  afterEach(() => http.close());

  test("keeps each tenant's instructions, tools, session and token apart, and the token out of the history", () => {
    const closed = [];
    const forRun = ({ vars: { customer }, runId }) => ({
      instructions: `You serve ${customer}.`,
      tools: { mine: tool(() => `${customer} ${runId}`, { close: () => closed.push(customer) }) },
      mcpServers: { crm: { url: http.url, headers: { authorization: `Bearer token-of-${customer}-1234` } } },
    });
    const script = ({ turn }) => [call('mine'), call('crm__count'), call('crm__leak'), 'Done.'][turn - 1];
    return serving({ script, vars, forRun }, async ({ client, agent, model, world, until }) => {
      const customers = ['ann', 'bob'];
      await Promise.all(
        customers.map((customer) => client.run(agent, customer, { id: customer, vars: { customer } })),
      );
      for (const customer of customers) {
        const requests = model.requests.filter(({ body }) => body.messages[0].content === customer);
        expect(requests[0].body.system.map(({ text }) => text)).toEqual([
          'Do the task.',
          `You serve ${customer}.`,
        ]);
        expect(requests.slice(1).flatMap(resultsIn)).toEqual([
          `ok\n${customer} ${customer}`,
          'ok\n1',
          expect.stringContaining('[redacted]'),
        ]);
      }
      for (const execution of world.executions)
        for await (const { input, output } of execution.forwards())
          expect(JSON.stringify(await (input ?? output)?.()) ?? '').not.toContain('token-of');
      await until(() => closed.length === 2 && http.sessions.size === 0);
    });
  });

  test('is called for each message and on a new worker, and only changed instructions are appended', () => {
    let [calls, day, token] = [0, 'Monday', 'first-token-1'];
    const forRun = () => ({
      instructions: `Today is ${day}.`,
      tools: { extra: (calls++, tool()) },
      mcpServers: { crm: { url: http.url, headers: { authorization: token } } },
    });
    return serving({ script: obeying(), forRun }, async ({ client, agent, model, worker, addWorker }) => {
      const count = async () => (
        await client.send(agent, 'chat', 'use crm__count'),
        resultsIn(model.requests.at(-1))[0]
      );
      expect([await count(), await count(), calls]).toEqual(['ok\n1', 'ok\n2', 2]);
      [day, token] = ['Tuesday', 'second-token-2'];
      expect(await count()).toMatch(/^ok\n1/);
      worker.crash();
      addWorker();
      await count();
      expect(calls).toBe(4);

      const [first, last] = [model.requests[0].body, model.requests.at(-1).body];
      expect([last.system, last.tools]).toEqual([first.system, first.tools]);
      expect(JSON.stringify(last.messages).match(/Today is \w+/g)).toEqual(['Today is Tuesday']);
    });
  });

  test('is called again by a worker that takes a run over in the middle', () => {
    let calls = 0;
    const forRun = () => ({
      tools: { pay: tool((_, __, n) => `from call ${calls} ${n}`, { approval: true }) },
      instructions: `${++calls}`,
    });
    return serving(
      { script: [call('pay'), 'Done.'], forRun },
      async ({ client, agent, model, worker, addWorker }) => {
        await client.send(agent, 'chat', 'Go.');
        worker.crash();
        addWorker();
        await client.approve('chat');
        await client.wait('chat');
        expect(resultsIn(model.requests[1])).toEqual(['ok\nfrom call 2 1']);
      },
    );
  });

  test('is tried again after a passing fault, and a lasting one fails the message but loses none', () => {
    let failure = Object.assign(new Error('vault is busy'), { status: 503 });
    let tries = 0;
    const forRun = () => {
      if (++tries === 3) failure = new Error('no such customer');
      if (failure) throw failure;
    };
    return serving({ script: echo, forRun }, async ({ client, agent, model }) => {
      expect(await client.send(agent, 'chat', 'one')).toMatchObject({
        status: 'failed',
        message: expect.stringContaining('no such customer'),
      });
      failure = undefined;
      await client.send(agent, 'chat', 'two');
      failure = new Error('gone again');
      expect((await client.send(agent, 'chat', 'three')).status).toBe('failed');
      failure = undefined;
      await client.send(agent, 'chat', 'four');
      expect(
        model.requests.at(-1).body.messages.flatMap(({ role, content }) => (role === 'user' ? content : [])),
      ).toEqual(['one', 'two', 'three', 'four']);
    });
  });

  test('that failed for a message is called again when that is resumed, and its instructions are read', () => {
    const days = ['Monday', undefined, 'Tuesday'];
    const forRun = () => ({ instructions: `Today is ${days.shift().trim()}.` });
    return serving({ script: echo, forRun }, async ({ client, agent, model }) => {
      await client.send(agent, 'chat', 'one');
      expect((await client.send(agent, 'chat', 'two')).status).toBe('failed');
      await client.resume('chat');
      await client.wait('chat');
      expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain('Today is Tuesday');
    });
  });

  test('that gives something else fails the run before any request', async () => {
    const { report, requests } = await run({ script: ['Done.'], forRun: () => ({ instruction: 'Hi.' }) });
    expect([report.reason, requests]).toEqual(['validation', []]);
    expect(report.message).toMatch('did you mean "instructions"');
  });

  test('has tools that testAgent can stand in for, but not misspelt', async () => {
    const agent = anAgent({ forRun: () => ({ tools: { shell: tool(() => 'real') } }) });
    const options = { task: 'Go.', script: [call('shell'), 'Done.'] };
    expect((await testAgent(agent, { ...options, tools: { shell: () => 'fake' } })).calls).toMatchObject([
      { result: 'fake' },
    ]);
    await expect(testAgent(agent, { ...options, tools: { shel: () => 'fake' } })).rejects.toThrow(
      'no tool "shel"',
    );
  });
});

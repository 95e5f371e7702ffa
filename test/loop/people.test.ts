import { z } from 'zod';
import { defineTool } from '../../src/agent/define';
import { testAgent } from '../../src/testing/test-agent';
import { obeying } from '../support/chat';
import { anAgent, call, resultsIn, run, serving, tool } from '../support/in-process';

const askUser = (options = {}) =>
  defineTool({ description: 'Asks.', input: z.object({ question: z.string() }), external: true, ...options });
const asks = [call('ask', { question: 'Which?' }), 'Done.'];

function waiting(options, work) {
  return serving(options, async (rig) =>
    work({ ...rig, report: await rig.client.send(rig.agent, 'chat', 'Go.') }),
  );
}

describe('an external tool', () => {
  test.each([
    ['The blue one.', undefined, 'ok\nThe blue one.'],
    [{ colour: 'blue' }, undefined, 'ok\n{"colour":"blue"}'],
    ['call-9-9', undefined, 'ok\ncall-9-9'],
    [false, undefined, 'ok\nfalse'],
    ['No camera.', true, expect.stringMatching(/^error: unknown\nNo camera/)],
  ])('waits, and gives the model the answer %j', (answer, isError, seen) =>
    waiting({ script: asks, tools: { ask: askUser() } }, async ({ report, client, model, stepsOf }) => {
      const pending = {
        id: 'call-1-1',
        tool: 'ask',
        input: { question: 'Which?' },
        expiresAt: expect.any(String),
      };
      expect(report).toMatchObject({ status: 'waiting', pendingCalls: [pending] });
      expect(report.pendingApprovals).toBeUndefined();
      await expect(client.approve('chat')).rejects.toThrow('Answer or deny it');
      expect(await client.answer('chat', 'call-1-1', answer, { isError, by: 'ann' })).toEqual({
        ...pending,
        confirmed: true,
      });
      await expect(client.answer('chat', 'call-1-1', 'Red.')).rejects.toThrow('was answered');
      expect(await client.wait('chat')).toMatchObject({ status: 'answered', toolCalls: 1 });
      expect(resultsIn(model.requests[1])).toEqual([seen]);
      expect((await stepsOf('chat')).map(({ message }) => message)).toContain('call-1-1 answered by ann');
    }),
  );

  test('takes a bare answer as a signal, but not an approval or an id alone', () =>
    waiting({ script: asks, tools: { ask: askUser() } }, async ({ world, client, model }) => {
      await world.store.signal('chat', 'approve', 'call-1-1');
      await world.store.signal('chat', 'answer', 'call-1-1');
      await world.store.signal('chat', 'answer', { call: 'call-1-1' });
      expect((await client.show('chat')).pendingCalls).toHaveLength(1);
      await world.store.signal('chat', 'answer', 'Blue.');
      await client.wait('chat');
      expect(resultsIn(model.requests[1])).toEqual(['ok\nBlue.']);
    }));

  test('expires, which is no working time', async () => {
    const { report, requests } = await run({ script: asks, tools: { ask: askUser({ timeout: '3h' }) } });
    expect(resultsIn(requests[1])[0]).toMatch('nobody answered within 3 h');
    expect(report).toMatchObject({ status: 'answered', toolCalls: 0 });
    expect(report.workingMs).toBeLessThan(60_000);
  });

  test('asks nobody about invalid arguments', async () => {
    const { requests } = await run({
      script: [call('ask', { question: 1 }), 'Done.'],
      tools: { ask: askUser() },
    });
    expect(resultsIn(requests[1])[0]).toMatch('Invalid arguments');
  });

  test('keeps an answer that was given before a new message withdrew the other call', () => {
    const calls = ['a', 'b'].map((question) => ({ name: 'ask', input: { question } }));
    return waiting(
      { script: [{ calls }, 'Done.'], tools: { ask: askUser() } },
      async ({ client, agent, model }) => {
        await client.answer('chat', 'call-1-2', 'B.');
        await client.send(agent, 'chat', 'Never mind.');
        expect(resultsIn(model.requests[1])).toEqual([expect.stringContaining('withdrawn'), 'ok\nB.']);
      },
    );
  });

  test('that is once is not asked again after the run was terminated while it waited', () => {
    const script = obeying({ question: 'Pay?' });
    return serving(
      { script, tools: { ask: askUser({ effect: 'once' }) } },
      async ({ client, agent, world, model }) => {
        await client.send(agent, 'chat', 'use ask');
        await world.terminate('chat');
        expect((await client.send(agent, 'chat', 'use ask')).status).toBe('answered');
        expect(resultsIn(model.requests.at(-1))[0]).toMatch('only once');
      },
    );
  });

  test('is answered by its stand-in in testAgent', async () => {
    const tools = { ask: ({ question }, { vars }) => `${question} ${vars.who}` };
    const { calls } = await testAgent(anAgent({ tools: { ask: askUser() } }), {
      task: 'Go.',
      script: asks,
      tools,
      vars: { who: 'Ann' },
    });
    expect(calls).toEqual([{ name: 'ask', input: { question: 'Which?' }, result: 'Which? Ann' }]);
  });

  test('cannot have code', () =>
    expect(run({ script: asks, tools: { ask: askUser({ run: () => 1 }) } })).rejects.toThrow(
      'must be left out',
    ));
});

describe('an approval with edited arguments', () => {
  const input = z.object({ usd: z.number().max(100), note: z.string().default('none') });
  const refunding = (options, work) => {
    const refund = tool(undefined, { input, effect: 'once', approval: ({ usd }) => usd > 50 });
    const script = [call('refund', { usd: 90 }), call('refund', { usd: 90 }), 'Done.'];
    return waiting({ script, tools: { refund }, ...options }, (rig) =>
      work({ ...rig, ran: () => refund.runs.map((each) => each.input) }),
    );
  };

  test('runs them, tells the model, records who decided, and counts as the call that was asked for', () =>
    refunding({}, async ({ client, model, ran, stepsOf }) => {
      expect(
        (await client.approve('chat', undefined, { input: { usd: 40 }, by: 'lead@example.com' })).confirmed,
      ).toBe(true);
      await client.wait('chat');
      expect(ran()).toEqual([{ usd: 40, note: 'none' }]);
      expect(resultsIn(model.requests[1])[0]).toMatch(/changed the arguments.*\{"usd":40\}/);
      expect(resultsIn(model.requests[2])[0]).toMatch('only once');
      expect((await stepsOf('chat')).map(({ message }) => message)).toContain(
        'call-1-1 approved by lead@example.com, with the arguments changed to {"usd":40}',
      );
    }));

  test('is refused if the schema or beforeTool refuses them, and the call still waits', () =>
    refunding(
      { hooks: { beforeTool: ({ input }) => input.usd === 13 && { deny: 'Unlucky.' } } },
      async ({ client, ran, report }) => {
        const edit = (given) => client.approve('chat', 'call-1-1', { input: given });
        await expect(edit({ usd: 400 })).rejects.toThrow(/still waits.*Too big/s);
        await expect(edit({ usd: 13 })).rejects.toThrow('Unlucky.');
        await expect(edit('40')).rejects.toThrow('must be an object');
        await expect(client.approve('chat', 'call-1-1', { usd: 40 })).rejects.toThrow('no option "usd"');
        expect([(await client.show('chat')).pendingApprovals, ran()]).toEqual([report.pendingApprovals, []]);
        await edit({ usd: 60 });
        await client.wait('chat');
        expect(ran()).toEqual([{ usd: 60, note: 'none' }]);
      },
    ));

  test('is still told to the model if the run is terminated later in that turn', () => {
    const tools = {
      refund: tool(undefined, { input, effect: 'once', approval: true }),
      ask: askUser(),
    };
    const calls = [...call('refund', { usd: 90 }).calls, ...asks[0].calls];
    return waiting({ script: [{ calls }, 'Done.'], tools }, async ({ client, world, model, until }) => {
      await client.approve('chat', 'call-1-1', { input: { usd: 40 } });
      await until(async () => (await client.show('chat')).pendingCalls);
      await world.terminate('chat');
      await client.resume('chat');
      await client.wait('chat');
      expect(resultsIn(model.requests[1])[0]).toMatch(/^ok.*changed the arguments.*\{"usd":40\}/s);
    });
  });

  test('can be a signal, if that names the call', () =>
    refunding({}, async ({ world, client, ran }) => {
      await world.store.signal('chat', 'approve', { input: { usd: 1 } });
      await world.store.signal('chat', 'approve', { call: 'call-1-1', input: { usd: 2 } });
      await client.wait('chat');
      expect(ran()).toEqual([{ usd: 2, note: 'none' }]);
    }));
});

describe('onWaiting and onEnd', () => {
  const tools = { pay: tool(undefined, { approval: true }) };

  test('are told of each wait and each reply, with the vars, and may decide', () => {
    const heard = [];
    let rig;
    const hooks = {
      onWaiting: async (report, { vars }) => {
        heard.push([report.status, vars]);
        await rig.world.store.signal(report.id, 'approve', report.pendingApprovals[0].id);
      },
      onEnd: ({ status, text }) => heard.push([status, text]),
    };
    return serving({ script: obeying(), tools, hooks }, async (given) => {
      const { client, agent, until } = (rig = given);
      await client.send(agent, 'chat', 'hi', { vars: { n: 1 } });
      await client.send(agent, 'chat', 'use pay');
      await until(() => heard.length === 3);
      expect(heard).toEqual([
        ['answered', 'Re: hi'],
        ['waiting', { n: 1 }],
        ['answered', 'Re: use pay'],
      ]);
    });
  });

  test('are retried, and cannot fail a run', async () => {
    const tries = { onWaiting: 0, onEnd: 0 };
    const failing = (name, times) => () => {
      if (++tries[name] <= times) throw new Error('Slack is down');
    };
    const hooks = { onWaiting: failing('onWaiting', 2), onEnd: failing('onEnd', Infinity) };
    const { report, steps } = await run({ script: [call('pay'), 'Done.'], tools, hooks });
    expect([report.status, tries]).toEqual(['answered', { onWaiting: 3, onEnd: 10 }]);
    expect(steps.map(({ message }) => message)).toContain('the hook onEnd failed: Slack is down');
  });

  test('onEnd hears of a stop and of a cancel', () => {
    const heard = [];
    const hooks = { onEnd: ({ status, diagnosis }) => heard.push([status, Boolean(diagnosis)]) };
    const script = ({ request }) => call(request.messages[0].content);
    return serving({ script, tools: { ...tools, look: tool() }, hooks }, async ({ client, agent }) => {
      await client.run(agent, 'look');
      await client.send(agent, 'chat', 'pay');
      await client.cancel('chat');
      await client.wait('chat');
      expect(heard).toEqual([
        ['stopped', true],
        ['cancelled', false],
      ]);
    });
  });

  test("a subagent's wait reaches the onWaiting above it", async () => {
    const heard = [];
    const script = ({ request, turn }) =>
      turn > 1 ? 'Done.' : request.system === 'Pay.' ? call('pay') : call('payer', { task: 'Go.' });
    const subagents = [anAgent({ name: 'payer', instructions: 'Pay.', tools })];
    await run({ script, subagents, hooks: { onWaiting: ({ id }) => heard.push(id) }, submit: { id: 'top' } });
    expect(heard).toEqual(['top/payer-1.1']);
  });
});

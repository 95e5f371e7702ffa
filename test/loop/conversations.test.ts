import { echo, hasResult, obeying, saidIn } from '../support/chat';
import { asksForSummary, call, endless, resultsIn, serving, tool } from '../support/in-process';

const DAY = 86_400_000;
const chatting = (options, work) =>
  serving({ script: echo, ...options }, (rig) =>
    work({ ...rig, send: (text, more = {}) => rig.client.send(rig.agent, 'chat', text, more) }),
  );

test('a conversation idles for days in one workflow, with no timer, and reads as answered', () =>
  chatting({}, async ({ send, client, world, sleep, model, agent }) => {
    expect(await send('one')).toMatchObject({ id: 'chat', status: 'answered', text: 'Re: one', turns: 1 });
    const [execution] = world.executions;
    const before = { ...execution.size };
    await sleep(10 * DAY);
    expect([execution.isOpen, execution.size]).toEqual([true, before]);
    expect(await client.wait('chat')).toMatchObject({ status: 'answered', text: 'Re: one' });

    const second = await send('two');
    expect(second).toMatchObject({ text: 'Re: two', turns: 2 });
    expect(second.workingMs).toBeLessThan(60_000);
    expect(second.spend.usd).toBeCloseTo(model.requests[0].usd + model.requests[1].usd, 9);
    expect(await client.show('chat')).toEqual(second);
    expect(world.executions).toHaveLength(1);
    expect(saidIn(await client.export('chat'))).toEqual(['one', 'two']);
    expect(await client.list({ status: 'answered' })).toMatchObject([{ id: 'chat', agent: agent.name }]);
    expect([await client.list({ status: 'running' }), await client.list({ stuck: true })]).toEqual([[], []]);
  }));

test('turns count for each message, and a message that uses them up does not stop the next', () => {
  const script = (cue) => (saidIn(cue.request).at(-1) === 'loop' ? endless('look')(cue) : echo(cue));
  return chatting(
    { script, limits: { turns: 3 }, tools: { look: tool((input) => input) } },
    async ({ send }) => {
      for (let n = 0; n < 5; n++) expect((await send(`m${n}`)).status).toBe('answered');
      expect(await send('loop')).toMatchObject({ status: 'stopped', reason: 'turns', turns: 8, text: '' });
      expect(await send('after')).toMatchObject({ status: 'answered', text: 'Re: after', turns: 9 });
    },
  );
});

test('dollars count over the conversation, and a message that met the limit is answered once it is raised', () => {
  const script = (cue) => ({ text: echo(cue), outputTokens: 1000 });
  return chatting({ script, limits: { usd: 0.05 } }, async ({ send, model, client }) => {
    const said = [];
    let report;
    do report = await send((said[said.length] = `m${said.length}`));
    while (report.status === 'answered');
    expect(report.reason).toBe('budget');
    expect((await send((said[said.length] = 'still there?'))).reason).toBe('budget');
    expect(model.requests.reduce((sum, { usd }) => sum + usd, 0)).toBeLessThanOrEqual(0.05);

    await client.resume('chat', { limits: { usd: 1 } });
    expect((await client.wait('chat')).text).toBe('Re: still there?');
    expect(saidIn(model.requests.at(-1).body)).toEqual(said);
    expect((await send('more', { limits: { usd: 2 } })).spend.limitUsd).toBe(2);
    expect((await client.show('chat')).spend.limitUsd).toBe(2);
  });
});

test('senders at once are put in order, and each gets its own reply', () =>
  chatting({ script: (cue) => ({ text: echo(cue), delayMs: 500 }) }, async ({ send, model }) => {
    const texts = ['a', 'b', 'c', 'd'];
    const reports = await Promise.all(texts.map((text) => send(text)));
    expect(reports.map(({ text }) => text)).toEqual(texts.map((text) => `Re: ${text}`));
    expect(saidIn(model.requests.at(-1).body).sort()).toEqual(texts);
    expect(model.requests).toHaveLength(4);
  }));

test('a messageId is taken once: at once, later, after other messages, a rollover and a cancel', () =>
  chatting({ context: { rolloverEvents: 20 } }, async ({ send, model, client, world, until }) => {
    const again = (id) => send(id, { messageId: id });
    const [first, twin] = await Promise.all([again('m1'), again('m1')]);
    const [second, secondTwin] = await Promise.all([again('m2'), again('m2')]);
    expect([twin, secondTwin]).toEqual([first, second]);
    for (let n = 3; n <= 8; n++) await again(`m${n}`);
    expect(world.executions.length).toBeGreaterThan(1);
    expect([await again('m1'), await again('m2')]).toEqual([first, second]);
    expect((await client.show('chat')).text).toBe('Re: m8');

    await client.cancel('chat');
    await until(async () => (await client.show('chat')).status === 'cancelled');
    expect([await again('m2'), (await again('m8')).text]).toEqual([second, 'Re: m8']);
    expect(model.requests).toHaveLength(8);
  }));

test.each(['cancel', 'terminate'])('after a %s, no message is lost or doubled', (how) => {
  const script = (cue) => ({ text: echo(cue), delayMs: cue.call === 2 ? 60_000 : 0 });
  return chatting({ script }, async ({ send, client, world, model, until, sleep }) => {
    await send('one');
    const waiting = [send('two', { messageId: 'm2' })];
    await until(() => model.requests.length === 2);
    waiting.push(send('three', { messageId: 'm3' }));
    await sleep(1000);
    await (how === 'cancel' ? client.cancel('chat') : world.terminate('chat'));
    for (const { status } of await Promise.all(waiting)) expect(status).toMatch(/cancelled|failed/);

    expect((await send('three', { messageId: 'm3' })).text).toBe('Re: three');
    expect((await send('four')).text).toBe('Re: four');
    expect(saidIn(model.requests.at(-1).body)).toEqual(['one', 'two', 'three', 'four']);
  });
});

test('a conversation that is terminated while idle goes on without asking the model again', () =>
  chatting({}, async ({ send, world, client, model }) => {
    const first = await send('one', { messageId: 'm1' });
    await send('two');
    await world.terminate('chat');
    await expect(client.resume('chat')).rejects.toThrow('answered every message');
    expect(await send('one', { messageId: 'm1' })).toEqual(first);
    expect((await send('three')).text).toBe('Re: three');
    expect(model.requests.map(({ body }) => saidIn(body).join())).toEqual([
      'one',
      'one,two',
      'one,two,three',
    ]);
  }));

test('a message keeps its answer when the reply to a later steer is terminated and resumed', () => {
  const script = (cue) => ({ text: `Reply ${cue.call}`, delayMs: cue.call === 3 ? 60_000 : 0 });
  return chatting({ script }, async ({ send, client, world, model, until }) => {
    await send('one');
    const second = await send('two', { messageId: 'm2' });
    await client.steer('chat', 'And another thing.');
    await until(() => model.requests.length === 3);
    await world.terminate('chat');
    await client.resume('chat');
    expect((await client.wait('chat')).text).toBe('Reply 4');
    expect(await send('two', { messageId: 'm2' })).toEqual(second);
  });
});

test('a message that is sent while no worker is up is answered by the next', () =>
  chatting({}, async ({ send, worker, addWorker, client, sleep }) => {
    await send('one');
    worker.crash();
    const reply = send('two');
    await sleep(5000);
    expect((await client.show('chat')).message).toMatch(/No worker/);
    addWorker();
    expect((await reply).text).toBe('Re: two');
  }));

test('a run that was submitted takes a message, and a steer or a resume wakes an idle conversation', () =>
  chatting({}, async ({ send, client, agent, model }) => {
    await client.run(agent, 'task', { id: 'chat' });
    expect((await send('one')).text).toBe('Re: one');
    await client.steer('chat', 'two');
    expect((await client.wait('chat')).text).toBe('Re: two');
    await client.resume('chat', { message: 'three' });
    expect((await client.wait('chat')).text).toBe('Re: three');
    expect(saidIn(model.requests.at(-1).body)).toEqual(['task', 'one', 'two', 'three']);
  }));

test('a message to a submitted run that is working does not keep its workflow open', () =>
  chatting(
    { script: (cue) => ({ text: echo(cue), delayMs: 500 }) },
    async ({ send, client, agent, world }) => {
      await client.submit(agent, 'task', { id: 'chat' });
      expect((await send('more')).text).toBe('Re: more');
      expect(world.executions.map(({ status }) => status)).toEqual(['COMPLETED']);
    },
  ));

test('"cancel that" withdraws a call that waits for approval, and the calls after it', () => {
  const tools = {
    refund: tool(undefined, { effect: 'once', approval: true }),
    mail: tool(undefined, { effect: 'write' }),
  };
  const calls = [
    { name: 'refund', input: {} },
    { name: 'mail', input: {} },
  ];
  return chatting(
    { script: (cue) => (cue.call === 1 ? { calls } : echo(cue)), tools },
    async ({ send, client, model }) => {
      const waiting = await send('refund it', { messageId: 'm1' });
      expect(waiting).toMatchObject({ status: 'waiting', pendingApprovals: [{ id: 'call-1-1' }] });
      // A retry is no new message.
      expect(await send('refund it', { messageId: 'm1' })).toEqual(waiting);

      expect(await send('Cancel that.')).toMatchObject({ status: 'answered', text: 'Re: Cancel that.' });
      await expect(client.approve('chat', 'call-1-1')).rejects.toThrow('withdrawn');
      expect([tools.refund.runs, tools.mail.runs]).toEqual([[], []]);
      expect(resultsIn(model.requests[1])).toEqual(Array(2).fill(expect.stringContaining('withdrawn')));
    },
  );
});

test('with no worker up, a message that came before an approval still withdraws the call', () => {
  const refund = tool(undefined, { approval: true });
  return chatting({ script: obeying(), tools: { refund } }, async ({ send, world }) => {
    await send('use refund');
    await world.store.signal('chat', 'send', { messageId: 'm2', content: 'No!' });
    await world.store.signal('chat', 'approve', 'call-1-1');
    expect((await send('No!', { messageId: 'm2' })).text).toBe('Re: No!');
    expect(refund.runs).toEqual([]);
  });
});

test.each([
  [undefined, 1],
  ['message', 2],
])(
  'a once tool with oncePer %s runs %i times over two messages that each call it twice',
  (oncePer, times) => {
    const refund = tool(undefined, { effect: 'once', oncePer });
    const script = (cue) => (cue.call % 3 === 0 ? echo(cue) : call('refund', { order: 1 }));
    return chatting({ script, tools: { refund } }, async ({ send }) => {
      await send('refund it');
      await send('and again');
      expect(refund.runs).toHaveLength(times);
      expect(new Set(refund.runs.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(times);
    });
  },
);

test('the guard does not take a question that is asked again for a loop', () =>
  chatting({ script: obeying(), tools: { look: tool() } }, async ({ send, agent }) => {
    for (let n = 0; n < 6; n++) expect((await send('use look')).lastWarning).toBeUndefined();
    expect(agent.tools.look.runs).toHaveLength(6);
  }));

test('a compaction never takes the message that is being answered', () => {
  const script = (cue) =>
    asksForSummary(cue.request)
      ? 'So far.'
      : hasResult(cue.request) || cue.request.messages.length === 4
        ? echo(cue)
        : call('read');
  const tools = { read: tool(() => 'word '.repeat(2000)) };
  return chatting({ script, tools, context: { compactAtTokens: 1000 } }, async ({ send, model }) => {
    for (let n = 1; n <= 6; n++) expect((await send(`m${n}`)).text).toBe(`Re: m${n}`);
    expect(model.requests.filter(({ body }) => asksForSummary(body)).length).toBeGreaterThan(1);
  });
});

test('what is stored grows in line with the messages', async () => {
  const stored = (count) =>
    chatting({ script: ['Some words. '.repeat(200)], limits: { usd: 100 } }, async ({ send, world }) => {
      for (let n = 0; n < count; n++) await send(`message ${n}`);
      return world.executions.reduce((sum, { size }) => sum + size.bytes, 0);
    });
  expect((await stored(200)) / (await stored(20))).toBeLessThan(12);
});

test('a bad message is refused before anything is stored, and a signal that is none is ignored', () =>
  chatting({}, async ({ send, client, world, model }) => {
    await expect(send(' ')).rejects.toThrow('blank');
    await expect(send('x'.repeat(300_000))).rejects.toThrow('over the limit of 256 KB');
    await expect(send('hi', { messageId: '' })).rejects.toThrow('messageId');
    await expect(send('hi', { messageID: 'm1' })).rejects.toThrow('did you mean "messageId"');
    expect(world.executions).toEqual([]);
    await send('one');
    await expect(client.send('other', 'chat', 'hi')).rejects.toThrow('belongs to the agent');
    await world.store.signal('chat', 'send', { text: 'hi' });
    expect((await client.wait('chat')).text).toBe('Re: one');
    expect(model.requests).toHaveLength(1);
  }));

test('too many unanswered messages are refused, and the others are still answered', () =>
  chatting(
    { script: [{ text: 'Yes.', delayMs: 5000 }], limits: { usd: 100 }, mock: { contextWindow: 1e6 } },
    async ({ send }) => {
      const outcomes = await Promise.allSettled([1, 2, 3, 4, 5, 6].map((n) => send(`${n} `.repeat(100_000))));
      const refused = outcomes.filter(({ status }) => status === 'rejected');
      expect(refused.length).toBeGreaterThan(0);
      for (const { reason } of refused) expect(reason.message).toMatch('Too many messages');
      expect(outcomes[0].value.status).toBe('answered');
    },
  ));

describe('a message whose reply was cut off by a termination', () => {
  const slow = (cue) => ({ text: echo(cue), delayMs: /^slow/.test(saidIn(cue.request).at(-1)) ? 60_000 : 0 });

  test('gives that report again once later messages have come, whether it is idle, working or closed', () =>
    chatting({ script: slow }, async ({ send, client, world, model, until }) => {
      const again = () => send('slow', { messageId: 'm1' });
      const first = again();
      await until(() => model.requests.length === 1);
      await world.terminate('chat');
      const cutOff = await first;
      expect(cutOff.reason).toBe('terminated');

      await send('two');
      expect(await again()).toEqual(cutOff);
      const third = send('slow again');
      await until(() => model.requests.length === 3);
      expect(await again()).toEqual(cutOff);
      await client.cancel('chat');
      await third;
      expect([await again(), model.requests.length]).toEqual([cutOff, 3]);
    }));

  test("does not give its sender the reply to someone else's", () =>
    chatting({ script: slow }, async ({ send, world, sleep }) => {
      const first = send('slow');
      await sleep(20_000);
      await world.terminate('chat');
      expect((await send('two')).text).toBe('Re: two');
      expect(await first).toMatchObject({ reason: 'terminated', text: '' });
    }));

  test('shares the reply of the message that withdrew its call', () => {
    const script = (cue) =>
      cue.call === 1 ? call('refund') : { text: echo(cue), delayMs: cue.call === 2 ? 60_000 : 0 };
    const tools = { refund: tool(undefined, { approval: true }) };
    return chatting({ script, tools }, async ({ send, world, model, until }) => {
      await send('refund it', { messageId: 'm1' });
      const second = send('No.', { messageId: 'm2' });
      await until(() => model.requests.length === 2);
      await world.terminate('chat');
      await second;
      expect((await send('refund it', { messageId: 'm1' })).text).toBe('Re: No.');
      expect([(await send('No.', { messageId: 'm2' })).text, model.requests.length]).toEqual(['Re: No.', 3]);
    });
  });

  test('keeps that report if the message that withdrew its call had not been read', () => {
    const tools = { refund: tool(undefined, { approval: true }) };
    const options = { script: obeying(), tools, context: { rolloverEvents: 20 } };
    return chatting(options, async ({ send, world, worker, addWorker, sleep }) => {
      const again = () => send('use refund', { messageId: 'm1' });
      await again();
      await sleep(1000);
      // It comes to the message, and is left at the milestone before a rollover.
      worker.crash();
      const second = send('No.');
      await sleep(1000);
      await world.terminate('chat');
      await second;
      addWorker();
      await send('three');
      expect((await again()).reason).toBe('terminated');
    });
  });

  test('can be resumed with the budget that it raised', () =>
    chatting({ limits: { usd: 0.0001 } }, async ({ send, client, world, worker, addWorker, sleep }) => {
      expect((await send('one')).reason).toBe('budget');
      worker.crash();
      const second = send('two', { limits: { usd: 1 } });
      await sleep(1000);
      await world.terminate('chat');
      await second;
      addWorker();
      await client.resume('chat');
      expect((await client.wait('chat')).text).toBe('Re: two');
    }));
});

import { textOf } from '../../src/core/transcript/messages';
import { API, textIn } from '../support/browser-chat';
import { echo, obeying, saidIn } from '../support/chat';
import { chatting, said, texts } from '../support/chatting';
import { digest, filesIn, png } from '../support/files';
import { asksForSummary, serving, tool } from '../support/in-process';

const numbered = (cue) => `${echo(cue)} (${cue.call})`;
const last = (model) => model.requests.at(-1).body;
const notesIn = ({ messages }) =>
  messages.map(({ content }) => textOf(content)).filter((text) => text.startsWith('[loopfuse]'));

const talking = (options, work) =>
  serving({ script: echo, ...options }, (rig) => {
    const say = (messageId, text, more) => rig.client.send(rig.agent, 'c', text, { messageId, ...more });
    return work({ ...rig, say, replace: (id, text) => say(id, text, { replace: true }) });
  });

describe('a message that replaces another', () => {
  test('takes the place of it and of all after it, and the spend stays', () =>
    talking({}, async ({ say, replace, model, client, stepsOf }) => {
      await say('a', 'yes');
      await say('b', 'yes');
      const before = await say('c', 'yes');
      const report = await replace('b', 'no');
      expect(report).toMatchObject({ status: 'answered', text: 'Re: no', turns: 4 });
      expect(report.spend.usd).toBeGreaterThan(before.spend.usd);
      expect(last(model).messages.map(({ content }) => textOf(content))).toEqual(['yes', 'Re: yes', 'no']);
      expect((await client.export('c')).messages).toHaveLength(4);
      expect((await stepsOf('c')).map(({ message }) => message)).toContain(
        'replaced the message "b" and all after it',
      );

      await say('d', 'and');
      await replace('b', 'maybe');
      expect(saidIn(last(model))).toEqual(['yes', 'maybe']);
      await replace('a', 'anew');
      expect(last(model).messages).toHaveLength(1);
    }));

  test('is refused if there is no such message, or no longer one', () =>
    talking({}, async ({ say, replace, model }) => {
      await expect(replace('a', 'x')).rejects.toThrow('no message "a" to replace');
      await say('a', 'one');
      await say('b', 'two');
      await replace('a', 'first');
      for (const id of ['b', 'z']) await expect(replace(id, 'x')).rejects.toThrow(`no message "${id}"`);
      await expect(replace(undefined, 'x')).rejects.toThrow('needs the messageId');
      expect(model.requests).toHaveLength(3);
    }));

  test.each([{}, { oncePer: 'message' }])('tells the model of effects, and repeats none: %j', (per) => {
    const paid = jest.fn(() => 'receipt 7');
    const tools = {
      pay: tool(paid, { effect: 'once', ...per }),
      look: tool(() => 'seen', { effect: 'read' }),
    };
    return talking({ tools, script: obeying() }, async ({ say, replace, model, world, client }) => {
      await say('a', 'use look');
      await say('b', 'use pay');
      await replace('a', 'use pay');
      await world.terminate('c');
      await replace('a', 'use pay');
      expect(paid).toHaveBeenCalledTimes(1);
      const [note, ...others] = notesIn(last(model));
      expect(others).toEqual([]);
      expect(note.match(/^- .*/gm)).toEqual(['- pay {} was carried out: "receipt 7"']);
      expect((await client.export('c')).messages).toHaveLength(5);
    });
  });

  test('goes back past a summary and a rollover', () => {
    const script = (cue) => (asksForSummary(cue.request) ? 'A summary with the secret.' : echo(cue));
    return talking(
      { script, context: { compactAtTokens: 3000 } },
      async ({ say, replace, model, client }) => {
        await say('a', 'one');
        await say('b', 'two');
        for (const n of [1, 2, 3]) await say(`long${n}`, 'the secret '.repeat(1000));
        expect(JSON.stringify(last(model))).toContain('A summary');
        await client.cancel('c');
        await client.wait('c');
        await replace('b', 'second');
        expect(last(model).messages.map(({ content }) => textOf(content))).toEqual([
          'one',
          'Re: one',
          'second',
        ]);
      },
    );
  });

  test('goes back under the agent of today, after retention and on a worker that knows nothing', () =>
    talking(
      { context: { rolloverEvents: 50 } },
      async ({ say, replace, model, world, worker, addWorker, agent }) => {
        for (let n = 0; n < 8; n++) await say(`m${n}`, `n${n}`);
        expect(world.deleteClosed()).toBeGreaterThan(0);
        worker.crash();
        addWorker({ ...agent, instructions: 'Be new.' });
        await replace('m1', 'other');
        expect(saidIn(last(model))).toEqual(['n0', 'other']);
        expect(JSON.stringify(last(model).system)).toContain('Be new.');
      },
    ));

  test('says so where no archive has that part of the history', () =>
    talking({}, async ({ say, replace, model, world, client, stepsOf }) => {
      await say('a', 'one');
      await client.cancel('c');
      await client.wait('c');
      await say('b', 'two');
      world.chunks.clear();
      world.deleteClosed();
      expect((await replace('a', 'first')).text).toBe('Re: first');
      expect(notesIn(last(model)).at(-1)).toContain('takes the place');
      expect((await stepsOf('c')).some(({ fact }) => fact.isUncut)).toBe(true);
    }));

  test('is not taken for a loop, however often it asks for the same call', () =>
    talking(
      { tools: { look: tool(() => 'seen', { effect: 'read' }) }, script: obeying() },
      async ({ say, replace }) => {
        await say('a', 'use look');
        for (let n = 0; n < 4; n++) await replace('a', 'use look');
        const { status, toolCalls, lastWarning } = await replace('a', 'use look');
        expect([status, toolCalls, lastWarning]).toEqual(['answered', 6, undefined]);
      },
    ));

  test('ends the reply under way, and none is made to a replaced message that waits', () => {
    const paid = jest.fn();
    const script = (cue) =>
      saidIn(cue.request).at(-1) === 'slow'
        ? { text: 'Word. '.repeat(50), chunkMs: 200, calls: [{ name: 'pay', input: {} }] }
        : echo(cue);
    const tools = { pay: tool(paid, { effect: 'once' }) };
    return talking({ tools, script }, async ({ say, replace, model, until, sleep }) => {
      const slow = say('a', 'slow');
      await until(() => model.requests.length === 1);
      const next = say('b', 'next');
      await sleep(500);
      expect((await replace('a', 'quick')).text).toBe('Re: quick');
      for (const report of [await slow, await next]) expect(report.reason).toBe('interrupted');
      expect(model.requests.map(({ body }) => body.messages.length)).toEqual([1, 1]);
      expect(paid).not.toHaveBeenCalled();
    });
  });

  test('withdraws a call that waits for approval', () => {
    const paid = jest.fn();
    const tools = { pay: tool(paid, { effect: 'once', approval: true }) };
    return talking({ tools, script: obeying() }, async ({ say, replace, model }) => {
      await say('a', 'one');
      expect((await say('b', 'use pay')).status).toBe('waiting');
      expect((await replace('b', 'two')).text).toBe('Re: two');
      expect(last(model).messages.map(({ content }) => textOf(content))).toEqual(['one', 'Re: one', 'two']);
      expect(paid).not.toHaveBeenCalled();
    });
  });
});

describe('through useChat', () => {
  test('regenerate() asks again each time, after a failure too', () => {
    const script = (cue) => (cue.call === 1 ? { error: { status: 400 } } : numbered(cue));
    return chatting({ script }, async ({ open, stored, model }) => {
      const chat = open();
      await chat.sendMessage({ text: 'hi' });
      expect(chat.status).toBe('error');
      for (const call of [2, 3]) {
        await chat.regenerate();
        expect(texts(chat.messages)).toEqual(['hi', `Re: hi (${call})`]);
        expect(last(model).messages).toHaveLength(1);
      }
      const ids = (messages) => messages.map((message) => [message.id, textIn(message)]);
      expect(ids(await stored())).toEqual(ids(chat.messages));
    });
  });

  test('an edit drops what followed, and a tab that still shows that is told to reload', () =>
    chatting({ script: echo }, async ({ open, stored, reload, client, until }) => {
      const chat = open();
      for (const text of ['one', 'two', 'three']) await chat.sendMessage({ text });
      const stale = await reload();
      await client.steer('c1', 'Be brief.');
      await until(async () => (await client.show('c1')).text === 'Re: Be brief.');
      await chat.sendMessage({ text: 'second', messageId: chat.messages[2].id });
      expect(texts(chat.messages)).toEqual(['one', 'Re: one', 'second', 'Re: second']);
      expect(texts(await stored())).toEqual(texts(chat.messages));
      await stale.regenerate();
      expect(stale.error.message).toContain('Reload the page');
    }));

  test('a request that is sent again is not paid for again', () =>
    chatting({ script: numbered }, async ({ open, post, handler, model }) => {
      const chat = open();
      await chat.sendMessage({ text: 'hi' });
      const again = async (body = chat.posts.at(-1)) => (await post(body)).text();
      await chat.sendMessage({ text: 'ho', messageId: chat.messages[0].id });
      expect(await again()).toContain('(2)');
      await chat.regenerate({ messageId: chat.messages[1].id });
      expect(await again()).toContain('(3)');

      const body = { id: 'c1', messages: [chat.messages[0]], trigger: 'regenerate-message' };
      for (const text of await Promise.all([again(body), again(body)])) expect(text).toContain('(4)');
      const headers = { user: 'ann', 'content-type': 'application/json', 'idempotency-key': 'k' };
      const keyed = () => handler(new Request(API, { method: 'POST', headers, body: JSON.stringify(body) }));
      for (let n = 0; n < 2; n++) expect(await (await keyed()).text()).toContain('(5)');
      expect(model.requests).toHaveLength(5);
    }));

  test('regenerate() sends a message that never arrived', () =>
    chatting({ script: echo }, async ({ open }) => {
      const chat = open({ messages: [said('m1', 'hi')] });
      await chat.regenerate();
      expect(texts(chat.messages)).toEqual(['hi', 'Re: hi']);
    }));

  test.each(['', 'see'])('regenerate() after a reload keeps the files of the message %j', (text) =>
    chatting({ script: () => 'A photo.' }, async ({ open, reload, model }) => {
      const photo = png({ width: 8, height: 8 });
      const url = `data:image/png;base64,${Buffer.from(photo).toString('base64')}`;
      await open().sendMessage({ text, files: [{ type: 'file', mediaType: 'image/png', url }] });
      const chat = await reload();
      await chat.regenerate();
      expect(chat.error).toBeUndefined();
      expect(model.requests).toHaveLength(2);
      expect(filesIn(last(model).messages)).toEqual([digest(photo)]);
    }),
  );
});

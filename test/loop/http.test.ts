import { validateUIMessages } from 'ai';
import { dataIn, textIn, toolsIn } from '../support/browser-chat';
import { chatting, refund, said, states, texts } from '../support/chatting';
import { digest, filesIn, MB, pdf, png } from '../support/files';
import { call, tool } from '../support/in-process';

const echo = ({ request }) =>
  `You said: ${request.messages.at(-1).content[0].text ?? request.messages.at(-1).content}`;
const LONG = 'All work and no play. '.repeat(40);

describe('replies', () => {
  test('text, tools, progress and spend reach the page, and a reload gives the same messages', () => {
    const look = tool(async (_, { progress }) => (progress({ done: 1 }), await seen, { found: true }));
    let go;
    const seen = new Promise((resolve) => (go = resolve));
    const script = [call('look', { q: 1 }, { text: 'Looking.' }), { text: LONG, chunkMs: 20 }, 'Again.'];
    return chatting({ script, tools: { look } }, async ({ open, stored, client, get, world }) => {
      const lengths = new Set();
      const chat = open({
        onChange(message) {
          lengths.add(textIn(message).length);
          if (toolsIn(message)[0]?.preliminary && toolsIn(message)[0].output.done === 1) go();
        },
      });
      const sending = chat.sendMessage({ text: 'Hello' });
      // A tool at work holds the virtual clock, which the handler looks by.
      while (look.runs.length === 0) await new Promise(setImmediate);
      await seen.finally(world.clock.letPass());
      await sending;
      expect(lengths.size).toBeGreaterThan(8);
      expect(toolsIn(chat.lastMessage)).toMatchObject([
        { type: 'tool-look', state: 'output-available', input: { q: 1 }, output: { found: true } },
      ]);
      await chat.sendMessage({ text: 'More' });
      expect([chat.status, chat.posts.length]).toEqual(['ready', 2]);
      expect(texts(chat.messages)).toEqual(['Hello', `Looking.|${LONG}`, 'More', 'Again.']);
      expect(dataIn(chat.lastMessage, 'spend').usd).toBe((await client.show('c1')).spend.usd);
      expect(await stored()).toEqual(chat.messages);
      await validateUIMessages({ messages: await stored() });
      expect((await get('/c1/stream')).status).toBe(204);
      expect(await (await get('/c1/stream?replay')).text()).toContain('Again.');
      expect([(await get('/new/stream')).status, await (await get('/new')).json()]).toEqual([204, []]);
    });
  });

  test('a closed tab cancels nothing, and a reload in mid-reply shows the reply once', () =>
    chatting({ script: [{ text: LONG, chunkMs: 200 }] }, async ({ open, reload, until, model }) => {
      const first = open();
      void first.sendMessage({ text: 'Hello' });
      await until(() => textIn(first.messages[1]));
      await first.stop();
      expect(textIn(first.lastMessage)).not.toBe(LONG);
      const chats = [await reload(), first];
      await Promise.all(chats.map((chat) => chat.resumeStream()));
      for (const chat of chats) expect(texts(chat.messages)).toEqual(['Hello', LONG]);
      expect(model.requests).toHaveLength(1);
    }));

  test('a retry that says the same goes on where it broke off', () =>
    chatting(
      {
        script: [
          { text: LONG.slice(0, 200), chunkMs: 50, fault: 'drop' },
          { text: LONG, chunkMs: 50 },
        ],
      },
      async ({ open }) => {
        const chat = open();
        await chat.sendMessage({ text: 'Hello' });
        expect([chat.status, textIn(chat.lastMessage)]).toEqual(['ready', LONG]);
      },
    ));

  test.each([{ fault: 'drop' }, { stopReason: 'max_tokens' }])(
    'a retry in other words replaces the first: %j',
    (end) =>
      chatting(
        { script: [{ text: LONG, chunkMs: 50, ...end }, 'Other words.'] },
        async ({ open, client }) => {
          const data = [];
          const chat = open({ onData: ({ type }) => data.push(type) });
          await chat.sendMessage({ text: 'Hello' });
          expect([chat.status, data.at(-1)]).toEqual(['error', 'data-restart']);
          expect(textIn(chat.lastMessage)).not.toContain('Other');
          await client.wait('c1');
          await chat.resumeStream();
          expect([chat.status, ...texts(chat.messages)]).toEqual(['ready', 'Hello', 'Other words.']);
        },
      ),
  );

  test('a message that is posted again is billed once, and gets the same reply', () =>
    chatting({ script: echo, context: { rolloverEvents: 50 } }, async ({ open, model, world, stored }) => {
      const [chat, twin] = [open(), open()];
      await Promise.all([chat, twin].map((each) => each.sendMessage(said('m0', 'zero'))));
      expect(twin.messages).toEqual(chat.messages);
      for (let n = 1; n < 12; n++) await chat.sendMessage(said(`m${n}`, `n${n}`));
      expect(world.executions.length).toBeGreaterThan(1);
      const all = chat.messages;
      expect(await stored()).toEqual(all);
      const late = open();
      await late.sendMessage(said('m1', 'n1'));
      expect(late.messages).toEqual(all.slice(2, 4));
      expect(model.requests).toHaveLength(12);
    }));

  test('two tabs each get the reply to their own message, and a third that reloads gets both', () =>
    chatting({ script: (cue) => ({ text: echo(cue), delayMs: 3000 }) }, async ({ open, reload, sleep }) => {
      const [one, other] = [open(), open()];
      const sending = [one.sendMessage({ text: 'one' })];
      await sleep(500);
      sending.push(other.sendMessage({ text: 'other' }));
      await sleep(500);
      const third = await reload();
      await Promise.all([...sending, third.resumeStream()]);
      expect(texts(one.messages)).toEqual(['one', 'You said: one']);
      expect(texts(other.messages)).toEqual(['other', 'You said: other']);
      expect(third.messages).toEqual([...one.messages, ...other.messages]);
    }));

  test('a stop is said in plain words, with the spend, and the next message goes on', () =>
    chatting(
      { script: [call('work'), 'Fine.'], tools: { work: tool() }, limits: { turns: 1 } },
      async ({ open, stored }) => {
        const chat = open();
        await chat.sendMessage({ text: 'Hello' });
        expect([chat.status, textIn(chat.lastMessage)]).toEqual([
          'ready',
          expect.stringContaining('too many steps'),
        ]);
        expect(dataIn(chat.lastMessage, 'stop')).toMatchObject({ status: 'stopped', reason: 'turns' });
        expect(dataIn(chat.lastMessage, 'spend').usd).toBeGreaterThan(0);
        await chat.sendMessage({ text: 'Go on' });
        expect(textIn(chat.lastMessage)).toBe('Fine.');
        expect(await stored()).toEqual(chat.messages);
      },
    ));

  test('every message to a conversation that has spent its budget is told so', () =>
    chatting({ script: ['Never.'], limits: { usd: 0.00001 } }, async ({ open, model, stored }) => {
      const chat = open();
      for (const text of ['One', 'Two', 'Three']) {
        await chat.sendMessage({ text });
        expect(dataIn(chat.lastMessage, 'stop')).toMatchObject({ reason: 'budget' });
      }
      expect(model.requests).toEqual([]);
      expect(await stored()).toEqual(chat.messages);
    }));

  test("a tool's error, a provider's and the server's own stay on the server", () => {
    const work = tool(() => Promise.reject(new Error('secret of the tool')));
    const script = [call('work'), { error: { status: 401, message: 'secret of the provider' } }, 'Better.'];
    return chatting({ script, tools: { work } }, async ({ open, stored, world, get, errors }) => {
      const chat = open();
      await chat.sendMessage({ text: 'Hello' });
      expect([chat.status, states(chat.lastMessage)]).toEqual(['error', ['output-error']]);
      expect(JSON.stringify([chat.error.message, chat.messages, await stored()])).not.toContain('secret');
      await chat.sendMessage({ text: 'Again' });
      expect([chat.status, textIn(chat.lastMessage)]).toEqual(['ready', 'Better.']);

      const streaming = await get('/c1/stream?replay');
      jest.spyOn(world.store, 'describe').mockRejectedValue(new Error('secret of the server'));
      for (const response of [streaming, await get('/c1')])
        expect(await response.text()).toMatch(/^(?![^]*secret)[^]*went wrong/);
      expect(errors).toHaveLength(2);
    });
  });

  test('a run that is terminated in mid-reply ends its stream', () =>
    chatting({ script: [{ delayMs: 50_000 }] }, async ({ open, sleep, world }) => {
      const chat = open();
      const sending = chat.sendMessage({ text: 'Hello' });
      await sleep(1000);
      await Promise.all([world.terminate('c1'), sending]);
      expect([chat.status, dataIn(chat.lastMessage, 'stop').reason]).toEqual(['error', 'terminated']);
    }));
});

describe('messages', () => {
  const attached = (bytes, filename, mediaType = 'application/octet-stream') => ({
    type: 'file',
    filename,
    mediaType,
    url: `data:${mediaType};base64,${bytes.toString('base64')}`,
  });

  test('files reach the model whatever the browser called them, and a reload names them', () =>
    chatting({ script: ['Seen.'] }, async ({ open, model, stored }) => {
      const [photo, invoice] = [png(), pdf(1)];
      const chat = open();
      await chat.sendMessage({ files: [attached(photo, 'a.jpg', 'image/jpeg'), attached(invoice, 'bill')] });
      await chat.sendMessage({ text: 'Thanks' });
      expect(texts(chat.messages)).toEqual(['', 'Seen.', 'Thanks', 'Seen.']);
      expect(filesIn(model.requests.at(-1).body.messages)).toEqual([photo, invoice].map(digest));
      const messages = await validateUIMessages({ messages: await stored() });
      expect(messages[0].parts).toMatchObject([
        { type: 'file', mediaType: 'image/png', filename: 'a.jpg' },
        { type: 'file', mediaType: 'application/pdf', filename: 'bill' },
      ]);
    }));

  test('a file that cannot be attached is refused by name, and the chat goes on', () =>
    chatting({ script: ['Seen.'] }, async ({ open, errors, stored }) => {
      const chat = open();
      const large = attached(png({ bytes: 4 * MB + 1 }));
      for (const [files, why] of [
        [[attached(Buffer.alloc(3), 'list.csv')], /"list.csv": it is not a PNG/],
        [[attached(png().subarray(0, 900), 'cut.png')], /"cut.png": .*damaged/],
        [[large, large], /8 MB in all/],
      ]) {
        await chat.sendMessage({ text: 'Look', files });
        expect(chat.error.message).toMatch(why);
      }
      await chat.sendMessage({ text: 'Never mind' });
      expect([texts(await stored()), errors]).toEqual([['Never mind', 'Seen.'], []]);
    }));

  test('a page that posts only the message that matters stays under the limit, and can still decide', () => {
    const prepareSendMessagesRequest = ({ id, messages, messageId }) => ({
      body: { id, messageId, messages: [messages.find((each) => each.id === messageId) ?? messages.at(-1)] },
    });
    const script = ['Seen.', call('refund'), 'Done.'];
    const options = { script, tools: { refund: refund() }, handler: { maxBodyBytes: 8000 } };
    return chatting(options, async ({ open, settled }) => {
      const chat = open({ transport: { prepareSendMessagesRequest } });
      for (const seed of [1, 2]) await chat.sendMessage({ files: [attached(png({ seed }))] });
      await chat.addToolApprovalResponse({ id: toolsIn(chat.lastMessage)[0].approval.id, approved: true });
      await settled(chat, 3);
      expect(texts(chat.messages)).toEqual(['', 'Seen.', '', 'Done.']);
    });
  });

  test('a message that is posted again in the middle of its reply gets all of that reply', () => {
    const script = [call('look', {}, { text: 'Looking.' }), { text: 'Found.', delayMs: 5000 }, 'Next.'];
    return chatting({ script, tools: { look: tool() } }, async ({ open, sleep, model }) => {
      const [chats, sending] = [[open(), open(), open(), open()], []];
      // The last two are a message that waits its turn, and its twin.
      for (const [at, chat] of chats.entries()) {
        sending.push(chat.sendMessage(said(at < 2 ? 'm1' : 'm2', 'Hello')));
        await sleep(500);
      }
      await Promise.all(sending);
      const replies = chats.map((chat) => textIn(chat.lastMessage));
      expect(replies).toEqual(['Looking.|Found.', 'Looking.|Found.', 'Next.', 'Next.']);
      expect(model.requests).toHaveLength(3);
    });
  });

  test('an old message that is posted again gets its reply at once, while the agent is busy or has stopped', () =>
    chatting({ script: ['First.', { delayMs: 50_000 }] }, async ({ open, sleep, client }) => {
      await open().sendMessage(said('m1', 'One'));
      const sending = open().sendMessage(said('m2', 'Two'));
      await sleep(500);
      const [busy, stopped] = [open(), open()];
      await busy.sendMessage(said('m1', 'One'));
      expect((await client.show('c1')).status).toBe('running');
      await Promise.all([client.cancel('c1'), sending]);
      await stopped.sendMessage(said('m1', 'One'));
      expect([busy, stopped].map((chat) => textIn(chat.lastMessage))).toEqual(['First.', 'First.']);
    }));

  test('one message too many is refused at once with the cause, and is not shown as waiting', () =>
    chatting({ script: [{ delayMs: 50_000 }] }, async ({ open, post, sleep, stored, client, errors }) => {
      const long = (id) => said(id, 'x '.repeat(120_000));
      const sending = [];
      for (const message of [said('m0', 'Hi'), long('m1'), long('m2'), long('m3')]) {
        sending.push(open().sendMessage(message));
        await sleep(500);
      }
      const chat = open();
      await chat.sendMessage(long('m4'));
      expect(chat.error.message).toContain('Too many messages');
      expect((await stored()).map(({ id }) => id)).toEqual(['m0', 'reply-m0', 'm1', 'm2', 'm3']);
      await Promise.all([client.cancel('c1'), ...sending]);
      expect([(await post({ messages: [long('m4')] })).status, errors]).toEqual([429, []]);
    }));
});

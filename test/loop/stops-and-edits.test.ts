// Where Stop, edits, deploys and terminations meet.
import { textOf } from '../../src/core/transcript/messages';
import { messagesOf } from '../../src/http/messages';
import { echo, saidIn } from '../support/chat';
import { texts } from '../support/chatting';
import { digest, document, filesIn, pdf, text } from '../support/files';
import { asksForSummary, serving } from '../support/in-process';

const talking = (options, work) =>
  serving({ script: echo, ...options }, (rig) => {
    const { client, agent, model, world, sleep } = rig;
    const say = (messageId, text, more) => client.send(agent, 'c', text, { messageId, ...more });
    /** The stop is there before a worker is, so no request carries the message. */
    async function sayAndStop(...message) {
      rig.worker.crash();
      const reply = say(...message);
      await sleep(1000);
      await client.stop('c');
      rig.worker = rig.addWorker();
      return reply;
    }
    const page = async () => texts(await messagesOf(world.store, 'c', {}));
    return work({
      ...rig,
      say,
      sayAndStop,
      page,
      heard: () => model.requests.map(({ body }) => saidIn(body)),
    });
  });

test('a message that was stopped before its request gets no second reply after a termination', () =>
  talking({}, async ({ say, sayAndStop, world, heard, model }) => {
    await say('a', 'one');
    const stopped = await sayAndStop('b', 'two');
    await world.terminate('c');
    await say('c', 'three');
    expect(heard()).toEqual([['one'], ['one', 'two', 'three']]);
    expect(textOf(model.requests[1].body.messages[3].content)).toContain('stopped your reply');
    expect([stopped.reason, await say('b', 'two')]).toEqual(['interrupted', stopped]);
  }));

test('an edit that was stopped and then terminated still takes the place of what it replaced', () =>
  talking({}, async ({ say, sayAndStop, world, heard, page }) => {
    for (const id of ['a', 'b', 'c']) await say(id, id);
    await sayAndStop('b', 'edited', { replace: true });
    await world.terminate('c');
    await say('d', 'd');
    expect(heard().slice(3)).toEqual([['a', 'edited', 'd']]);
    expect((await page()).filter((text) => /^(\w|edited)$/.test(text))).toEqual(['a', 'edited', 'd']);
  }));

test('what replaces the first message is first, though a cancel and a resume come before its request', () => {
  const forRun = jest.fn(() => ({}));
  return talking({ forRun }, async ({ say, model, world, client }) => {
    await say('a', 'one');
    // So it rolls over once it has gone back, and is cancelled as it archives.
    forRun.mockImplementationOnce(() => {
      world.latest('c').size.events += 30_000;
      jest.spyOn(world.store, 'putChunk').mockImplementationOnce(() => client.cancel('c'));
      return {};
    });
    expect((await say('a', 'first', { replace: true })).status).toBe('cancelled');
    await client.resume('c');
    await client.wait('c');
    const sent = model.requests.at(-1).body.messages.map(({ content }) => textOf(content));
    expect(sent).toEqual(['first', expect.stringContaining('resumed')]);
  });
});

test("a stopped message's file reaches the model, though a summary comes first", () => {
  const file = pdf(1, 'Invoice');
  const script = ({ request }) => (asksForSummary(request) ? 'A summary.' : 'Fine.');
  return talking({ script, context: { compactAtTokens: 3000 } }, async ({ say, sayAndStop, model }) => {
    await say('a', 'one');
    await say('b', 'word '.repeat(5000));
    await sayAndStop('c', [text('Read it.'), document(file)]);
    await say('d', 'Go on.');
    const [summary, last] = model.requests.slice(2).map(({ body }) => body);
    expect([asksForSummary(summary), filesIn(last.messages)]).toEqual([true, [digest(file)]]);
  });
});

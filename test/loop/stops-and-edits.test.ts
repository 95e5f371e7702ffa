// Where Stop, edits, deploys and terminations meet.
import { textOf } from '../../src/core/transcript/messages';
import { messagesOf } from '../../src/http/messages';
import { echo, saidIn } from '../support/chat';
import { texts } from '../support/chatting';
import { serving } from '../support/in-process';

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

test('what replaces the first message is first, though the instructions change before its request', () => {
  let version = 0;
  const forRun = () => ({ instructions: `Version ${++version}.` });
  return talking({ forRun, context: { rolloverEvents: 20 } }, async ({ say, model }) => {
    await say('a', 'Try 0');
    // Some of these roll over between going back and the request, and then ask for the instructions again.
    for (let n = 1; n <= 10; n++) {
      await say('a', `Try ${n}`, { replace: true });
      expect(textOf(model.requests.at(-1).body.messages[0].content)).toBe(`Try ${n}`);
    }
  });
});

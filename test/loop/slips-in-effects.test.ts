import { z } from 'zod';
import { agentQueue, hash } from '../../src/core/ids';
import { latestRulebook } from '../../src/core/rulebook';
import { sizeOf } from '../../src/core/text';
import { call, resultsIn, run, serving, tool } from '../support/in-process';

test.each([
  ['a Set', (ids) => new Set(ids)],
  ['a Map', (ids) => new Map(ids.map((id) => [id, true]))],
])('once calls whose input is parsed to %s are told apart by what it holds', async (_, parse) => {
  const refund = tool(undefined, {
    effect: 'once',
    input: z.object({ ids: z.array(z.string()).transform(parse) }),
  });
  const script = [...[['a', 'b'], ['c'], ['b', 'a']].map((ids) => call('refund', { ids })), 'Done.'];
  const { requests } = await run({ script, tools: { refund } });
  expect(refund.runs.map(({ input }) => [...input.ids.keys()])).toEqual([['a', 'b'], ['c']]);
  expect(resultsIn(requests[3])[0]).toMatch(/only once/);
});

describe('at the limit of remembered calls', () => {
  const { mostRemembered } = latestRulebook().tools;
  const KB = 1024;

  /** Each under two fingerprints, which is the most that one call takes. */
  const remembered = (calls) =>
    Object.fromEntries(Array.from({ length: 2 * calls }, (_, n) => [hash(`${n}`), hash(`${n >> 1}`, 32)]));

  function png(bytes) {
    const image = Buffer.alloc(bytes);
    image.write('89504e470d0a1a0a0000000d49484452000000100000001008', 'hex');
    return image;
  }

  /** Stops after one turn, and goes on from there with all but one place in the record taken. */
  async function nearlyFull({ world, client, agent }, turns) {
    await client.run(agent, 'Go.', { id: 'job', limits: { turns: 1 } });
    const { start } = world.store;
    world.store.start = (id, queue, { state, ...input }, task) => {
      const effects = remembered(mostRemembered - 1);
      return start(id, agentQueue(agent.name), { ...input, state: { ...state, effects } }, task);
    };
    await client.resume('job', { limits: { turns } });
    world.store.start = start;
    return client.wait('job');
  }

  test('the run fails before one more, and forgets none', () => {
    const refund = tool(undefined, { effect: 'once' });
    const refunds = [1, 2].map((n) => call('refund', { n }));
    const script = [call('read'), ...refunds, refunds[0], 'Done.'];
    return serving({ script, tools: { refund, read: tool() } }, async (rig) => {
      expect(await nearlyFull(rig, 10)).toMatchObject({
        status: 'failed',
        message: expect.stringContaining(`${mostRemembered} calls that must not be repeated`),
      });
      await rig.client.resume('job');
      expect((await rig.client.wait('job')).status).toBe('answered');
      expect(resultsIn(rig.model.requests.at(-1))[0]).toMatch(/only once/);
      expect(refund.runs.map(({ input }) => input)).toEqual([{ n: 1 }]);
    });
  });

  test('the state fits a payload, with the largest results and a full inbox', () => {
    let steer;
    const tools = {
      read: tool(),
      text: tool(() => 'x '.repeat(256 * KB)),
      picture: tool(async () => (await steer(), png(760 * KB))),
    };
    const script = [call('read'), { calls: [{ name: 'text' }, { name: 'picture' }] }, 'Done.'];
    const context = { resultBytes: 512 * KB, turnResultBytes: 512 * KB, compactAtTokens: 900_000 };
    return serving({ script, tools, context, limits: { usd: 20 } }, async (rig) => {
      steer = async () => {
        for (let n = 0; n < 8; n++) await rig.client.steer('job', 'y'.repeat(31 * KB));
      };
      expect((await nearlyFull(rig, 2)).reason).toBe('turns');
      await rig.client.resume('job', { limits: { turns: 3 } });
      expect((await rig.client.wait('job')).status).toBe('answered');
      // The text, the inbox and the record are all there, and the picture is only a reference.
      expect(Math.round(sizeOf(rig.world.latest('job~2').launch.input) / (100 * KB))).toBe(10);
    });
  });

  test("ten subagents' copies of the record, and their tasks, fit one message to Temporal", () => {
    const { mostInTurn } = latestRulebook().subagents;
    expect(mostInTurn * sizeOf(remembered(mostRemembered)) + 1024 * KB).toBeLessThan(4096 * KB);
  });
});

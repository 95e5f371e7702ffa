import { setTimeout as reallySleep } from 'node:timers/promises';
import { z } from 'zod';
import { missesIn } from '../../src/core/model/cache-use';
import { call, endless, run, serving, tool } from '../support/in-process';
import { sentOf } from '../support/long-run';

const instructions = 'Be kind to them. '.repeat(2830);
const twoTurns = ({ turn }) => (turn === 1 ? call('look') : 'Done.');
const MARK = { type: 'ephemeral' };

describe('the prefix that runs share', () => {
  test('is read by a later run, on another worker, with another task', () =>
    serving({ instructions, script: twoTurns, tools: { look: tool() } }, async (rig) => {
      const first = await rig.client.run(rig.agent, 'One.');
      rig.worker.crash();
      rig.addWorker();
      const second = await rig.client.run(rig.agent, 'Two.');
      expect(first.spend.cacheWriteTokens).toBeGreaterThan(12_000);
      expect(second.spend.cacheWriteTokens).toBeLessThan(100);
      expect(second.spend.usd / first.spend.usd).toBeLessThan(0.3);
      expect(first.spend.usd + second.spend.usd).toBeCloseTo(rig.model.billedUsd, 9);

      expect(sentOf(await rig.client.export(first.id, { turn: 2 }))).toEqual(
        sentOf(rig.model.requests[1].body),
      );
      expect((await rig.client.export(first.id)).system).toBe(instructions);
    }));

  test("comes before a run's own instructions and tools", () => {
    const forRun = ({ vars: { who } }) => ({
      instructions: `You serve ${who}.`,
      tools: { ask: tool(undefined, { description: `Asks ${who}.` }) },
    });
    const tools = { look: tool(undefined, { description: 'Looks. '.repeat(1000) }) };
    return serving({ script: ['Done.'], tools, forRun, vars: z.object({ who: z.string() }) }, async (rig) => {
      await rig.client.run(rig.agent, 'Go.', { vars: { who: 'Ann' } });
      const { spend } = await rig.client.run(rig.agent, 'Go.', { vars: { who: 'Bo' } });
      const { tools, system } = rig.model.requests[1].body;
      expect(tools.map(({ name, cache_control }) => [name, cache_control])).toEqual([
        ['look', MARK],
        ['ask', undefined],
      ]);
      expect(system.map(({ cache_control }) => cache_control)).toEqual([MARK, undefined]);
      expect(spend.cacheReadTokens).toBeGreaterThan(1750);
    });
  });

  test('is written once when many runs start together, even if the first to try is refused', () => {
    const script = ({ call }) =>
      reallySleep(30, call === 1 ? { error: { status: 529 } } : { text: 'Done.', delayMs: 60_000 });
    return serving({ instructions, script }, async ({ client, agent, model }) => {
      const reports = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => client.run(agent, `Task ${n}.`)));
      expect(reports.filter(({ spend }) => spend.cacheWriteTokens > 1000)).toHaveLength(1);
      // The others wait for its response to begin, not to end.
      expect(model.requests.at(-1).at - model.requests[0].at).toBeLessThan(5000);
    });
  });
});

test('a worker stops caching the last turn of runs that nearly always end there', () => {
  const look = tool((_, __, n) => `Page ${n}. `.repeat(2000));
  const script = ({ turn, request }) =>
    turn === 1 || (turn < 4 && request.messages[0].content === 'Long.') ? call('look', { turn }) : 'Done.';
  return serving({ instructions, script, tools: { look } }, async ({ client, agent, model }) => {
    const spends = [];
    for (let n = 0; n < 9; n++) spends.push((await client.run(agent, `Task ${n}.`)).spend);
    expect(spends.slice(1).map(({ cacheWriteTokens }) => cacheWriteTokens > 1000)).toEqual([
      ...Array(7).fill(true),
      false,
    ]);
    expect(spends[8].cacheReadTokens).toBe(spends[7].cacheReadTokens);
    expect(spends[8].usd).toBeLessThan(spends[7].usd);
    expect(model.requests.at(-1).body.messages[0].content).toBe('Task 8.');

    const { spend } = await client.run(agent, 'Long.');
    expect(spend.inputTokens - spend.cacheReadTokens - spend.cacheWriteTokens).toBeLessThan(5000);
  });
});

describe('with ten minutes between messages', () => {
  const talk = (context) =>
    serving({ instructions, script: ['Yes.'], context }, async ({ client, agent, model, sleep, stepsOf }) => {
      let report;
      for (let n = 0; n < 5; n++) {
        report = await client.send(agent, 'talk', `Message ${n}.`);
        await sleep(600_000);
      }
      expect(report.spend.usd).toBeCloseTo(model.billedUsd, 9);
      return {
        usd: model.billedUsd,
        said: (await stepsOf('talk')).filter(({ message }) => message.includes('cache')),
      };
    });

  test('the run says once why it misses, and the one-hour cache mends it', async () => {
    const [plain, hour] = [await talk(), await talk({ cache: '1h' })];
    expect(plain.said.map(({ message }) => message)).toEqual([
      expect.stringMatching(/10 min.* apart.*context\.cache to "1h"/),
    ]);
    expect(hour.said).toEqual([]);
    expect(hour.usd / plain.usd).toBeLessThan(0.4);
  });
});

test('the one-hour cache is reserved for at its own rate', async () => {
  const options = { instructions, script: ['Done.'], limits: { usd: 0.075, outputTokens: 100 } };
  expect((await run(options)).report.status).toBe('answered');
  const { report, model } = await run({ ...options, context: { cache: '1h' } });
  expect([report.reason, model.billedUsd]).toEqual(['budget', 0]);
});

test.each([
  ['short', { instructions: 'Go.' }, undefined],
  ['unsupported', {}, { input_tokens: 12_000, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 }],
  ['changed', {}, { cache_read_input_tokens: 0, cache_creation_input_tokens: 12_000 }],
  [undefined, {}, undefined],
])('the cause of misses is found to be %s', async (cause, options, usage) => {
  const look = tool(({ n }) => `page ${n}`);
  const { steps } = await run({
    instructions,
    script: endless('look', { usage }),
    tools: { look },
    limits: { turns: 5 },
    ...options,
  });
  expect(missesIn(steps)?.cause).toBe(cause);
  expect(steps.filter(({ message }) => message.includes('keeps missing'))).toHaveLength(usage ? 1 : 0);
});

// Each feature, through each maker's real adapter, against the scripted model in that maker's format.
import { z } from 'zod';
import { buildActivities } from '../../activities';
import { runCases } from '../../cli/eval/run-cases';
import { compileAgents } from '../../src/agent/compile-agent';
import { caseSchema } from '../../src/cases/case';
import { recordCase } from '../../src/cases/record';
import { textOf } from '../../src/core/transcript/messages';
import { testAgent } from '../../src/testing';
import { Rehearsal } from '../../src/testing/rehearsal';
import { readSpans } from '../../src/trace/read';
import { inOrder } from '../support/attaching';
import { digest, document, filesIn, image, pdf, png, text } from '../support/files';
import { anAgent, asksForSummary, call, resultsIn, serving, tool } from '../support/in-process';
import { itemsOf, refunding, sumOf } from '../support/jobs';
import { MAKERS } from '../support/makers';

const LOOK = call('look', { n: 1 }, { thinking: 'Look first.', outputTokens: 900 });
const lookThenAnswer = ({ turn }) => (turn === 1 ? LOOK : { thinking: 'Seen.', text: 'Done.' });
const STORY = Array.from({ length: 200 }, (_, at) => `word${at}`).join(' ');

describe.each([
  ['responses', 'openai'],
  ['chat', 'local'],
  ['gemini', 'gcp.gemini'],
])('%s', (format, traced) => {
  const served = (options, work) =>
    serving(
      {
        script: lookThenAnswer,
        tools: { look: tool() },
        on(server) {
          const model = MAKERS[format](server);
          return { model, subagents: options.subagents?.map((child) => anAgent({ ...child, model })) };
        },
        ...options,
      },
      async (rig) => {
        await work(rig);
        expect([...new Set(rig.model.requests.map((request) => request.format))]).toEqual([format]);
      },
    );
  const expectBill = ({ spend }, { billedUsd }) =>
    expect(spend).toMatchObject({ usd: billedUsd, unconfirmedUsd: 0 });

  test('tools: reasoning goes back unchanged after a crash, and the cached bill is exact', () => {
    let rig;
    const look = tool((_input, _context, n) => (n === 1 && (rig.worker.crash(), rig.addWorker()), 'Seen.'));
    return served({ tools: { look }, instructions: 'Be brief. '.repeat(600) }, async (given) => {
      const { client, agent, model } = (rig = given);
      const report = await client.run(agent, 'Go.');
      expect(report).toMatchObject({ status: 'answered', text: 'Done.', turns: 2 });
      const [first, second] = model.requests;
      expect(second.body.messages[1].content).toMatchObject([
        {
          thinking: 'Look first.',
          signature: expect.stringMatching(format === 'chat' ? /^$/ : /^(?!skip)./),
        },
        { name: 'look', input: { n: 1 } },
      ]);
      expect(resultsIn(second)).toEqual(['ok\nSeen.']);
      expect(second.usd).toBeLessThan(first.usd / 3);
      expectBill(report, model);
    });
  });

  test('long reasoning that is sent back cannot pass the limit', () => {
    const script = ({ call: n }) => call('look', { n }, { thinking: '', outputTokens: 30_000 });
    const prices = { input: 10, output: 1, cacheRead: 10 };
    return served({ script, prices, limits: { usd: 0.3 } }, async ({ client, agent, model }) => {
      expect((await client.run(agent, 'Go.')).reason).toBe('budget');
      expect(model.billedUsd).toBeLessThanOrEqual(0.3);
    });
  });

  test('typed output with an optional field, beside a strict tool, is asked for again until it fits', () => {
    const output = z.object({ total: z.number().min(1), note: z.string().optional() });
    const look = tool(undefined, {
      strict: true,
      input: z.object({ n: z.number(), why: z.string().optional() }),
    });
    return served({ output, tools: { look }, script: [LOOK, '{"total":0}', '{"total":2}'] }, async (rig) => {
      expect((await rig.client.run(rig.agent, 'Go.')).output).toEqual({ total: 2 });
      expect(JSON.stringify(rig.model.requests[0].sent)).toContain('total');
    });
  });

  test.each([
    ['an image', image, png(), png({ seed: 1 })],
    ['a PDF', document, pdf(2), pdf(3)],
  ])('%s in the task and in a result', (_, block, given, found) =>
    served(
      { tools: { look: tool(() => [text('Here.'), block(found)]) } },
      async ({ client, agent, model }) => {
        const report = await client.run(agent, [text('Go.'), block(given)]);
        expect(report.text).toBe('Done.');
        expect(filesIn(model.requests[1].body.messages)).toEqual([given, found].map(digest));
        expectBill(report, model);
      },
    ),
  );

  test('a conversation streams, is stopped, and goes on with what was said', () =>
    served({ script: ['Hello.', { thinking: 'Hm.', text: STORY, chunkMs: 200 }, 'Next.'] }, async (rig) => {
      const { client, agent, model, sleep } = rig;
      await client.send(agent, 'c', 'Hi.');
      const reply = client.send(agent, 'c', 'Tell.');
      await sleep(3000);
      await client.stop('c');
      const { reason, text: said } = await reply;
      expect([reason, STORY.startsWith(said), said.length > 24, said.length < 500]).toEqual([
        'interrupted',
        true,
        true,
        true,
      ]);
      expect((await client.send(agent, 'c', 'Go on.')).text).toBe('Next.');
      const heard = model.requests[2].body.messages.map(({ content }) => textOf(content));
      expect(heard.slice(0, 4)).toEqual(['Hi.', 'Hello.', 'Tell.', said]);
      await sleep(100_000);
      expectBill(await client.show('c'), model);
    }));

  test.each([
    ['at its threshold', { context: { compactAtTokens: 3000 } }],
    ['when the prompt is refused as too long', { mock: { contextTokens: 4000 } }],
  ])('compaction %s', (_, options) => {
    const script = inOrder([...[1, 2, 3, 4].map((n) => call('look', { n }, { thinking: 'On.' })), 'Done.']);
    const look = tool(({ n }) => `${n} `.repeat(2500));
    return served({ script, tools: { look }, ...options }, async ({ client, agent, model }) => {
      const report = await client.run(agent, 'Go.');
      expect(report.text).toBe('Done.');
      expect(model.requests.some(({ body }) => asksForSummary(body))).toBe(true);
      expect(JSON.stringify(model.requests.at(-1).sent)).toContain('A summary.');
      expectBill(report, model);
    });
  });

  test('each broken stream is tried again, runs no tool, and is covered by the report', () => {
    const faults = ['drop', 'close', 'stall', 'overloaded', 'garbled', 'gateway'];
    const script = [
      ...faults.flatMap((fault, n) => [{ ...LOOK, fault }, call('look', { n, whole: true })]),
      'Done.',
    ];
    return served(
      { script, limits: { usd: 50 }, timeouts: { idle: '1m' } },
      async ({ client, agent, model, world }) => {
        const began = world.clock.now();
        const report = await client.run(agent, 'Go.');
        expect(agent.tools.look.runs.map(({ input }) => input.whole)).toEqual(faults.map(() => true));
        expect(report.spend.usd).toBeGreaterThanOrEqual(model.billedUsd);
        expect(world.clock.now() - began).toBeLessThan(300_000);
      },
    );
  });

  test('subagents', () => {
    const script = [call('helper', { task: 'Help.' }), LOOK, 'Helped.', 'Done.'];
    const subagents = [{ name: 'helper', description: 'Helps.', tools: { look: tool() } }];
    return served({ script, subagents }, async ({ client, agent, model }) => {
      expectBill(await client.run(agent, 'Go.'), model);
      expect(resultsIn(model.requests[3])[0]).toContain('Helped.');
    });
  });

  test('jobs', () =>
    served({ script: refunding(), tools: { refund: tool() } }, async ({ client, agent, model }) => {
      const { items } = await client.map(agent, itemsOf(3), { id: 'job', limits: { usd: 5 } });
      expect(items.map(({ report }) => report.text)).toEqual(['Done 0.', 'Done 1.', 'Done 2.']);
      expect(sumOf(items)).toBeCloseTo(model.billedUsd, 9);
    }));

  test('a run is forked, exported, traced, evaluated and played again by testAgent', () =>
    served({}, async ({ client, agent, model, world }) => {
      const { id } = await client.run(agent, 'Go.');
      const fork = await client.wait(await client.fork(id, { turn: 2 }));
      expect([fork.text, model.requests[2].sent]).toEqual(['Done.', model.requests[1].sent]);

      const { messages } = await client.export(id);
      expect(messages.map(({ content }) => textOf(content))).toEqual(['Go.', '', '', 'Done.']);
      expect(JSON.stringify(await client.export(id, { turn: 2 }))).toContain('Look first.');

      const spans = [];
      for await (const span of readSpans(world.store, await world.store.describe(id), 'run', {}))
        spans.push(span);
      expect(spans.find(({ name }) => name === `chat ${agent.model.modelId}`).attributes).toMatchObject({
        'gen_ai.provider.name': traced,
        'gen_ai.usage.output_tokens': 900,
      });

      const recorded = JSON.parse(JSON.stringify((await recordCase(world.store, id)).recorded));
      const rehearsal = new Rehearsal('none');
      const activities = buildActivities(compileAgents([agent]), { aroundTool: rehearsal.around });
      rehearsal.takeOver(activities.implementations);
      world.addWorker(activities, ['eval']);
      const { signal } = new AbortController();
      const settings = { maxUsd: 5, repeat: 1, concurrency: 1, baseline: [], signal, onTrial() {} };
      const jobs = [{ given: { name: 'look', ...caseSchema.parse(recorded) }, agent, taskQueue: 'eval' }];
      const outcome = await runCases([{ price: 0, jobs }], { store: world.store, rehearsal, ...settings });
      expect(outcome).toMatchObject({ passed: true, cases: [{ turns: 2, toolCalls: 1 }] });

      expect((await testAgent(agent, { case: recorded })).report.text).toBe('Done.');
      expect(model.requests).toHaveLength(5);
    }));
});

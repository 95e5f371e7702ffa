import { z } from 'zod';
import { compare } from '../../bench/escalation';
import { entriesOf } from '../../src/console/entries';
import { readTimeline } from '../../src/history/run/timeline';
import { testAgent } from '../../src/testing';
import { digest, filesIn, image, png, text } from '../support/files';
import {
  anAgent,
  asksForSummary,
  call,
  endless,
  resultsIn,
  run,
  serving,
  TEST_PRICES,
  tool,
} from '../support/in-process';
import { MAKERS } from '../support/makers';

const [CHEAP, DEAR] = ['claude-sonnet-5-6', 'claude-opus-5-6'];
const escalate = { model: DEAR, prices: TEST_PRICES };
const said = ({ body }) => JSON.stringify(body.messages);
const byModel = (cheap, dear) => (cue, rig) => (cue.request.model === CHEAP ? cheap : dear)(cue, rig);
const firstDear = (requests) => requests.find(({ body }) => body.model !== CHEAP);
const looping = () => call('look', {}, { thinking: 'Again.' });
const tools = () => ({ look: tool(() => 'what was seen'), pay: tool(() => 'receipt 7', { effect: 'once' }) });

test('the next try has the task, its files, the steers and the effects, and repeats no once call', () => {
  const own = tools();
  const photo = png({});
  const script = byModel(
    async ({ turn }, { client }) =>
      turn > 1 ? looping() : (await client.steer('run', 'In euros.'), call('pay')),
    ({ turn }) => (turn > 1 ? 'Done.' : call('pay')),
  );
  return serving({ script, tools: own, escalate: { ...escalate, effort: 'high' } }, async (rig) => {
    const { client, agent, model, world, stepsOf } = rig;
    const report = await client.run(agent, [text('Pay this.'), image(photo)], { id: 'run' });
    const fresh = firstDear(model.requests);
    expect(fresh.body.messages.map(({ role }) => role)).not.toContain('assistant');
    expect(fresh.body.output_config.effort).toBe('high');
    expect(filesIn(fresh.body.messages)).toEqual([digest(photo)]);
    expect(said(fresh)).toMatch(/Pay this.*In euros.*kept repeating itself.*- pay .*receipt 7/);
    expect(said(fresh)).not.toContain('what was seen');
    expect([own.pay.runs.length, resultsIn(model.requests.at(-1))[0]]).toEqual([
      1,
      expect.stringMatching(/^error/),
    ]);

    const bill = (name) =>
      model.requests.reduce((sum, { body, usd }) => sum + (body.model === name ? usd : 0), 0);
    const [cheap, dear] = [CHEAP, DEAR].map((name) => expect.closeTo(bill(name), 8));
    expect(report).toMatchObject({
      status: 'answered',
      escalations: 1,
      tries: [
        { model: CHEAP, reason: 'loop', turns: 5, usd: cheap },
        { model: DEAR, effort: 'high', turns: 2, usd: dear },
      ],
    });
    expect(await client.show('run')).toEqual(report);
    const rows = await client.spend({ by: 'model' });
    expect(Object.fromEntries(rows.map(({ key, usd }) => [key, usd]))).toEqual({
      [CHEAP]: cheap,
      [DEAR]: dear,
    });
    const line =
      /opus-5-6 at high effort takes over from claude-sonnet-5-6 \(5 turns, \$0.\d+, ended as loop\)/;
    expect(JSON.stringify(await stepsOf('run'))).toMatch(line);
    const page = JSON.stringify(entriesOf(await readTimeline(world.store, 'run')));
    expect(page).toMatch(line);
    expect(page.split('In euros.')).toHaveLength(2);
  });
});

test.each([
  ['not_done', 'Wrong.', { done: ({ text }) => text === '{}' || 'Count again.' }, 'Count again.'],
  ['empty', {}, {}, 'were empty'],
  ['truncated', { text: 'Long.', outputTokens: 9000 }, { limits: { outputTokens: 2000 } }, 'cut off'],
  ['output', 'No JSON.', { output: z.object({}) }, 'did not fit'],
])('a stop as %s goes down the list, to any maker', async (reason, reply, options, why) => {
  const { report, requests } = await run({
    ...options,
    script: ({ request }) => (request.model === 'gpt-5.6' ? '{}' : reply),
    on: (server) => ({
      escalate: [{ effort: 'max' }, { model: MAKERS.responses(server), prices: TEST_PRICES }],
    }),
  });
  expect(report).toMatchObject({ status: 'answered', escalations: 2, tries: [{ reason }, { reason }, {}] });
  expect(said(requests.at(-1)).split('Do it.')).toHaveLength(2);
  expect(said(requests.at(-1))).toContain(why);
});

test('the last entry stops as any run does, and other stops do not escalate', async () => {
  const looped = await run({ script: looping, tools: tools(), escalate });
  expect(looped.report).toMatchObject({ reason: 'loop', escalations: 1, turns: 8 });
  const limited = await run({ script: endless('look'), tools: tools(), escalate, limits: { turns: 2 } });
  expect(limited.report).toMatchObject({ reason: 'turns', escalations: 0 });
});

test.each([
  [{ usd: 0.1 }, 'more money than is left'],
  [{ turns: 4 }, 'limit of 4 turns'],
])('no try begins that %j leaves no room for', async (limits, why) => {
  const dear = { model: DEAR, prices: { input: 30, output: 150 } };
  const { report, requests } = await run({ script: looping, tools: tools(), escalate: dear, limits });
  expect(report).toMatchObject({ reason: 'loop', escalations: 0, fact: { code: 'loop' } });
  expect(report.message).toMatch(new RegExp(`did not escalate to ${DEAR}.*${why}`));
  expect(firstDear(requests)).toBeUndefined();
});

test('a steer that a summary took from the context reaches the next try', async () => {
  const script = byModel(
    async ({ request, call: n }, { client }) => {
      if (n === 1) await client.steer('run', 'In euros.');
      return asksForSummary(request)
        ? 'Summary.'
        : n < 3
          ? call('look', { n }, { outputTokens: n * n * 800 })
          : looping();
    },
    () => 'Done.',
  );
  const { requests } = await run({
    script,
    tools: tools(),
    escalate,
    context: { compactAtTokens: 3000 },
    submit: { id: 'run' },
  });
  expect(said(requests.at(-2))).not.toContain('In euros.');
  expect(said(firstDear(requests))).toContain('In euros.');
});

test('a conversation keeps its earlier talk, and its next message is on the first model again', () => {
  const isHard = ({ messages }) =>
    /Hard/.test(JSON.stringify(messages)) && !/Solved/.test(JSON.stringify(messages));
  const script = byModel(
    ({ request }) => (isHard(request) ? looping() : { text: 'Easy.', thinking: 'So.' }),
    () => ({ text: 'Solved.', thinking: 'Hm.' }),
  );
  return serving(
    { script, tools: tools(), escalate },
    async ({ client, agent, model, worker, addWorker }) => {
      await client.send(agent, 'talk', 'Hello.');
      const hard = await client.send(agent, 'talk', 'Hard.');
      expect(hard).toMatchObject({ text: 'Solved.', escalations: 1, tries: [{ turns: 4 }, { turns: 1 }] });
      expect(said(model.requests.at(-1))).toMatch(/Hello.*Easy.*Hard.*earlier try/);
      expect(said(model.requests.at(-1))).not.toContain('what was seen');
      worker.crash();
      addWorker();
      const next = await client.send(agent, 'talk', 'Thanks.');
      expect([next.text, next.escalations, next.tries]).toEqual(['Easy.', 1, undefined]);
      expect(said(model.requests.at(-1))).toMatch(/Hello.*Easy.*Hard.*Solved.*Thanks/);
    },
  );
});

test('a run that is terminated in its second try is resumed in that try', () => {
  let isFirst = true;
  const script = byModel(looping, async (_, { world }) => {
    if (isFirst) await world.terminate('run');
    isFirst = false;
    return 'Done.';
  });
  return serving({ script, tools: tools(), escalate }, async ({ client, agent, model }) => {
    expect(await client.run(agent, 'Go.', { id: 'run' })).toMatchObject({
      reason: 'terminated',
      escalations: 1,
    });
    await client.resume('run');
    expect(await client.wait('run')).toMatchObject({ status: 'answered', escalations: 1 });
    expect(said(model.requests.at(-1))).toMatch(/Go\..*earlier try.*resumed/);
  });
});

test("a job's items and their subagents escalate, within what they were lent", () => {
  const script = byModel(looping, ({ request, turn }) =>
    turn === 1 && request.system !== 'Help.' ? call('helper', { task: 'Part.' }) : 'Done.',
  );
  const subagents = [anAgent({ name: 'helper', instructions: 'Help.', tools: tools(), escalate })];
  return serving({ script, tools: tools(), subagents, escalate }, async ({ client, agent, model }) => {
    const { report, items } = await client.map(agent, ['One.', 'Two.'], { id: 'job', limits: { usd: 1 } });
    expect(items.map(({ report }) => [report.status, report.escalations])).toEqual(
      Array(2).fill(['answered', 1]),
    );
    expect(resultsIn(model.requests.at(-1))).toEqual(['ok\nDone.']);
    expect(report.spend.usd).toBeCloseTo(model.billedUsd, 8);
  });
});

describe('resume with a model', () => {
  const options = { tools: tools(), prices: undefined };

  test.each(['run', 'send'])('begins again after a loop, in what %s began', (how) =>
    serving({ ...options, script: byModel(looping, () => 'Done.') }, async ({ client, agent, model }) => {
      await (how === 'run' ? client.run(agent, 'Go.', { id: 'run' }) : client.send(agent, 'run', 'Go.'));
      await expect(client.resume('run', { model: 'claude-opsu-5-6' })).rejects.toThrow('Did you mean');
      await client.resume('run', { model: DEAR });
      expect(await client.wait('run')).toMatchObject({
        status: 'answered',
        escalations: 1,
        spend: { usd: model.billedUsd },
      });
      expect(said(model.requests.at(-1))).toMatch(/Go\..*kept repeating/);
      expect(said(model.requests.at(-1))).not.toContain('what was seen');
      if (how === 'send') expect((await client.send(agent, 'run', 'More.')).text).toBe('Done.');
    }),
  );

  test('keeps the work after a limit, and fails plainly on a worker that cannot call the model', () =>
    serving(
      { ...options, script: byModel(endless('look'), () => 'Done.') },
      async ({ client, agent, model }) => {
        const { id } = await client.run(agent, 'Go.', { limits: { turns: 2 } });
        await client.resume(id, { model: 'openai:gpt-5.6', limits: { turns: 9 } });
        expect(await client.wait(id)).toMatchObject({
          reason: 'validation',
          turns: 2,
          message: expect.stringMatching(/openai/i),
        });
        await client.resume(id, { model: DEAR });
        expect(await client.wait(id)).toMatchObject({ status: 'answered', turns: 3 });
        expect(said(model.requests.at(-1))).toContain('what was seen');
      },
    ));
});

test('a model at a tenth of the price that fails a fifth of the tasks finishes all, for under 0.4 of the bill', async () => {
  const { cheap, dear, escalating } = await compare(testAgent, 10);
  expect([cheap.finished, escalating.finished, escalating.escalations]).toEqual([8, 10, 2]);
  expect(escalating.usd).toBeLessThanOrEqual(0.4 * dear.usd);
});

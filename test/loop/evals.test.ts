import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { buildActivities } from '../../activities';
import { entrantsFor } from '../../cli/eval/entrants';
import { readCases } from '../../cli/eval/files';
import { onModel } from '../../cli/eval/models';
import { junitXml, summary } from '../../cli/eval/output';
import { runCases } from '../../cli/eval/run-cases';
import { modelList } from '../../cli/input/flags';
import { compileAgents } from '../../src/agent/compile-agent';
import { noResults } from '../../src/agent/define';
import { caseSchema } from '../../src/cases/case';
import { recordCase } from '../../src/cases/record';
import { testAgent } from '../../src/testing';
import { inProcessClient } from '../../src/testing/in-process/model-client';
import { Rehearsal } from '../../src/testing/rehearsal';
import { image, png } from '../support/files';
import { anAgent, call, endless, resultsIn, serving, tool } from '../support/in-process';
import { look, LONG_RUN, longScript } from '../support/long-run';
import { MAKERS } from '../support/makers';
import { listen } from '../support/mcp-server';

const REFUND = call('refund', { order: 'A-1' });
const byTurn =
  (...replies) =>
  ({ request }) =>
    replies[request.messages.filter(({ role }) => role === 'assistant').length] ?? 'Done.';
const script = byTurn(call('look'), REFUND);
const desk = (options) => ({
  look: tool((_input, _context, n) => `Look ${n}.`),
  refund: tool(() => 'Refunded.', { effect: 'once', ...options }),
});
const ask = { description: 'Ask.', input: z.looseObject({}), external: true };
const runsOf = ({ tools }) => Object.values(tools).map(({ runs }) => runs.length);
const lastResult = (model) => resultsIn(model.requests.at(-1))[0];

/** As it would come back from a file. */
const caseOf = async ({ world }, id) =>
  JSON.parse(JSON.stringify((await recordCase(world.store, id)).recorded));

async function record(rig, options) {
  const { id } = await rig.client.run(rig.agent, 'Refund.', options);
  return caseOf(rig, id);
}

/** What the command does, with a worker of its own beside the agent's real one. */
function evaluate({ agent, model, world }, cases, { live = 'reads', models = [], ...options } = {}) {
  const rehearsal = new Rehearsal(live);
  const client = inProcessClient(model, world.clock);
  const named = [cases].flat().map((given, at) => ({ name: `${at}`, ...caseSchema.parse(given) }));
  const file = { agents: [agent, ...(agent.subagents ?? [])] };
  const { entrants, posts } = entrantsFor(file, named, models, (agents) =>
    buildActivities(compileAgents(agents), { client, aroundTool: rehearsal.around }),
  );
  for (const { activities, taskQueue } of posts) {
    rehearsal.takeOver(activities.implementations);
    world.addWorker(activities, [taskQueue]);
  }
  const { signal } = new AbortController();
  const defaults = { maxUsd: 5, repeat: 1, concurrency: 4, baseline: [], signal, onTrial() {} };
  return runCases(entrants, { store: world.store, rehearsal, ...defaults, ...options });
}

describe('effects', () => {
  test.each([
    ['reads', [3, 1], 'Look 3.'],
    ['none', [1, 1], 'Look 1.'],
    ['all', [3, 3], 'Look 3.'],
  ])('with %s live, look and refund have run %j times', (live, runs, seen) =>
    serving({ script, tools: desk() }, async (rig) => {
      const outcome = await evaluate(rig, await record(rig), { live, repeat: 2 });
      expect(outcome).toMatchObject({ passed: true, cases: [{ turns: 3, toolCalls: 2, refused: [] }] });
      expect(runsOf(rig.agent)).toEqual(runs);
      expect(rig.model.requests.slice(-2).flatMap(resultsIn)).toEqual([`ok\n${seen}`, 'ok\nRefunded.']);
    }),
  );

  test.each(['idempotent', 'write', 'once'])(
    'a call that the case lacks is refused, with the effect %s',
    (effect) =>
      serving({ script, tools: desk({ effect }) }, async (rig) => {
        const other = { name: 'refund', input: { order: 'A-2' }, result: 'Refunded.' };
        const { cases } = await evaluate(rig, [{ task: 'Refund.' }, { task: 'Refund.', calls: [other] }]);
        expect(cases.map(({ refused }) => refused)).toEqual([REFUND.calls, REFUND.calls]);
        expect(runsOf(rig.agent)).toEqual([2, 0]);
      }),
  );

  test('identical writes get their results in order, and one more than was recorded is refused', () =>
    serving({ script: byTurn(REFUND, REFUND, REFUND), tools: desk({ effect: 'write' }) }, async (rig) => {
      const calls = ['First.', { n: 2 }].map((result) => ({ ...REFUND.calls[0], result }));
      await evaluate(rig, { task: 'Refund.', calls });
      expect(rig.model.requests.slice(1).flatMap(resultsIn)).toEqual([
        'ok\nFirst.',
        'ok\n{"n":2}',
        expect.stringContaining('Not run'),
      ]);
    }));

  test('errors, empty results and images are played as the model saw them, without a second afterTool', () => {
    const tools = {
      fail: tool(() => Promise.reject(new Error('Declined.')), { effect: 'write' }),
      none: tool(() => noResults()),
      shot: tool(() => [{ type: 'text', text: 'A page.' }, image(png())]),
      text: tool(),
    };
    const hooks = { afterTool: ({ name, result }) => (name === 'text' ? `${result}!` : undefined) };
    const calls = Object.keys(tools).map((name) => ({ name, input: {} }));
    return serving({ script: byTurn({ calls }), tools, hooks }, async (rig) => {
      await evaluate(rig, await record(rig), { live: 'none' });
      const told = ({ body }) => body.messages.at(-1).content.map(({ content }) => content);
      expect(told(rig.model.requests[3])).toEqual(told(rig.model.requests[1]));
      expect(runsOf(rig.agent)).toEqual([1, 1, 1, 1]);
    });
  });

  test("an MCP server's tool is not called again", async () => {
    const http = await listen();
    const mcpServers = { kit: { url: http.url, effect: 'write' } };
    await serving({ script: byTurn(call('kit__count')), mcpServers }, async (rig) => {
      const recorded = await record(rig);
      await evaluate(rig, { ...recorded, calls: [{ ...recorded.calls[0], result: 'Recorded.' }] });
      expect([recorded.calls[0].result, lastResult(rig.model)]).toEqual([
        expect.stringContaining('1'),
        'ok\nRecorded.',
      ]);
    }).finally(http.close);
  });

  test("a subagent's calls are recorded and not repeated, and it plays in testAgent", () => {
    const helper = anAgent({ name: 'helper', description: 'Helps.', instructions: 'Help.', tools: desk() });
    const family = (cue) =>
      (cue.request.system === 'Help.' ? script : byTurn(call('helper', { task: 'Refund A-1.' })))(cue);
    return serving({ script: family, subagents: [helper] }, async (rig) => {
      const recorded = { ...(await record(rig)), expect: { calls: ['helper', 'refund'] } };
      expect(await evaluate(rig, recorded)).toMatchObject({ passed: true, cases: [{ refused: [] }] });
      const { calls } = await testAgent(rig.agent, { case: recorded });
      expect(calls.at(-1)).toMatchObject({ name: 'refund', result: 'Refunded.' });
      expect(runsOf(helper)).toEqual([3, 1]);
    });
  });
});

describe('people', () => {
  const waitsFor = ({ client, until }, field) => until(async () => (await client.show('real'))[field]?.[0]);

  test.each([
    ['approve', true, 1],
    ['approve', () => true, 1],
    ['deny', true, 0],
  ])(
    'what a person chose (%s, approval %s) is played, and nobody is asked or told',
    (choice, approval, runs) => {
      const hooks = { onWaiting: jest.fn(), onEnd: jest.fn() };
      return serving({ script, tools: desk({ approval }), hooks }, async (rig) => {
        await rig.client.submit(rig.agent, 'Refund.', { id: 'real' });
        await rig.client[choice]('real', (await waitsFor(rig, 'pendingApprovals')).id);
        await rig.client.wait('real');
        await rig.until(() => hooks.onEnd.mock.calls.length);
        const told = lastResult(rig.model);
        for (const live of ['reads', 'all']) {
          const { cases } = await evaluate(rig, await caseOf(rig, 'real'), { live });
          expect([cases[0].refused, lastResult(rig.model)]).toEqual([[], told]);
        }
        expect(rig.agent.tools.refund.runs).toHaveLength(runs);
        expect([hooks.onWaiting.mock.calls.length, hooks.onEnd.mock.calls.length]).toEqual([1, 1]);
      });
    },
  );

  test('the answer to an external call is played', () =>
    serving({ script: byTurn(call('ask')), tools: { ask } }, async (rig) => {
      await rig.client.submit(rig.agent, 'Ask.', { id: 'real' });
      await rig.client.answer('real', (await waitsFor(rig, 'pendingCalls')).id, 'Blue.');
      await rig.client.wait('real');
      const recorded = await caseOf(rig, 'real');
      expect(await evaluate(rig, recorded)).toMatchObject({ passed: true });
      expect([rig.model.requests.length, lastResult(rig.model)]).toEqual([4, 'ok\nBlue.']);
      expect((await testAgent(rig.agent, { case: recorded })).calls[0].result).toBe('Blue.');
    }));

  test('without a recording, a call that needs a person is refused at once, even with live tools', () =>
    serving(
      { script: byTurn(call('ask'), REFUND), tools: { ask, ...desk({ approval: true }) } },
      async (rig) => {
        const began = rig.world.clock.now();
        const { cases } = await evaluate(rig, { task: 'Go.' }, { live: 'all' });
        expect(cases[0].refused.map(({ name }) => name)).toEqual(['ask', 'refund']);
        expect(rig.agent.tools.refund.runs).toEqual([]);
        expect(rig.world.clock.now() - began).toBeLessThan(60_000);
      },
    ));

  test('a conversation keeps its vars and its later messages', () => {
    const options = { script: byTurn('Which?', REFUND), tools: desk(), vars: z.object({ who: z.string() }) };
    return serving(options, async (rig) => {
      for (const text of ['Refund.', 'A-1.'])
        await rig.client.send(rig.agent, 'real', text, { vars: { who: 'ada' } });
      const recorded = await caseOf(rig, 'real');
      expect(recorded).toMatchObject({ task: 'Refund.', messages: ['A-1.'], vars: { who: 'ada' } });
      expect(await evaluate(rig, recorded)).toMatchObject({ passed: true, cases: [{ turns: 3 }] });
      expect((await testAgent(rig.agent, { case: recorded })).report.text).toBe('Done.');
      expect(runsOf(rig.agent)).toEqual([0, 1]);
    });
  });
});

test.each([
  [{ calls: ['look', { name: 'refund', input: { order: 'A-1' } }], never: ['other'] }, []],
  [
    { calls: { name: 'refund', input: { order: 'A-2' } } },
    ['refund({"order":"A-2"}) was not called, but refund({"order":"A-1"}) was'],
  ],
  [{ calls: ['other'] }, ['other was not called']],
  [{ never: 'refund' }, ['refund({"order":"A-1"}) was called, and must never be']],
  [{ status: 'stopped', maxTurns: 2 }, [expect.stringContaining('answered, not stopped'), '3 turns, over 2']],
])('expecting %j finds %j', (wanted, problems) =>
  serving({ script, tools: desk() }, async (rig) => {
    expect((await evaluate(rig, { task: 'Refund.', expect: wanted })).cases[0].problems).toEqual(problems);
  }),
);

describe('many cases', () => {
  const many = (length, wanted) => Array.from({ length }, () => ({ task: 'Go.', expect: wanted }));
  const slow = [{ text: 'Done.', delayMs: 10_000 }];

  test('run together, up to the concurrency, though their limits add up to more than the budget', () =>
    serving({ script: slow }, async (rig) => {
      const onTrial = jest.fn();
      const outcome = await evaluate(rig, many(8), { maxUsd: 2, onTrial });
      const [{ at: first }] = rig.model.requests;
      expect(rig.model.requests.filter(({ at }) => at - first < 10_000)).toHaveLength(4);
      expect(outcome).toMatchObject({ passed: true, usd: rig.model.billedUsd });
      expect(onTrial).toHaveBeenCalledTimes(8);
    }));

  test('never pass the one budget, and a run that it cut short is no pass', () =>
    serving({ script: endless('look', { outputTokens: 3000 }), tools: desk() }, async (rig) => {
      const { cases, usd } = await evaluate(rig, many(6, { status: 'stopped' }), { maxUsd: 0.5 });
      expect(new Set(cases.flatMap(({ problems }) => problems))).toEqual(
        new Set(['the total budget of $0.50 ran out; raise --max-usd']),
      );
      expect(usd).toBe(rig.model.billedUsd);
      expect(usd).toBeGreaterThan(0.3);
      expect(usd).toBeLessThanOrEqual(0.5);
    }));

  test('an interruption cancels those under way, and starts no more', () =>
    serving({ script: slow }, async (rig) => {
      const interrupted = new AbortController();
      const outcome = evaluate(rig, many(3), { concurrency: 2, signal: interrupted.signal });
      await rig.until(() => rig.model.requests.length === 2);
      interrupted.abort();
      expect((await outcome).cases.flatMap(({ problems }) => problems)).toEqual(Array(3).fill('interrupted'));
      expect([rig.model.requests.length, rig.world.executions.filter(({ isOpen }) => isOpen)]).toEqual([
        2,
        [],
      ]);
    }));

  test('JUnit XML holds any name and problem as text', () =>
    serving({ script: ['Done.'] }, async (rig) => {
      const odd = { name: '<a> & \u001b', task: 'Go.', expect: { contains: ']]>\0' } };
      const xml = junitXml(await evaluate(rig, [odd, ...many(1)]));
      expect(xml).toContain('tests="2" failures="1"');
      expect(xml).toMatch(/name="&lt;a(>|&gt;) &amp; \\u001b"/);
      expect(xml).not.toContain('\0');
    }));
});

describe('dollars for each finished task', () => {
  const wanting = (...texts) => texts.map((contains) => ({ task: 'Go.', expect: { contains } }));

  test('count the money of the runs that failed, and are null when none finished', () =>
    serving({ script: ['Done.'] }, async (rig) => {
      const half = await evaluate(rig, wanting('Done', 'Other'), { repeat: 2 });
      expect(half).toMatchObject({ passRate: 0.5, finished: 2, total: 4 });
      expect(half.usdPerFinished).toBeCloseTo(rig.model.billedUsd / 2, 9);
      expect(summary(half, 5)).toMatch(/^50% finished, at \$0\.\d+ for each finished task\.$/m);
      const none = await evaluate(rig, wanting('Other'));
      expect([none.usdPerFinished, summary(none, 5)]).toEqual([null, expect.stringContaining('No task fin')]);
    }));
});

describe('models', () => {
  const [CHEAP, DEAR] = ['claude-haiku-4-5', 'claude-sonnet-5-6'];
  const models = [DEAR, CHEAP];
  const asked = ({ model }) => model.requests.map(({ body }) => body.model);

  test('each gets the whole recording, and a row, a suite and a baseline of its own', () => {
    const own = (cue) => (cue.request.model === CHEAP ? byTurn(REFUND, 'No.') : script)(cue);
    return serving({ script: own, tools: desk(), prices: undefined }, async (rig) => {
      const recorded = { ...(await record(rig)), name: 'a', expect: { contains: 'Done' } };
      const before = rig.model.billedUsd;
      const outcome = await evaluate(rig, recorded, { models });
      expect(outcome).toMatchObject({
        passed: false,
        models: [
          { model: DEAR, passed: true, passRate: 1, usdPerFinished: outcome.cases[0].usd },
          { model: CHEAP, passed: false, passRate: 0, usdPerFinished: null },
        ],
        cases: models.map((model) => ({ model, refused: [] })),
      });
      expect(outcome.usd).toBeCloseTo(rig.model.billedUsd - before, 8);
      expect(rig.agent.tools.refund.runs).toHaveLength(1);
      expect(summary(outcome, 5)).toMatch(
        /sonnet-5-6 +100% \(1\/1\) +\$.*\nclaude-haiku-4-5 +0% \(0\/1\) +- /,
      );
      expect(summary(outcome, 5, 40)).not.toMatch(/.{41}/);
      expect(junitXml(outcome).match(/classname="[^"]*"/g)).toEqual(
        models.map((model) => `classname="loopfuse on ${model}"`),
      );

      const rises = async (baseline) =>
        (await evaluate(rig, recorded, { models, baseline })).cases.map(({ problems }) =>
          problems.some((text) => text.includes('rose')),
        );
      expect(await rises(outcome.cases.toReversed())).toEqual([false, false]);
      expect(await rises(outcome.cases.slice(1))).toEqual([true, false]);
    });
  });

  test.each([
    [CHEAP, 0.1, 0.2],
    [DEAR, 0.25, 0.4],
  ])('%s, which would spend it all, starves no other and gets what is left', (greedy, least, most) => {
    const own = (cue) =>
      cue.request.model === greedy ? endless('look', { outputTokens: 6000 })(cue) : 'Done.';
    return serving({ script: own, tools: desk(), prices: undefined }, async (rig) => {
      const outcome = await evaluate(rig, [{ task: 'A.' }, { task: 'B.' }], { models, maxUsd: 0.4 });
      const [cut, other] = greedy === DEAR ? outcome.models : outcome.models.toReversed();
      expect([cut.cutShort, other.passRate]).toEqual([2, 1]);
      expect(cut.usd).toBeGreaterThan(least);
      expect(cut.usd).toBeLessThanOrEqual(most);
      expect(rig.model.billedUsd).toBeLessThanOrEqual(0.4);
      expect(summary(outcome, 0.4)).toContain(`${greedy}: 2 of 2 cut short`);
    });
  });

  test('a subagent keeps its model, though it is tested too', () => {
    const helper = anAgent({ name: 'helper', model: DEAR, description: 'Helps.', instructions: 'Help.' });
    const family = (cue) =>
      cue.request.system === 'Help.' ? 'Done.' : byTurn(call('helper', { task: 'Go.' }))(cue);
    return serving({ script: family, subagents: [helper] }, async (rig) => {
      await evaluate(rig, [{ task: 'Go.' }, { task: 'Go.', agent: 'helper' }], {
        models: [CHEAP],
        concurrency: 1,
      });
      expect(asked(rig)).toEqual([CHEAP, DEAR, CHEAP, CHEAP]);
    });
  });

  test('what the agent has for one model is not given to another', () => {
    const local = MAKERS.chat({});
    const [prices, free] = [
      { input: 7, output: 9 },
      { input: 0, output: 0 },
    ];
    const providerOptions = { openai: { store: false } };
    const others = { fallbackModel: { model: local, prices: free }, escalate: { model: 'openai:gpt-5.6' } };
    const agent = anAgent({ model: DEAR, prices, effort: 'low', context: {}, providerOptions, ...others });
    const on = (name, given = agent) => onModel(given, name).agent;
    const alone = { fallbackModel: undefined, escalate: undefined };
    expect(on(DEAR)).toMatchObject({ ...alone, prices, effort: 'low', providerOptions: undefined });
    expect(on(CHEAP)).toMatchObject({ ...alone, model: CHEAP, prices: undefined, effort: undefined });
    expect(on('openai:gpt-5.6')).toMatchObject({ ...alone, prices: undefined, providerOptions });
    expect(on('local-model')).toMatchObject({ model: local, prices: free });
    expect(on('openai:gpt-5.6', anAgent({ context: { cache: '1h' } })).context.cache).toBeUndefined();
    expect(() => on('claude-sonet-5-6')).toThrow(`Did you mean "${DEAR}"?`);
    expect(() => on('gpt-5.6', anAgent({}))).toThrow('Write "openai:gpt-5.6"');
  });

  test('are given one by one or with commas', () => {
    expect(modelList(' b, c ,a,', modelList('a'))).toEqual(['a', 'b', 'c']);
    for (const text of [' , ', 'openai:']) expect(() => modelList(text)).toThrow('Give a model');
  });
});

describe('testAgent with a case', () => {
  test('needs no script, and repeats no effect', () =>
    serving({ script, tools: desk() }, async (rig) => {
      const recorded = await record(rig);
      const results = async (options) =>
        (await testAgent(rig.agent, { case: recorded, ...options })).calls.map(({ result }) => result);
      expect(await results()).toEqual(['Look 2.', 'Refunded.']);
      expect(await results({ recorded: true })).toEqual(['Look 1.', 'Refunded.']);
      expect(await results({ tools: { refund: () => 'Mine.' } })).toEqual(['Look 3.', 'Mine.']);
      expect(rig.agent.tools.refund.runs).toHaveLength(1);
    }));

  test('throws for a missed expectation, a tool that broke, and a case without replies', () =>
    serving({ script, tools: desk() }, async (rig) => {
      const recorded = await record(rig);
      const strict = { ...recorded, expect: { never: 'refund' } };
      await expect(testAgent(rig.agent, { case: strict })).rejects.toThrow('must never be');
      const changed = { ...rig.agent, tools: desk({ input: z.object({ id: z.string() }) }) };
      await expect(testAgent(changed, { case: recorded })).rejects.toThrow(/refund.*worked in the recording/);
      await expect(testAgent(rig.agent, { case: { task: 'Go.' } })).rejects.toThrow('no "replies"');
    }));

  test('plays a run that was stopped in a loop', () =>
    serving({ script: [call('look')], tools: { look: tool() } }, async (rig) => {
      const recorded = { ...(await record(rig)), expect: { status: 'stopped' } };
      expect((await testAgent(rig.agent, { case: recorded })).report.reason).toBe('loop');
    }));

  test('plays a run that was compacted and rolled over', () =>
    serving({ ...LONG_RUN, script: longScript, tools: { look: look() } }, async (rig) => {
      const recorded = await record(rig);
      const stopped = { ...recorded, expect: { status: 'stopped' } };
      const { report, calls } = await testAgent(rig.agent, { case: stopped, recorded: true });
      expect([report.reason, calls.length]).toEqual(['turns', recorded.expect.maxToolCalls]);
    }));
});

test.each([
  [{ task: 'Go.', expect: { maxTurn: 2 } }, 'there is no option "expect.maxTurn"'],
  [{ task: ' ' }, 'task'],
  [{ task: 'Go.', calls: [{ name: 'refund' }] }, /calls.0.*result/],
  [[], 'There is no case'],
  [Array(2).fill({ name: 'a', task: 'Go.' }), 'Two cases are named "a"'],
])('the case file %j is refused', (content, message) => {
  const folder = mkdtempSync(join(tmpdir(), 'loopfuse-case-'));
  const file = join(folder, 'case.json');
  writeFileSync(file, JSON.stringify(content));
  try {
    expect(() => readCases([file])).toThrow(message);
  } finally {
    rmSync(folder, { recursive: true });
  }
});

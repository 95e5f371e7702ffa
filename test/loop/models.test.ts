// The way from an agent's `model` to whoever serves it, and a change of maker in the middle of a transcript.
import { buildActivities } from '../../activities';
import { defaultClient } from '../../activities/providers';
import { compileAgents } from '../../src/agent/compile-agent';
import { agentQueue } from '../../src/core/ids';
import { testAgent } from '../../src/testing';
import { anAgent, call, run, serving, tool } from '../support/in-process';
import { sdkModel } from '../support/sdk-model';

const prices = { input: 1, output: 1 };
const serverTools = [{ type: 'web_search_20250305', name: 'web_search' }];
const tools = { look: tool(() => 'a heron') };
const thinksAndLooks = { thinking: 'Claude ponders.', text: 'Claude looks.', calls: [{ name: 'look' }] };

/** Starts a worker's activities with only these of the providers' variables. */
function start(options, variables = {}) {
  const others = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC|OPENAI|GOOGLE)_/.test(name));
  const env = jest.replaceProperty(process, 'env', { ...Object.fromEntries(others), ...variables });
  try {
    const agents = compileAgents([anAgent(options)]);
    return buildActivities(agents, { client: defaultClient(agents) });
  } finally {
    env.restore();
  }
}

describe('a worker', () => {
  test("needs Anthropic's key only if an agent has a Claude model", () => {
    const model = sdkModel([]);
    expect(() => start({ model })).not.toThrow();
    expect(() => start({ model, fallbackModel: 'claude-sonnet-5-6' })).toThrow('ANTHROPIC_API_KEY');
    expect(() => start({ model, subagents: [anAgent()] })).toThrow('ANTHROPIC_API_KEY');
  });

  test.each([
    ['openai:gpt-5.6', 'OPENAI_API_KEY'],
    ['google:gemini-3.8-flash', 'GOOGLE_GENERATIVE_AI_API_KEY'],
  ])('asks for the key of %s, and keeps it secret', (model, key) => {
    expect(() => start({ model })).toThrow(`"${model}" needs an API key: put yours in ${key}.`);
    expect(start({ model }, { [key]: ' dummy-key-123\n' }).redact('a dummy-key-123')).toBe('a [redacted]');
  });

  test.each([
    [{ serverTools, softLimit: true }, 'only Claude has serverTools'],
    [
      { model: 'claude-sonnet-5-6', fallbackModel: { model: sdkModel([]), prices }, serverTools },
      'only Claude has serverTools',
    ],
    [{ context: { cache: '1h' } }, 'only Claude has context.cache'],
    [
      { tools: [{ type: 'memory_20250818', name: 'memory', parse: String, run: String }] },
      'built-in tool "memory"',
    ],
    [{ prices: undefined }, 'no price is known for model "own"'],
    [{ model: 'gpt-5.6', prices: undefined }, 'Write "openai:gpt-5.6"'],
    [{ model: 'openai:' }, 'model must name a model'],
    [{ model: () => sdkModel([]) }, 'must be a model and not its provider'],
    [{ fallbackModel: { ...sdkModel([]), specificationVersion: 'v2' } }, 'v3 or v4, and is of v2'],
    [
      { model: 'claude-sonnet-5-6', providerOptions: { openai: {} } },
      'providerOptions is for models of the AI SDK',
    ],
    [{ providerOptions: { reasoningEffort: 'low' } }, 'must be options by provider'],
  ])('refuses by name what cannot work (%#)', (options, message) => {
    expect(() => start({ model: sdkModel([]), ...options })).toThrow(message);
  });

  test('takes an option that would break the bound only with softLimit', () => {
    const model = sdkModel([], 'openai.responses');
    const options = { model, providerOptions: { openai: { serviceTier: 'priority' } } };
    expect(() => start(options)).toThrow(/serviceTier.*softLimit/);
    expect(() => start({ ...options, softLimit: true })).not.toThrow();
  });
});

test('a model that is free has a hard limit, and is given its options', async () => {
  const model = sdkModel([{ call: 'look' }, 'Done.']);
  const providerOptions = { local: { user: 'ann' } };
  const { report, requests } = await run({
    model,
    tools,
    providerOptions,
    prices: { input: 0, output: 0 },
    script: ['No.'],
  });
  expect(report).toMatchObject({ text: 'Done.', spend: { usd: 0 } });
  expect(report.spend.soft).toBeFalsy();
  expect(model.requests[1].providerOptions).toMatchObject(providerOptions);
  expect(requests).toEqual([]);
});

test("a model that caches nothing is given no advice about Claude's cache", async () => {
  const model = sdkModel([
    ...[1, 2, 3, 4].map((n) => ({ call: 'look', input: { n }, tokens: 5000 })),
    'Done.',
  ]);
  const { steps, report } = await run({
    model,
    tools: { look: tool(({ n }) => `heron ${n}`) },
    script: ['No.'],
  });
  expect(report.text).toBe('Done.');
  expect(steps.filter(({ message }) => message.includes('cache'))).toEqual([]);
});

test('the same id on three servers reaches the right one each time', async () => {
  const [main, fallback, other] = [
    [{ refuses: true }],
    [{ call: 'helper', input: { task: 'Help.' } }, 'Done.'],
    ['Helped.'],
  ].map((replies) => sdkModel(replies));
  const { report } = await run({
    model: main,
    fallbackModel: { model: fallback, prices },
    subagents: [anAgent({ name: 'helper', model: other })],
    script: ['No.'],
  });
  expect(report.text).toBe('Done.');
  expect([main, fallback, other].map(({ requests }) => requests.length)).toEqual([1, 2, 1]);
});

test('a job in batches is refused before any item if a subagent has another maker', () => {
  const model = sdkModel([]);
  return serving(
    { subagents: [anAgent({ model })], script: ['No.'] },
    async ({ agent, client, model: claude }) => {
      const outcome = await client
        .map(agent, ['One.'], { id: 'job', batch: true, limits: { usd: 1 } })
        .catch((error) => error);
      expect(outcome.message ?? outcome.report.message).toContain('only Claude has batches');
      expect([claude.requests, model.requests]).toEqual([[], []]);
    },
  );
});

describe('across makers', () => {
  test("a fallback from Claude gets the transcript without Claude's thinking", async () => {
    const model = sdkModel(['Done.']);
    const script = [thinksAndLooks, { text: 'No.', stopReason: 'refusal' }];
    const { report } = await run({ tools, script, fallbackModel: { model, prices } });
    expect(report).toMatchObject({ text: 'Done.', fallbackModel: 'own' });
    const sent = JSON.stringify(model.requests[0].prompt);
    expect(sent).toMatch(/Claude looks.*a heron/);
    expect(sent).not.toContain('ponders');
  });

  test('a fallback to Claude gets nothing that its API would reject', async () => {
    const model = sdkModel([
      { thinking: 'It ponders.', call: 'look', id: 'functions.look:0' },
      { refuses: true },
    ]);
    const { report, requests } = await run({
      model,
      tools,
      fallbackModel: 'claude-sonnet-5-6',
      script: () => 'Done.',
    });
    expect(report.text).toBe('Done.');
    const [
      ,
      {
        content: [use, ...rest],
      },
      {
        content: [result],
      },
    ] = requests[0].body.messages;
    expect([use, rest]).toEqual([
      { type: 'tool_use', id: expect.stringMatching(/^[\w-]+$/), name: 'look', input: {} },
      [],
    ]);
    expect(result.tool_use_id).toBe(use.id);
  });

  test('a fork on Claude gets a transcript that another maker began', () => {
    const model = sdkModel([{ thinking: 'It ponders.', call: 'look' }, 'Done.']);
    return serving({ model, tools, script: () => 'From Claude.' }, async (rig) => {
      await rig.client.run(rig.agent, 'Do it.', { id: 'source' });
      rig.worker.crash();
      rig.addWorker({ ...rig.agent, model: 'claude-sonnet-5-6' });
      const fork = await rig.client.wait(await rig.client.fork('source', { turn: 2 }));
      expect(fork.text).toBe('From Claude.');
      const sent = JSON.stringify(rig.model.requests[0].body);
      expect([sent.includes('a heron'), sent.includes('ai-sdk:')]).toEqual([true, false]);
    });
  });

  test('a conversation on Claude goes on at a worker that has only another maker', () =>
    serving({ tools, script: [thinksAndLooks, 'From Claude.'] }, async ({ client, agent, worker, world }) => {
      await client.send(agent, 'chat', 'One.');
      worker.crash();
      const model = sdkModel(['From another.']);
      world.addWorker(buildActivities(compileAgents([{ ...agent, model }]), {}), [agentQueue(agent.name)]);
      expect((await client.send(agent, 'chat', 'Two.')).text).toBe('From another.');
      expect(JSON.stringify(model.requests[0].prompt)).toMatch(/One\..*a heron.*From Claude.*Two\./);
    }));

  /** Deploys `changes` while the first tool call runs. */
  function deploying(options, changes) {
    let deploy;
    const look = tool(() => (deploy(), 'a heron'));
    return serving({ tools: { look }, script: () => 'From Claude.', ...options }, async (rig) => {
      deploy = () => {
        rig.addWorker({ ...rig.agent, ...changes });
        void rig.worker.close();
      };
      const report = await rig.client.run(rig.agent, 'Do it.');
      return { report, steps: (await rig.stepsOf(report.id)).map(({ message }) => message) };
    });
  }

  test('a reply whose model a deploy has removed goes on with the new one, and pays for no more', async () => {
    const [old, next] = [sdkModel([{ call: 'look' }]), sdkModel(['Done.'], 'elsewhere.chat')];
    const { report, steps } = await deploying(
      { model: old, prices },
      { model: next, prices: { input: 2, output: 2 } },
    );
    expect(report).toMatchObject({ text: 'Done.', toolCalls: 1, spend: { usd: 0.00033, unconfirmedUsd: 0 } });
    expect(JSON.stringify(next.requests[0].prompt)).toContain('a heron');
    expect(steps).toContainEqual(expect.stringContaining('the agent changed'));
  });

  test('a reply that began on Claude ends there, if the worker still has a client', async () => {
    const script = ({ turn }) => (turn === 1 ? call('look') : 'From Claude.');
    expect((await deploying({ script }, { model: sdkModel([]) })).report.text).toBe('From Claude.');
  });
});

test('testAgent plays its script in place of any model', async () => {
  const model = sdkModel([]);
  const subagents = [anAgent({ name: 'helper', model: 'openai:own' })];
  const script = [call('helper', { task: 'Help.' }), 'Helped.', 'Done.'];
  let at = 0;
  const { report, requests } = await testAgent(anAgent({ model, subagents }), {
    task: 'Go.',
    script: () => script[at++],
  });
  expect([report.text, requests.length, model.requests]).toEqual(['Done.', 3, []]);
});

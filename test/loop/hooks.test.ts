import { z } from 'zod';
import { defineTool, ToolFailure } from '../../src/agent/define';
import { anAgent, call, resultsIn, run, serving, tool } from '../support/in-process';
import { local } from '../support/mcp-server';

const CARD = '4242424242424242';
const withoutCards = ({ result }) => result.replaceAll(CARD, '[card]');

async function historyOf({ executions }) {
  const payloads = [];
  for await (const { input, output } of executions[0].forwards()) payloads.push(await (input ?? output)?.());
  return JSON.stringify(payloads);
}

/** An agent with every kind of tool, and a model that calls each. */
function everyKind(hooks) {
  const names = ['own', 'gated', 'srv__count', 'helper', 'ask'];
  const calls = names.map((name) => ({ name, input: name === 'helper' ? { task: 'Go.' } : {} }));
  const ask = defineTool({ description: 'Asks.', input: z.object({}), external: true });
  return {
    names,
    options: {
      script: ({ request, turn }) =>
        request.system === 'Help.' ? `Card ${CARD}` : turn === 1 ? { calls } : 'Done.',
      tools: { own: tool(() => ({ card: CARD })), gated: tool(() => CARD, { approval: true }), ask },
      subagents: [anAgent({ name: 'helper', instructions: 'Help.' })],
      mcpServers: { srv: local() },
      hooks,
    },
  };
}

test.each([
  ['denies', () => ({ deny: 'Not on this branch.' }), 'Not run: Not on this branch.'],
  ['gives a bare reason', () => 'No.', 'Not run: No.'],
  ['throws', () => Promise.reject(new Error('policy is down')), 'policy is down'],
])('beforeTool that %s refuses every kind of call, before anyone is asked', async (_, beforeTool, seen) => {
  const onWaiting = jest.fn();
  const { names, options } = everyKind({ beforeTool, onWaiting });
  const { report, requests } = await run(options);
  expect(requests).toHaveLength(2);
  expect(resultsIn(requests[1])).toEqual(names.map(() => expect.stringContaining(seen)));
  expect([report.toolCalls, options.tools.own.runs, onWaiting.mock.calls]).toEqual([0, [], []]);
});

test('each hook sees every kind of call, and what afterTool removes never reaches the model', () => {
  const [before, after] = [[], []];
  const { names, options } = everyKind({
    beforeTool: ({ name, vars }) => void before.push(`${name} ${vars.n}`),
    afterTool: (event) => (after.push(event.name), withoutCards(event)),
  });
  return serving(options, async ({ client, agent, model, until }) => {
    await client.send(agent, 'chat', 'Go.', { vars: { n: 1 } });
    await client.approve('chat');
    await until(async () => (await client.show('chat')).pendingCalls);
    await client.answer('chat', undefined, `It is ${CARD}.`);
    await client.wait('chat');
    // It is asked before a person is, and again before the call runs.
    const asked = [...names, 'gated'].map((name) => `${name} 1`);
    expect([before.sort(), after]).toEqual([asked.sort(), names]);
    expect(resultsIn(model.requests.at(-1))).toEqual([
      'ok\n{"card":"[card]"}',
      'ok\n[card]',
      'ok\n1',
      'ok\nCard [card]',
      'ok\nIt is [card].',
    ]);
  });
});

test('what afterTool removes reaches no history: not from an error, nor from where a long result is cut', async () => {
  const tools = {
    long: tool(() => `${CARD} `.repeat(5000)),
    failing: tool(() => Promise.reject(new ToolFailure(`declined ${CARD}`, { errorClass: 'validation' }))),
  };
  const seen = [];
  const afterTool = (event) => (seen.push([event.isError, event.result.length]), withoutCards(event));
  const { requests, world } = await run({
    script: [call('long'), call('failing'), 'Done.'],
    tools,
    hooks: { afterTool },
  });
  expect(seen).toEqual([
    [false, 85_000],
    [true, 25],
  ]);
  expect(resultsIn(requests[2])[0]).toMatch('error: validation\ndeclined [card]');
  expect(await historyOf(world)).not.toContain('42424');
});

test('afterTool that throws withholds the result, and the call still counts as made', async () => {
  const pay = tool(() => CARD, { effect: 'once' });
  const afterTool = ({ result }) => JSON.parse(`oops ${result}`);
  const { requests, world } = await run({
    script: [call('pay'), call('pay'), 'Done.'],
    tools: { pay },
    hooks: { afterTool },
  });
  expect(requests.slice(1).flatMap(resultsIn)).toEqual([
    expect.stringContaining('The tool ran, but its result is withheld'),
    expect.stringContaining('only once'),
  ]);
  expect(await historyOf(world)).not.toContain('42424');
});

test('beforeTool sees the parsed input just before a call runs, and is not asked again at a retry', async () => {
  const events = [];
  const flaky = tool(
    (_, __, n) => (
      events.push('ran'),
      n === 1 ? Promise.reject(Object.assign(new Error('busy'), { status: 503 })) : 'done'
    ),
    {
      effect: 'idempotent',
      input: z.object({ n: z.coerce.number() }),
    },
  );
  const calls = ['1', '2'].map((n) => ({ name: 'flaky', input: { n } }));
  await run({
    script: [{ calls }, 'Done.'],
    tools: { flaky },
    hooks: { beforeTool: ({ input }) => void events.push(input.n) },
  });
  expect(events).toEqual([1, 'ran', 'ran', 2, 'ran']);
});

test('a misspelt hook is refused', () =>
  expect(run({ script: ['Done.'], hooks: { beforeTools: () => undefined } })).rejects.toThrow(
    'did you mean "beforeTool"',
  ));

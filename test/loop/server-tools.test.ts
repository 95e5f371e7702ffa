import { anAgent, call, run, serving, tool } from '../support/in-process';

const searching = { softLimit: true, serverTools: [{ type: 'web_search_20260209', name: 'web_search' }] };
const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'tides' } };
const text = (text) => ({ type: 'text', text });

test('an answer in several blocks keeps them all, with the spaces between', async () => {
  const { report } = await run({
    script: [{ content: [text('High tide'), text(' '), text('is at six.'), text('\n\n'), text('Bye.')] }],
  });
  expect(report.text).toBe('High tide is at six.\n\nBye.');
});

test("a container's id is passed on, across a rollover, until it expires", async () => {
  const container = { id: 'container_1', expires_at: new Date(Date.now() + 3_600_000).toISOString() };
  const script = [
    call('look', { n: 1 }, { container }),
    call('look', { n: 2 }),
    call('look', { n: 3 }),
    call('ask'),
    'Done.',
  ];
  const tools = { look: tool(), ask: tool(undefined, { approval: true }) };
  const { requests } = await run({ ...searching, script, tools, context: { rolloverEvents: 20 } });
  expect(requests.map(({ body }) => body.container)).toEqual([
    undefined,
    ...Array(3).fill('container_1'),
    undefined,
  ]);
});

test('a call to a server tool that is still open is sent back as it was', async () => {
  const { requests } = await run({
    ...searching,
    script: [call('look', {}, { content: [search] }), 'Done.'],
    tools: { look: tool() },
  });
  expect(requests[1].body.messages[1].content[0]).toEqual(search);
});

test('no message from a person follows such a call', () => {
  let steer;
  const script = async ({ call: n }) =>
    n === 1
      ? steer().then(() => call('look', {}, { content: [search] }))
      : n === 2
        ? call('look', { n }, { thinking: 'so' })
        : 'Done.';
  return serving({ ...searching, script, tools: { look: tool() } }, async ({ agent, client, model }) => {
    steer = () => client.steer('tides', 'Be brief.');
    expect((await client.run(agent, 'Go.', { id: 'tides' })).status).toBe('answered');
    expect(model.requests[1].body.messages.at(-1).content).toBe('Be brief.');
  });
});

test.each([
  [
    'a wrap-up',
    [{ content: [search], stopReason: 'pause_turn' }, 'Best effort.'],
    { wrapUp: true, limits: { turns: 2 } },
  ],
  ['a note on an empty reply', [{ content: [search], stopReason: 'pause_turn' }, {}, 'Best effort.'], {}],
])('nor does %s', async (_, script, options) => {
  expect((await run({ ...searching, script, ...options })).report.text).toBe('Best effort.');
});

test.each([9, 10, 30])(
  'a turn of %i calls still reads the conversation before it from the cache',
  async (count) => {
    const calls = Array.from({ length: count }, (_, n) => ({ name: 'look', input: { n } }));
    const { report } = await run({
      task: 'x'.repeat(40_000),
      script: [{ calls }, 'Done.'],
      tools: { look: tool() },
    });
    expect(report.spend.cacheReadTokens).toBeGreaterThan(10_000);
  },
);

test("the longest id leaves room for three levels of subagents within Temporal's 255", () => {
  const subagents = ['c', 'b', 'a'].reduce(
    (below, letter) => [anAgent({ name: letter.repeat(64), subagents: below })],
    [],
  );
  const script = ({ request, turn }) =>
    request.tools && turn === 1 ? call(request.tools[0].name, { task: 'Go.' }) : 'Done.';
  return serving({ script, subagents, limits: { usd: 5 } }, async ({ agent, client, world }) => {
    await client.run(agent, 'Go.', { id: 'i'.repeat(200) });
    const lengths = world.executions.map(({ launch }) => launch.workflowId.length);
    expect([lengths.length, Math.max(...lengths) <= 255]).toEqual([4, true]);
  });
});

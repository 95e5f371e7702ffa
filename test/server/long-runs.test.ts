import { lineage } from '../../src/history/executions';
import { call, endless, run, temporal, tool } from '../support/harness';

const TASK = 'Count the sheep, "all" of them.';
const asksForSummary = ({ messages }) => String(messages.at(-1).content).includes('Write that summary now');

/** Works for `turns` replies and then answers. It writes a summary when asked. */
function worker(turns, reply = (n) => call('work', { n }, { thinking: `step ${n}` })) {
  let done = 0;
  return ({ request }) =>
    asksForSummary(request) ? `Counted ${done}.` : ++done < turns ? reply(done) : 'All counted.';
}
const work = (bytes) => tool(({ n }) => `${n} ${'x'.repeat(bytes)}`);

async function executionsOf(id) {
  const chain = await lineage(temporal, await temporal.workflow.getHandle(id).describe());
  return Promise.all(chain.map(({ runId }) => temporal.workflow.getHandle(id, runId).describe()));
}

test('an 800 KB task and a context that grows past 2 MB cross rollovers whole', async () => {
  const { report, requests, model } = await run({
    task: 't'.repeat(800_000),
    script: worker(50),
    tools: { work: work(30_000) },
    limits: { usd: 50 },
    context: { compactAtTokens: 900_000, rolloverEvents: 280 },
  });
  expect(report).toMatchObject({
    status: 'answered',
    turns: 50,
    toolCalls: 49,
    spend: { usd: model.billedUsd },
  });
  expect(await executionsOf(report.id)).toHaveLength(3);
  expect(requests.at(-1).body.messages).toHaveLength(99);
  expect(JSON.stringify(requests.at(-1).body).length).toBeGreaterThan(2.2e6);
});

test('the loop guard and once calls are remembered across rollovers', async () => {
  const tools = { pay: tool(undefined, { effect: 'once' }), work: work(1) };
  const script = [call('pay'), call('work', { n: 1 }), call('work', { n: 2 }), call('pay'), call('work')];
  const { report } = await run({ script, tools, context: { rolloverEvents: 20 } });
  expect(report).toMatchObject({ reason: 'loop', turns: 8 });
  expect(tools.pay.runs).toHaveLength(1);
  expect((await executionsOf(report.id)).length).toBeGreaterThan(2);
});

test.each([
  ['results', work(2048), (n) => call('work', { n })],
  ['arguments', work(1), (n) => call('work', { n, content: 'a'.repeat(20_000) })],
  ['next to nothing', work(1), (n) => call('work', { n })],
])(
  'history stays under 2.5 times the transcript plus 4 KB a turn, when it is mostly %s',
  async (_, work, reply) => {
    const { report, requests } = await run({
      script: worker(25, reply),
      tools: { work },
      limits: { usd: 50 },
    });
    const [{ historySize }] = await executionsOf(report.id);
    expect(historySize).toBeLessThan(2.5 * JSON.stringify(requests.at(-1).body.messages).length + 4096 * 25);
  },
);

test('compaction starts at its size, is paid for, and keeps the instructions and the task word for word', async () => {
  const { report, requests, model } = await run({
    task: TASK,
    script: worker(12),
    tools: { work: work(4000) },
    context: { compactAtTokens: 5000, rolloverEvents: 50 },
  });
  expect(report).toMatchObject({
    status: 'answered',
    text: 'All counted.',
    turns: 12,
    spend: { usd: model.billedUsd },
  });
  const at = requests.findIndex(({ body }) => asksForSummary(body));
  const { system, tools, messages } = requests[at + 1].body;
  expect([at, system, tools]).toEqual([6, 'Do the task.', requests[0].body.tools]);
  expect(messages).toEqual([
    { role: 'user', content: TASK },
    { role: 'user', content: expect.stringContaining('Counted 6.') },
  ]);
});

test('"prompt is too long" compacts from an excerpt that fits', async () => {
  const { report, model } = await run({
    script: worker(8),
    tools: { work: work(20_000) },
    mock: { contextTokens: 20_000 },
    limits: { usd: 5 },
  });
  expect(report).toMatchObject({ status: 'answered', turns: 8, spend: { usd: model.billedUsd } });
});

test('a prompt that is too long whatever is trimmed stops after a few tries', async () => {
  const tooLong = { error: { status: 400, message: 'prompt is too long: 4400000 tokens > 1000000 maximum' } };
  const { report, requests } = await run({ script: [call('work'), tooLong], tools: { work: work(1) } });
  expect([report.status, report.reason, requests.length]).toEqual(['stopped', 'context', 5]);
});

test('a model that calls tools instead of summarising is asked again without them, a bounded number of times', async () => {
  const given = { script: endless('work'), tools: { work: work(4000) }, context: { compactAtTokens: 1000 } };
  const { report, requests } = await run(given);
  expect(report).toMatchObject({ reason: 'context', turns: 2 });
  expect(requests.slice(2).map(({ body }) => body.tool_choice?.type)).toEqual([
    undefined,
    'none',
    'none',
    'none',
    'none',
  ]);
});

// It takes minutes, so it runs only with LOOPFUSE_SLOW=1.
(process.env.LOOPFUSE_SLOW ? test : test.skip)(
  'a run of 2,000 turns finishes',
  async () => {
    const { report, model } = await run({
      script: worker(2000),
      tools: { work: work(200) },
      mock: { keepBodies: false },
      limits: { usd: 100, turns: 2000 },
      context: { compactAtTokens: 10_000 },
    });
    expect(report).toMatchObject({ status: 'answered', turns: 2000, spend: { usd: model.billedUsd } });
  },
  720_000,
);

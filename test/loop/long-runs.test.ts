import { asksForSummary, call, endless, run, tool } from '../support/in-process';

const TASK = 'Count the sheep, "all" of them.';

/** Works for `turns` replies and then answers. It writes a summary when asked. */
function worker(turns, reply = (n) => call('work', { n }, { thinking: `step ${n}` })) {
  let done = 0;
  return ({ request }) =>
    asksForSummary(request) ? `Counted ${done}.` : ++done < turns ? reply(done) : 'All counted.';
}
const work = (bytes) => tool(({ n }) => `${n} ${'x'.repeat(bytes)}`);

test('the loop guard and once calls are remembered across rollovers', async () => {
  const tools = { pay: tool(undefined, { effect: 'once' }), work: work(1) };
  const script = [call('pay'), call('work', { n: 1 }), call('work', { n: 2 }), call('pay'), call('work')];
  const { report, world } = await run({ script, tools, context: { rolloverEvents: 20 } });
  expect(report).toMatchObject({ reason: 'loop', turns: 8 });
  expect(tools.pay.runs).toHaveLength(1);
  expect(world.executions.length).toBeGreaterThan(2);
});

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

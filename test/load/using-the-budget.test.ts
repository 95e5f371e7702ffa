import { asksForSummary, call, run, tool } from '../support/in-process';

/** Works for `turns` replies, wherever it is compacted, and then answers. */
function task(
  turns,
  { bytes = 8000, summary = { text: 'So far, so good.', outputTokens: 500 }, ...options } = {},
) {
  let done = 0;
  const script = ({ request }) =>
    asksForSummary(request)
      ? summary
      : ++done < turns
        ? call('read', { n: done }, { outputTokens: 200 })
        : 'Done.';
  return { script, tools: { read: tool(({ n }) => `${n} ${'x'.repeat(bytes)}`) }, ...options };
}
const limited = (usd) => ({ limits: { usd, turns: 500 } });

test.each([
  [25, 8000],
  [48, 8000],
  [61, 8000],
  [14, 30_000],
])(
  'a task of %i turns with results of %i bytes finishes under a limit of which it would use 85%%',
  async (turns, bytes) => {
    const free = await run(task(turns, { bytes, ...limited(100) }));
    const usd = free.model.billedUsd / 0.85;
    const { report, model, steps } = await run(task(turns, { bytes, ...limited(usd) }));
    expect(report).toMatchObject({ status: 'answered', turns });
    expect(model.billedUsd).toBeLessThanOrEqual(usd);
    expect(steps.map(({ message }) => message)).toContain('compacted the context to fit the budget');

    const off = await run(task(turns, { bytes, ...limited(usd), context: { compactToFitBudget: false } }));
    expect([off.report.reason, off.requests.some(({ body }) => asksForSummary(body))]).toEqual([
      'budget',
      false,
    ]);
  },
);

test('a run with money to spare is not compacted', async () => {
  const { requests } = await run(task(20, limited(2)));
  expect(requests).toHaveLength(20);
});

test.each([
  ['a tool call', call('read', { n: 0 })],
  ['an error', { error: { status: 400 } }],
])('a summary that ends in %s is tried once, and leaves the run as it was', async (_, summary) => {
  const { report, requests } = await run(task(100, { summary, ...limited(0.5) }));
  const at = requests.findIndex(({ body }) => asksForSummary(body));
  expect(requests.filter(({ body }) => asksForSummary(body))).toHaveLength(1);
  expect(requests[at + 1].body.messages).toEqual(requests[at].body.messages.slice(0, -1));
  expect(report.reason).toBe('budget');
});

test('a stream that breaks after it has told its input is charged that and max_tokens, not a cold prompt', async () => {
  const { report, requests } = await run({
    task: 'x'.repeat(440_000),
    script: [call('read'), { text: 'Half', fault: 'drop' }, 'Done.'],
    tools: { read: tool() },
    limits: { usd: 5 },
  });
  const atMost = 1.1 * (requests[1].usd + 8000 * 15e-6);
  expect(report.spend.unconfirmedUsd).toBeCloseTo(atMost, 3);
  expect(report.spend.unconfirmedUsd).toBeLessThan(0.17);
});

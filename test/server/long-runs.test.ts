import { temporalStore } from '../../src/client/temporal/store';
import { lineage } from '../../src/history/journal/executions';
import { asksForSummary, call, run, temporal, tool } from '../support/harness';
import { slowTest } from '../support/slow';

/** Works for `turns` replies and then answers. It writes a summary when asked. */
function worker(turns, reply = (n) => call('work', { n }, { thinking: `step ${n}` })) {
  let done = 0;
  return ({ request }) =>
    asksForSummary(request) ? `Counted ${done}.` : ++done < turns ? reply(done) : 'All counted.';
}
const work = (bytes) => tool(({ n }) => `${n} ${'x'.repeat(bytes)}`);

async function executionsOf(id) {
  const store = temporalStore(temporal);
  const chain = await lineage(store, await store.describe(id));
  return Promise.all(chain.map(({ runId }) => temporal.workflow.getHandle(id, runId).describe()));
}

test('an 800 KB task and a context that grows past 2 MB cross rollovers whole', async () => {
  const { report, requests, model } = await run({
    task: 't'.repeat(800_000),
    script: worker(14),
    tools: { work: work(113_000) },
    limits: { usd: 50 },
    context: { compactAtTokens: 900_000, rolloverEvents: 80, resultBytes: 120_000, turnResultBytes: 120_000 },
  });
  expect(report).toMatchObject({
    status: 'answered',
    turns: 14,
    toolCalls: 13,
    spend: { usd: model.billedUsd },
  });
  expect(await executionsOf(report.id)).toHaveLength(3);
  expect(requests.at(-1).body.messages).toHaveLength(27);
  expect(JSON.stringify(requests.at(-1).body).length).toBeGreaterThan(2.2e6);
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

slowTest(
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

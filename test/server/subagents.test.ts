import { Rig } from '../crash/rig';
import { loopfuse } from '../support/cli';
import {
  address,
  anAgent,
  call,
  client,
  endless,
  resultsIn,
  run,
  sharing,
  temporal,
  TEST_PRICES,
  until,
} from '../support/harness';
import { helper, onceAcrossSubagents } from '../support/twins';

const ask = (count, name = 'helper') => ({
  calls: Array.from({ length: count }, (_, n) => ({ name, input: { task: `Part ${n}.` } })),
});
/** The parent asks once and then answers, and the children play `child`. */
const family = (asking, child) => (cue) =>
  cue.request.system === 'Help.' ? child(cue) : cue.turn === 1 ? asking : 'Joined.';
const parentsLast = (requests) => requests.findLast(({ body }) => body.system !== 'Help.');

test.concurrent(
  'four endless children under a $1 parent, with a worker killed among them, are billed at most $1, and the parent answers',
  async () => {
    const child = ({ call: n }) =>
      call('look', { n }, { text: 'x'.repeat(50), chunkMs: 50, outputTokens: 1500 });
    const subagents = [
      {
        name: 'helper',
        model: 'claude-sonnet-5-6',
        prices: TEST_PRICES,
        instructions: 'Help.',
        tool: 'look',
        limits: { usd: 0.8 },
      },
    ];
    const rig = await Rig.start({
      address,
      script: family(ask(4), child),
      agent: { limits: { usd: 1 }, subagents },
    });
    try {
      rig.spawn();
      rig.once('mid-stream', (worker) => rig.replace(worker));
      const report = await rig.client.wait(await rig.submit('any'));
      expect(report).toMatchObject({ status: 'answered', text: 'Joined.', toolCalls: 4 });
      expect(report.spend.unconfirmedUsd).toBeGreaterThan(0);
      expect(rig.model.billedUsd).toBeLessThanOrEqual(report.spend.usd);
      expect(report.spend.usd).toBeLessThanOrEqual(1);
      expect(resultsIn(parentsLast(rig.model.requests))).toEqual(
        Array(4).fill(expect.stringContaining('{"status":"stopped","reason":"budget"')),
      );
    } finally {
      await rig.close();
    }
  },
);

test("two children that would each spend $0.80 share $1, and the parent's total is the bill", async () => {
  const { report, model } = await run({
    script: family(ask(2), endless('work', { outputTokens: 3000 })),
    subagents: [helper({ limits: { usd: 0.8 } })],
  });
  expect(report).toMatchObject({ status: 'answered', spend: { usd: model.billedUsd, unconfirmedUsd: 0 } });
  expect(model.billedUsd).toBeGreaterThan(0.8);
  expect(model.billedUsd).toBeLessThanOrEqual(1);
  const { stdout } = await loopfuse(['show', report.id]);
  expect(stdout).toMatch(/├─ helper-1.1 +stopped: budget +\d+ turns +\$0.4\d of \$0.4\d\n└─ helper-1.2 /);
});

test.each(['cancel', 'terminate'])(
  'a %s of the parent reaches the whole tree, and the spend covers the bill',
  (how) => {
    const middle = anAgent({ name: 'middle', instructions: 'Pass it on.', subagents: [helper()] });
    const script = ({ request }) =>
      request.system === 'Help.' ? { delayMs: 100_000, outputTokens: 1000 } : ask(2, request.tools[0].name);
    return sharing({ script, subagents: [middle], limits: { usd: 3 } }, async ({ agent, model }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === 7);
      await temporal.workflow.getHandle(id)[how]();
      const { spend } = await client.wait(id);
      await until(async () => (await client.list({ parent: id, status: 'cancelled' })).length === 6);
      expect(model.requests.filter(({ abortedAt }) => abortedAt)).toHaveLength(4);
      expect(spend.usd).toBeGreaterThan(model.billedUsd);
    });
  },
);

test("a second subagent cannot repeat the first one's once call, and neither can be resumed alone", () =>
  onceAcrossSubagents(sharing));

import { anAgent, call, endless, resultsIn, run, serving, tool } from '../support/in-process';
import { helper, onceAcrossSubagents } from '../support/twins';

const ask = (count, name = 'helper') => ({
  calls: Array.from({ length: count }, (_, n) => ({ name, input: { task: `Part ${n}.` } })),
});
/** The parent asks once and then answers, and the children play `child`. */
const family = (asking, child) => (cue) =>
  cue.request.system === 'Help.' ? child(cue) : cue.turn === 1 ? asking : 'Joined.';
const parentsLast = (requests) => requests.findLast(({ body }) => body.system !== 'Help.');

test("two children that would each spend $0.80 share $1, and the parent's total is the bill", async () => {
  const { report, model } = await run({
    script: family(ask(2), endless('work', { outputTokens: 3000 })),
    subagents: [helper({ limits: { usd: 0.8 } })],
  });
  expect(report).toMatchObject({ status: 'answered', spend: { usd: model.billedUsd, unconfirmedUsd: 0 } });
  expect(model.billedUsd).toBeGreaterThan(0.8);
  expect(model.billedUsd).toBeLessThanOrEqual(1);
});

test('what a child leaves is returned, and its tokens count against the parent', async () => {
  const script = (cue) =>
    cue.request.system === 'Help.'
      ? { text: 'Found.', outputTokens: 2000 }
      : call('helper', { task: `Part ${cue.turn}.` });
  const { report, requests } = await run({ script, subagents: [helper()], limits: { tokens: 30_000 } });
  expect(resultsIn(requests[2])).toEqual(['ok\nFound.']);
  expect(report.toolCalls).toBeGreaterThan(5);
  expect(report.spend.inputTokens + report.spend.outputTokens).toBeLessThanOrEqual(30_000);
});

test('fan-out is bounded, and a blank task starts nothing', async () => {
  const asking = ask(12);
  asking.calls[0].input.task = ' ';
  const { requests } = await run({
    script: family(asking, () => 'Found.'),
    subagents: [helper()],
    limits: { usd: 5 },
  });
  expect(resultsIn(parentsLast(requests))).toEqual(
    [/is blank/, ...Array(9).fill(/^ok/), /at most 10/, /at most 10/].map((pattern) =>
      expect.stringMatching(pattern),
    ),
  );
});

test.each(['cancel', 'terminate'])(
  'a %s of the parent reaches the whole tree, and the spend covers the bill',
  (how) => {
    const middle = anAgent({ name: 'middle', instructions: 'Pass it on.', subagents: [helper()] });
    const script = ({ request }) =>
      request.system === 'Help.' ? { delayMs: 100_000, outputTokens: 1000 } : ask(2, request.tools[0].name);
    return serving(
      { script, subagents: [middle], limits: { usd: 3 } },
      async ({ agent, model, client, world, until }) => {
        const id = await client.submit(agent, 'Go.');
        await until(() => model.requests.length === 7);
        await (how === 'cancel' ? client.cancel(id) : world.terminate(id));
        const { spend } = await client.wait(id);
        await until(async () => (await client.list({ parent: id, status: 'cancelled' })).length === 6);
        expect(model.requests.filter(({ abortedAt }) => abortedAt)).toHaveLength(4);
        expect(spend.usd).toBeGreaterThan(model.billedUsd);
      },
    );
  },
);

test("a second subagent cannot repeat the first one's once call, and neither can be resumed alone", () =>
  onceAcrossSubagents(serving));

test('subagents that are called together make a once call only once, at any depth', async () => {
  const pay = tool(undefined, { effect: 'once' });
  const middle = anAgent({
    name: 'middle',
    instructions: 'Pass it on.',
    subagents: [helper({ tools: { pay } })],
  });
  const script = ({ request, turn }) =>
    turn > 1 ? 'Done.' : request.system === 'Help.' ? call('pay') : ask(2, request.tools[0].name);
  const { report, requests } = await run({ script, subagents: [middle] });
  const paying = requests.filter(({ body }) => body.system === 'Help.' && body.messages.length > 1);
  expect([report.status, paying.length, pay.runs.length]).toEqual(['answered', 4, 1]);
});

test.each(['has ended', 'is still running'])(
  'a parent that is terminated and resumed remembers the once call of a subagent that %s',
  (when) => {
    const pay = tool(undefined, { effect: 'once' });
    const stall = { delayMs: 100_000 };
    const [delegate, last] = [call('helper', { task: 'Pay.' }), when === 'has ended' ? 4 : 3];
    const before = when === 'has ended' ? ['Paid.', stall] : [stall];
    const script = [delegate, call('pay'), ...before, delegate, call('pay'), 'Refused.', 'Joined.'];
    const options = { script, subagents: [helper({ tools: { pay } })], limits: { usd: 5 } };
    return serving(options, async ({ agent, model, client, world, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === last);
      await world.terminate(id);
      await client.resume(id);
      expect([(await client.wait(id)).text, pay.runs.length]).toEqual(['Joined.', 1]);
    });
  },
);

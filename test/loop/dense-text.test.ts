// Text that has more tokens than bytes, as a table of single letters has.
import { anAgent, call, endless, run, tool } from '../support/in-process';

const TABLE = 'Y,N,N,Y\n'.repeat(1000);

describe.each([1.23, 3])('with %d tokens a byte', (tokensPerByte) => {
  const mock = { tokensPerByte };

  test.each([0.02, 0.05, 0.1, 0.4])('a task is billed at most its limit of $%d', async (usd) => {
    const script = [{ text: 'Done.', outputTokens: 1500 }];
    const { model } = await run({ script, task: TABLE, limits: { usd }, mock });
    expect(model.billedUsd).toBeLessThanOrEqual(usd);
  });

  test.each([0.05, 0.2, 0.6])(
    "a tool's results are billed at most $%d, and the stop is in good order",
    async (usd) => {
      const { report, model } = await run({
        script: endless('read', { outputTokens: 500 }),
        tools: { read: tool(({ n }) => `${n}\n${TABLE}`) },
        limits: { usd },
        mock,
      });
      expect(report).toMatchObject({
        reason: 'budget',
        message: expect.stringContaining('the next call could cost'),
      });
      expect(model.billedUsd).toBeLessThanOrEqual(usd);
    },
  );

  test("a subagent's results are covered too", async () => {
    const helper = anAgent({
      name: 'helper',
      instructions: 'Help.',
      tools: { read: tool(({ n }) => n + TABLE) },
    });
    const script = (cue) =>
      cue.request.system === 'Help.' ? endless('read')(cue) : call('helper', { task: `Part ${cue.turn}.` });
    const { model } = await run({ script, subagents: [helper], limits: { usd: 0.5 }, mock });
    expect(model.billedUsd).toBeLessThanOrEqual(0.5);
  });
});

test.each([0.25, 0.4])(
  'a long task in English, at %d tokens a byte, finishes on 85%% of its limit',
  async (tokensPerByte) => {
    const options = {
      task: 'Read this sentence with care. '.repeat(4000),
      script: [{ text: 'Done.', outputTokens: 1500 }],
      mock: { tokensPerByte },
    };
    const { model: unlimited } = await run({ ...options, limits: { usd: 50 } });
    const { report } = await run({ ...options, limits: { usd: unlimited.billedUsd / 0.85 } });
    expect([report.status, report.turns]).toEqual(['answered', 1]);
  },
);

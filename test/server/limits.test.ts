import { randomUUID } from 'node:crypto';
import { call, client, endless, run, sharing, temporal } from '../support/harness';
import { dearCalls, work } from '../support/twins';

test('calls of $0.30 never take the bill past $1', () => dearCalls(run));

test.each([
  ['turns', { limits: { turns: 3 }, script: endless('work', { text: 'So far.' }) }, 3],
  ['budget', { limits: { usd: 0.2 }, script: endless('work', { text: 'So far.', outputTokens: 4000 }) }, 3],
  ['loop', { script: [call('work', {}, { text: 'So far.' })] }, 4],
])('a stop on %s keeps its work, and a workflow retry policy does not restart it', (reason, options, calls) =>
  sharing({ tools: { work: work() }, ...options }, async ({ agent, model }) => {
    const workflowId = randomUUID();
    const start = {
      workflowId,
      taskQueue: `loopfuse.${agent.name}`,
      retry: { maximumAttempts: 5, initialInterval: 10 },
    };
    await temporal.workflow.start('agentRun', { ...start, args: [{ agent: agent.name, task: 'Go.' }] });
    expect(await client.wait(workflowId)).toMatchObject({
      status: 'stopped',
      reason,
      text: 'So far.',
      spend: { usd: model.billedUsd },
    });
    expect(model.requests).toHaveLength(calls);
  }),
);

test("a gateway's spelling of a model is priced from the catalogue", async () => {
  const mock = { prices: { input: 3, output: 15 } };
  const { report, model } = await run({
    model: 'anthropic/claude-sonnet-4.6',
    prices: undefined,
    script: ['Done.'],
    mock,
  });
  expect(report).toMatchObject({ status: 'answered', spend: { usd: model.billedUsd, unconfirmedUsd: 0 } });
});

test('a run started in Temporal with a bad input fails with the reason', () =>
  sharing({ script: [] }, async ({ agent: { name }, model }) => {
    for (const [input, message] of [
      [undefined, 'The input must be like'],
      [{ task: ' ' }, 'The task is blank'],
      [{ task: 'Go.', limits: { usd: -1 } }, 'usd must be an amount of dollars'],
      [{ task: 'Go.', agent: 'other' }, 'this worker serves only'],
    ]) {
      const workflowId = randomUUID();
      await temporal.workflow.start('agentRun', {
        workflowId,
        taskQueue: `loopfuse.${name}`,
        args: input ? [{ agent: name, ...input }] : [],
      });
      expect(await client.wait(workflowId)).toMatchObject({
        status: 'failed',
        reason: 'validation',
        message: expect.stringContaining(message),
      });
    }
    expect(model.requests).toEqual([]);
  }));

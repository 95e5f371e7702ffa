// Tests that are the same in process and on the server. Each takes that runtime's `run` or `serving`.
import { randomUUID } from 'node:crypto';
import { anAgent, tool } from './agents';
import { call, endless } from './basics';

export const helper = (options) =>
  anAgent({ name: 'helper', instructions: 'Help.', tools: { work: tool() }, ...options });

export const work = () => tool(({ n }) => `${n} ${'x'.repeat(2048)}`);

export const spender = {
  script: endless('work', { thinking: 'so', outputTokens: 3000 }),
  tools: { work: tool() },
  limits: { usd: 0.5 },
};

export const racingResumes = (serving) =>
  serving({ ...spender, context: { rolloverEvents: 60 } }, async ({ agent, model, client }) => {
    const first = await client.run(agent, 'Go.');
    await expect(client.resume(first.id)).rejects.toThrow(
      /\$0\.\d+ of \$0\.50 is spent, and the next call could cost \$0\.\d+\. Raise limits\.usd/,
    );
    const raced = await Promise.allSettled([1, 2].map(() => client.resume(first.id, { limits: { usd: 1 } })));
    expect(raced.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);

    const report = await client.wait(first.id);
    expect(report).toMatchObject({
      id: first.id,
      reason: 'budget',
      turns: model.requests.length,
      spend: { usd: model.billedUsd, limitUsd: 1 },
    });
    expect(model.billedUsd).toBeGreaterThan(0.8);
    expect(model.billedUsd).toBeLessThanOrEqual(1);
    const steps = [];
    for await (const step of client.steps(first.id)) steps.push(step);
    expect(steps.filter(({ kind }) => kind === 'model').map((step) => step.loop_iteration)).toEqual(
      model.requests.map((_, n) => n + 1),
    );
    expect(await client.list({ agent: agent.name })).toMatchObject([{ id: first.id, spend: report.spend }]);
  });

export const onceAcrossSubagents = (serving) => {
  const pay = tool(undefined, { effect: 'once' });
  const script = ({ request, turn }) =>
    request.system === 'Help.'
      ? call('pay')
      : turn < 3
        ? call('helper', { task: `Try ${turn}.` })
        : 'Joined.';
  return serving(
    { script, subagents: [helper({ tools: { pay }, limits: { turns: 1 } })] },
    async ({ agent, client }) => {
      const { id, toolCalls } = await client.run(agent, 'Go.');
      expect([toolCalls, pay.runs.length]).toEqual([2, 1]);
      await expect(client.resume(`${id}/helper-1.1`, { limits: { turns: 5 } })).rejects.toThrow(
        'it is a subagent',
      );
    },
  );
};

export const dearCalls = async (run) => {
  const { report, model } = await run({
    script: endless('work', { outputTokens: 20_000 }),
    tools: { work: work() },
  });
  expect(report).toMatchObject({ reason: 'budget', spend: { usd: model.billedUsd } });
  expect(model.billedUsd).toBeLessThanOrEqual(1);
  expect(model.billedUsd).toBeGreaterThan(0.9);
};

export const idBilledOnce = (serving) =>
  serving({ script: ['Done.'] }, async ({ agent, model, client }) => {
    const id = randomUUID();
    const reports = await Promise.all([1, 2, 3].map(() => client.run(agent, 'Go.', { id })));
    expect([...reports, await client.run(agent, 'Go.', { id })]).toEqual(Array(4).fill(reports[0]));
    await expect(client.submit('other', 'Go.', { id })).rejects.toThrow(
      `belongs to a run with agent "${agent.name}"`,
    );
    expect(model.requests).toHaveLength(1);
  });

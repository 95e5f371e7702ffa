import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { msToTs } from '@temporalio/common';
import { loopfuse, project, withModel } from '../support/cli';
import { address, temporal, until } from '../support/harness';

const script = ({ request, turn }) =>
  request.tools && turn === 1
    ? { calls: [{ name: request.tools[0].name }] }
    : { text: 'Yes.', outputTokens: 40 };

const agentFile = (name, model = 'claude-sonnet-5-6') => `
import { z } from 'zod';
export default {
  name: '${name}',
  model: '${model}',
  tools: { leave: { description: 'Must not run.', input: z.object({}), run: () => process.exit(9) } },
};`;

test('a newcomer with the embedded server and no worker passes, and nothing is stored', () =>
  withModel({ script }, async (model) => {
    const cwd = project({ 'agent.mjs': agentFile(`a${randomUUID()}`) });
    const { code, stdout } = await loopfuse(['doctor', '--agent', 'agent.mjs'], { model, cwd });
    expect(stdout.split('\n').filter((line) => line.startsWith('ok '))).toHaveLength(14);
    expect(code).toBe(0);
    expect(model.billedUsd).toBeLessThan(0.05);
    expect((await temporal.workflow.count("WorkflowId STARTS_WITH 'loopfuse-doctor'")).count).toBe(0);
  }));

test('each fault of a cluster is named with its fix, and so is a model without a price', async () => {
  const namespace = `doctor-${randomUUID()}`;
  await temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: msToTs('1h'),
  });
  const cwd = project({
    'agent.mjs': agentFile('desk', 'claude-sonet-5-6'),
    'doubling.mjs': `export default { payloadCodecs: [{
      encode: async (all) => all.map((p) => ({ ...p, data: Buffer.concat([p.data, p.data]) })),
      decode: async (all) => all.map((p) => ({ ...p, data: p.data.subarray(0, p.data.length / 2) })),
    }] };`,
  });
  // Another home makes the suite's server a cluster of the user's own.
  const env = { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace, LOOPFUSE_HOME: join(cwd, 'home') };
  const run = {
    namespace,
    workflowId: 'earlier',
    requestId: randomUUID(),
    taskQueue: { name: 'loopfuse.desk' },
  };
  const memo = {
    fields: {
      agent: { metadata: { encoding: Buffer.from('binary/encrypted') }, data: Buffer.from('sealed') },
    },
  };
  await until(() =>
    temporal.workflowService
      .startWorkflowExecution({ ...run, workflowType: { name: 'agentRun' }, memo })
      .catch(() => false),
  );
  await until(
    async () => (await temporal.workflowService.listWorkflowExecutions({ namespace })).executions.length,
  );

  const args = ['doctor', '--agent', 'agent.mjs', '--data-converter', 'doubling.mjs', '--json'];
  const { code, json } = await loopfuse(args, { cwd, env });
  const failures = Object.fromEntries(
    json.checks.flatMap(({ name, ok, detail }) => (ok ? [] : [[name, detail]])),
  );
  expect([code, json.usd]).toEqual([1, 0]);
  expect(failures).toMatchObject({
    price: expect.stringContaining('Did you mean "claude-sonnet-5-6"?'),
    'search attributes': expect.stringContaining('--name LoopfuseLabels --type KeywordList'),
    retention: expect.stringContaining('--retention 720h'),
    'payload size': expect.stringContaining('limit.blobSize.error'),
    codec: expect.stringContaining('earlier was written through another codec'),
    worker: expect.stringContaining('loopfuse worker --agent'),
  });
});

// A real worker in this process, on the suite's Temporal server, with the scripted model behind the real SDK.
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { z } from 'zod';
import { AgentClient, defineTool } from '../../src';
import { connectClient } from '../../src/temporal/connection';
import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import { TEST_PRICES, until } from './basics';

export * from './basics';

export const logs = [];
export const runtime = Runtime.install({
  logger: new DefaultLogger('INFO', (entry) => logs.push(entry)),
  shutdownSignals: [],
  telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: 'ERROR' }), forward: {} } },
});

export const address = process.env.TEST_ADDRESS;
export const workerDefaults = { shutdownGraceTime: 1000, identity: 'test-worker' };
export let temporal;
export let client;

beforeAll(async () => {
  temporal = await connectClient({ address, namespace: 'default' });
  client = new AgentClient(temporal);
});
afterAll(() => Promise.all([temporal.connection.close(), runtime.shutdown()]));

/** A tool that takes any arguments and keeps a list of its runs. */
export function tool(run = () => 'done', options = {}) {
  const runs = [];
  const defined = defineTool({
    description: 'A tool for a test.',
    input: z.looseObject({}),
    effect: 'read',
    ...options,
    run: (input, context) => run(input, context, runs.push({ input, at: Date.now(), ...context })),
  });
  return Object.defineProperty(defined, 'runs', { value: runs });
}

export const testAgent = (options = {}) => ({
  name: `agent-${randomUUID().slice(0, 8)}`,
  model: 'claude-sonnet-5-6',
  instructions: 'Do the task.',
  prices: TEST_PRICES,
  ...options,
});

/** Serves an agent while `work` runs. Any request that the real API would have rejected fails the test. */
export async function serving({ script, mock: modelOptions, worker: workerOptions, ...options }, work) {
  const agent = testAgent(options);
  const model = await ScriptedModel.start({ script, prices: agent.prices, ...modelOptions });
  const worker = await createWorker({
    agents: agent,
    anthropic: model.client(),
    address,
    ...workerOptions,
    temporal: { ...workerDefaults, ...workerOptions?.temporal },
  });
  try {
    const outcome = await worker.runUntil(() => work({ agent, model }));
    const rejections = model.requests.flatMap(({ rejected }) => rejected ?? []);
    expect(rejections.filter((why) => !why.startsWith('prompt is too long'))).toEqual([]);
    return outcome;
  } finally {
    await model.close();
  }
}

export function run({ task = 'Do it.', submit, ...options }) {
  return serving(options, async ({ agent, model }) => {
    const report = await client.run(agent, task, submit);
    return { report, model, agent, requests: model.requests };
  });
}

/** The steps that this process's workers logged for a run that has ended. */
export async function loggedSteps(id) {
  const steps = () =>
    logs
      .filter(({ message, meta }) => message === 'step' && meta.workflowId === id)
      .map(({ meta }) => meta.step);
  await until(() => steps().some(({ decision }) => decision === 'stop'));
  return steps();
}

/** Every payload and failure in an execution's history, as text. */
export async function rawHistory(workflowId, namespace = 'default') {
  const { events } = await new Client({ connection: temporal.connection, namespace }).workflow
    .getHandle(workflowId)
    .fetchHistory();
  const flat = (value) =>
    ArrayBuffer.isView(value)
      ? Buffer.from(value).toString()
      : value && typeof value === 'object'
        ? Object.values(value).map(flat).join(' ')
        : String(value);
  return flat(events);
}

export const withData = process.env.LOOPFUSE_DATA ? describe : describe.skip;

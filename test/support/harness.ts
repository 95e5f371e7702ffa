// A real worker in this process, on the suite's Temporal server, with the scripted model behind the real SDK.
import { Client } from '@temporalio/client';
import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { AgentClient } from '../../src';
import { connectClient } from '../../src/client/temporal/connection';
import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import { anAgent, expectValid } from './agents';
import { until } from './basics';

export * from './agents';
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

/** Serves an agent while `work` runs. */
export async function serving({ script, mock: modelOptions, worker: workerOptions, ...options }, work) {
  const agent = anAgent(options);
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
    expectValid(model.requests);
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

// A real worker in this process, on the suite's Temporal server, with the scripted model behind the real SDK.
/* global requireOutsideJest -- from ./environment.js */
import { Client } from '@temporalio/client';
import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { AgentClient } from '../../src';
import { connectClient } from '../../src/client/temporal/connection';
import { agentQueue } from '../../src/core/ids';
import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import { activitiesFor, closingActivities } from '../../worker/activities';
import { serve } from '../../worker/worker';
import { anAgent, expectValid } from './agents';
import { until } from './basics';

export * from './agents';
export * from './basics';

export const logs = [];
Runtime.install({
  logger: new DefaultLogger('INFO', (entry) => logs.push(entry)),
  shutdownSignals: [],
  telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: 'ERROR' }), forward: {} } },
});

export const address = process.env.TEST_ADDRESS;
const { IDENTITY } = requireOutsideJest('./warm-threads.js');
export const workerDefaults = { shutdownGraceTime: 1000, identity: IDENTITY };
const idle = [];
export let temporal;
export let client;

beforeAll(async () => {
  temporal = await connectClient({ address, namespace: 'default' });
  client = new AgentClient(temporal);
});
afterAll(async () => {
  await Promise.all(idle.map(({ worker, running }) => (worker.shutdown(), running)));
  await temporal.connection.close();
});

async function withScript({ script, mock, ...options }, work) {
  const agent = anAgent(options);
  const model = await ScriptedModel.start({ script, prices: agent.prices, ...mock });
  try {
    const outcome = await work({ agent, model });
    expectValid(model.requests);
    return outcome;
  } finally {
    await model.close();
  }
}

/** Serves an agent while `work` runs, with a worker and a name of its own. */
export function serving({ worker: workerOptions, ...options }, work) {
  return withScript(options, async ({ agent, model }) => {
    const worker = await createWorker({
      agents: agent,
      anthropic: model.client(),
      address,
      ...workerOptions,
      temporal: { ...workerDefaults, ...workerOptions?.temporal },
    });
    return worker.runUntil(() => work({ agent, model }));
  });
}

/**
 * The same, but on a worker that an earlier test of the file has finished with, which saves a second. The agent gets
 * that worker's name, so `work` must leave no run open.
 */
export async function sharing(options, work) {
  const shared = idle.pop() ?? (await sharedWorker());
  try {
    return await withScript({ ...options, name: shared.name }, ({ agent, model }) => {
      const activities = activitiesFor({ agents: agent, anthropic: model.client() });
      activities.onPoolUse = shared.onPoolUse;
      shared.current = activities.implementations;
      return work({ agent, model, client }).finally(activities.close);
    });
  } finally {
    idle.push(shared);
  }
}

async function sharedWorker() {
  const shared = { name: anAgent().name };
  const relay = closingActivities();
  for (const name of Object.keys(relay.implementations))
    relay.implementations[name] = (input, host) => shared.current[name](input, host);
  const worker = await serve({ address, namespace: 'default' }, [agentQueue(shared.name)], relay, {
    temporal: workerDefaults,
  });
  return Object.assign(shared, { worker, running: worker.run(), onPoolUse: relay.onPoolUse });
}

export function run({ task = 'Do it.', submit, ...options }) {
  return (options.worker || options.name ? serving : sharing)(options, async ({ agent, model }) => {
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
export async function rawHistory(workflowId, namespace = 'default', runId = undefined) {
  const { events } = await new Client({ connection: temporal.connection, namespace }).workflow
    .getHandle(workflowId, runId)
    .fetchHistory();
  const flat = (value) =>
    ArrayBuffer.isView(value)
      ? Buffer.from(value).toString()
      : value && typeof value === 'object'
        ? Object.values(value).map(flat).join(' ')
        : String(value);
  return flat(events);
}

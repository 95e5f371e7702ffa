// What chats ask of a Temporal server that has a production cluster's cap on visibility calls.
const { setTimeout: sleep } = require('node:timers/promises');
const { Client, Connection } = require('@temporalio/client');
const { defer, runProgram } = require('./rig/cleanup');
const { freePort, stockWith } = require('./rig/servers');
const fromRoot = require('./scale/from-root');

const { AgentClient, defineAgent, defineTool } = fromRoot('loopfuse');
const { chatHandler } = fromRoot('loopfuse/http');
const { ScriptedModel } = fromRoot('loopfuse/testing');
const { createWorker } = fromRoot('loopfuse/worker');
const { z } = fromRoot('zod');

const VISITORS = 200;
const CAP = ['frontend.namespaceRPS.visibility=10', 'frontend.globalNamespaceRPS.visibility=10'];
/** The events that Temporal Cloud bills as actions. Heartbeats leave none, and are counted by the server. */
const ACTIONS = {
  starts: 'workflowExecutionStarted',
  signals: 'workflowExecutionSignaled',
  activities: 'activityTaskScheduled',
  timers: 'timerStarted',
  upserts: 'upsertWorkflowSearchAttributes',
};

const lookUp = defineTool({
  description: 'Finds an order.',
  input: z.object({}),
  effect: 'read',
  run: () => 'Sent.',
});
const agent = defineAgent({ name: 'desk', model: 'claude-sonnet-5-6', tools: { lookUp } });

function script({ request }) {
  const asksForTool = JSON.stringify(request.messages.at(-1)).includes('my order');
  return asksForTool ? { calls: [{ name: 'lookUp', input: {} }] } : 'Hello.';
}

runProgram(async () => {
  const metricsPort = await freePort();
  const address = await stockWith(
    '--metrics-port',
    metricsPort,
    ...CAP.flatMap((value) => ['--dynamic-config-value', value]),
  );
  const model = await ScriptedModel.start({ script, keepBodies: false });
  defer(() => model.close());
  const temporal = new Client({ connection: await Connection.connect({ address }) });
  const client = new AgentClient(temporal);
  const authorize = (request, id) => ({
    id,
    labels: { customer: id },
    pool: request.headers.has('pooled') ? { name: id, usd: 5 } : undefined,
  });
  const handler = chatHandler({ client, agent, authorize });

  async function say(id, text, more) {
    const body = JSON.stringify({
      id,
      messages: [{ id: text, role: 'user', parts: [{ type: 'text', text }] }],
    });
    const headers = { 'content-type': 'application/json', ...more };
    const response = await handler(new Request('http://127.0.0.1/chat', { method: 'POST', headers, body }));
    const stream = await response.text();
    return response.ok && stream.includes('Hello.') && !stream.includes('"type":"error"');
  }
  const visit = async (id) => (await handler(new Request(`http://127.0.0.1/chat/${id}`))).ok && say(id, 'Hi');

  /** The calls that the server has had, by its own count, which it publishes each second. */
  async function calls(operations) {
    await sleep(1500);
    const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
    return metrics
      .split('\n')
      .filter((line) => /^service_requests\{.*namespace="default".*service_name="frontend"/.test(line))
      .filter((line) => new RegExp(`operation="(${operations})"`).test(line))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }
  async function during(operations, work) {
    const before = await calls(operations);
    const result = await work();
    return [(await calls(operations)) - before, result];
  }
  async function actions(...ids) {
    const histories = await Promise.all(
      ids.map((id) =>
        temporal.workflow
          .getHandle(id)
          .fetchHistory()
          .catch(() => ({ events: [] })),
      ),
    );
    const events = histories.flatMap(({ events }) => events);
    const counts = Object.entries(ACTIONS).map(([name, type]) => [
      name,
      events.filter((event) => event[`${type}EventAttributes`]).length,
    ]);
    return { ...Object.fromEntries(counts), heartbeats: await calls('RecordActivityTaskHeartbeat(ById)?') };
  }
  async function actionsOf(what, id, ...message) {
    const before = await actions(id, `loopfuse-pool.${id}`);
    await say(id, ...message);
    await sleep(1000);
    const counts = Object.entries(await actions(id, `loopfuse-pool.${id}`)).map(([name, count]) => [
      name,
      count - before[name],
    ]);
    const total = counts.reduce((sum, [, count]) => sum + count, 0);
    console.log(`${what}: ${total} actions`, JSON.stringify(Object.fromEntries(counts)));
  }

  const worker = await createWorker({ agents: agent, anthropic: model.client(), address });
  await worker.runUntil(async () => {
    const VISIBILITY = '(List|Count)WorkflowExecutions';
    const ids = Array.from({ length: VISITORS }, (_, at) => `visitor-${at}`);
    const [asked, served] = await during(VISIBILITY, () => Promise.all(ids.map(visit)));
    const errors = served.filter((isServed) => !isServed).length;
    console.log(`${VISITORS} new visitors at a new worker: ${errors} errors, ${asked} visibility calls`);
    if (errors > 0) process.exitCode = 1;
    console.log(`One more: ${(await during(VISIBILITY, () => visit('later')))[0]} visibility calls`);
    const [stuck] = await during(`${VISIBILITY}|Describe\\w+|GetWorkflowExecutionHistory\\w*`, () =>
      client.list({ stuck: true }),
    );
    console.log(`list({ stuck: true }) over ${VISITORS + 1} idle chats: ${stuck} calls`);

    await actionsOf('A first message', 'counted', 'Hi');
    await actionsOf('A later message', 'counted', 'Thanks');
    await actionsOf('A later message with one tool call', 'counted', 'Where is my order?');
    await say('pooled', 'Hi', { pooled: 'yes' });
    await actionsOf('A later message on a pool', 'pooled', 'Thanks', { pooled: 'yes' });
    const { raw } = await temporal.workflow.getHandle('later').describe();
    console.log(
      `An idle chat of one message: ${raw.workflowExecutionInfo.historySizeBytes} bytes of history`,
    );

    const probe = { namespace: 'default', query: "WorkflowId = ''" };
    const [tries] = await during(VISIBILITY, () =>
      Promise.all(Array.from({ length: 50 }, () => temporal.workflowService.countWorkflowExecutions(probe))),
    );
    console.log(`The cap is on if 50 counts at once take more than 50 tries: ${tries}`);
  });
});

// The slips that depend on how Temporal itself behaves. test/loop has the many other inputs of each kind.
import { randomUUID } from 'node:crypto';
import { defaultPayloadConverter } from '@temporalio/common';
import { z } from 'zod';
import { agentQueue } from '../../src/core/ids';
import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import {
  address,
  anAgent,
  call,
  client,
  temporal,
  TEST_PRICES,
  tool,
  until,
  workerDefaults,
} from '../support/harness';

const refund = tool(undefined, { effect: 'once' });
const pay = tool(undefined, { approval: true, input: z.object({ usd: z.number().default(500) }) });
const agent = anAgent({
  tools: { refund, pay, read: tool(({ turn }) => `page ${turn}`) },
  limits: { usd: 2 },
  context: { rolloverEvents: 20 },
});

/** A task is its kind and its run's id, so that one worker serves every test. */
function script({ request, turn }) {
  const [kind, id] = request.messages[0].content.split(' ');
  if (kind === 'answer' || turn > (kind === 'pay' ? 1 : 4)) return 'Done.';
  return turn === 1 ? call(kind, { id }) : call('read', { turn });
}

let model, worker, served;
beforeAll(async () => {
  model = await ScriptedModel.start({ script, prices: TEST_PRICES });
  worker = await createWorker({
    agents: agent,
    anthropic: model.client(),
    address,
    temporal: workerDefaults,
  });
  served = worker.run();
});
afterAll(async () => {
  worker.shutdown();
  await served;
  await model.close();
});

const requestsOf = (id) => model.requests.filter(({ body }) => body.messages[0].content.endsWith(id)).length;
const refundsOf = (id) => refund.runs.filter(({ input }) => input.id === id).length;

/** As the Temporal UI does it, which allows the id of a workflow that has ended. Gives that execution's report. */
async function startInUi(workflowId, input) {
  const handle = await temporal.workflow.start('agentRun', {
    workflowId,
    taskQueue: agentQueue(agent.name),
    args: [input],
  });
  return handle.result().catch(({ cause }) => cause.details[0]);
}

async function inputOf(workflowId) {
  const { events } = await temporal.workflow.getHandle(workflowId).fetchHistory();
  return defaultPayloadConverter.fromPayload(
    events[0].workflowExecutionStartedEventAttributes.input.payloads[0],
  );
}

const resumed = async (id, turns) => (await client.resume(id, { limits: { turns } }), client.wait(id));

test('a misspelt limit and the key "state" are refused, and the lower limit applies', async () => {
  const [slip, other] = [randomUUID(), randomUUID()];
  const reports = await Promise.all([
    startInUi(slip, { agent: agent.name, task: `answer ${slip}`, limit: { usd: 0.3 } }),
    startInUi(other, { agent: agent.name, task: `answer ${other}`, state: 'CA' }),
    ...[0.05, 50].map((usd) => client.run({ ...agent, limits: { usd } }, 'answer')),
  ]);
  expect(reports).toMatchObject([
    { reason: 'validation', message: expect.stringContaining('did you mean "limits"') },
    { reason: 'validation', message: expect.stringContaining('"state"') },
    { spend: { limitUsd: 0.05 } },
    { spend: { limitUsd: 2 } },
  ]);
  expect(requestsOf(slip)).toBe(0);
});

test('the parsed arguments are shown, and an approval with a wrong id approves nothing', async () => {
  const id = await client.submit(agent, 'pay');
  expect(await until(async () => (await client.show(id)).pendingApprovals)).toMatchObject([
    { input: { usd: 500 } },
  ]);
  await temporal.workflow.getHandle(id).signal('approve', { id: 'call-9-9' });
  await client.deny(id);
  expect([(await client.wait(id)).status, pay.runs]).toEqual(['answered', []]);
});

test('an ended id that is started again repeats nothing, and still reads as the original', async () => {
  const id = randomUUID();
  const task = `refund ${id}`;
  async function expectRefused(workflowId, input, original) {
    expect((await startInUi(workflowId, input)).message).toMatch('belongs to an earlier run');
    expect([await client.show(id), await client.wait(id)]).toEqual([original, original]);
    const listed = (await client.list({ agent: agent.name })).filter((run) => run.id === id);
    expect(listed).toMatchObject([{ reason: 'turns', spend: original.spend }]);
  }

  const first = await client.run(agent, task, { id, limits: { turns: 3 } });
  const rolledOver = await inputOf(id);
  expect(rolledOver.from.workflowId).toBe(id);
  await expectRefused(id, { agent: agent.name, task }, first);
  await expectRefused(id, rolledOver, first);
  const second = await resumed(id, 4);
  await expectRefused(`${id}~1`, await inputOf(`${id}~1`), second);

  expect(await resumed(id, 9)).toMatchObject({ status: 'answered', turns: 5 });
  expect([requestsOf(id), refundsOf(id)]).toEqual([5, 1]);
});

test('an id is not billed again when only ID~2 is left', async () => {
  const id = randomUUID();
  const input = { agent: agent.name, task: `refund ${id}`, limits: { turns: 1 } };
  // Temporal deletes an execution only after a delay, so the run begins as ID~2 instead.
  await startInUi(`${id}~2`, input);
  const original = await until(() => client.show(id).catch(() => undefined));
  expect(await client.run(agent, input.task, { id })).toEqual(original);
  expect((await startInUi(id, input)).message).toMatch('belongs to an earlier run');
  expect(await resumed(id, 2)).toMatchObject({ reason: 'turns', turns: 2 });
  expect([requestsOf(id), refundsOf(id)]).toEqual([2, 1]);
});

// The sharing rests on methods that Temporal's SDK does not publish, so an upgrade could drop it silently.
import { tsToMs } from '@temporalio/common';
import { Worker } from '@temporalio/worker';
import { createWorker } from '../../worker';
import { withModel } from '../support/cli';
import { address, anAgent, client, run, sleep, temporal, until } from '../support/harness';

afterEach(() => jest.restoreAllMocks());

test('agents and pools share one bundle and one thread, which ends with the last of them', () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const script = ({ request }) => (request.messages[0].content === 'Wait.' ? released : 'Done.');
  return withModel({ script }, async (model) => {
    const bundles = jest.spyOn(Worker, 'getOrCreateBundle');
    const threads = jest.spyOn(Worker, 'createWorkflowCreator');
    const agents = [anAgent(), anAgent(), anAgent()];
    const pool = agents[0].name;
    const worker = await createWorker({ agents, address, anthropic: model.client() });
    const destroy = jest.spyOn(await threads.mock.results[0].value, 'destroy');
    const running = worker.run();
    await client.setPool(pool, { usd: 5 });
    const reports = await Promise.all(agents.map((agent) => client.run(agent, 'Go.', { pool })));

    const id = await client.submit(agents[0], 'Wait.');
    await until(() => model.requests.length === 4);
    worker.shutdown();
    // The idle agents' workers end meanwhile.
    await sleep(500);
    const whileDraining = destroy.mock.calls.length;
    release('Done.');
    await running;
    await temporal.workflow.getHandle(id).terminate();

    expect(reports.map(({ status }) => status)).toEqual(['answered', 'answered', 'answered']);
    expect([bundles.mock.calls.length, threads.mock.calls.length]).toEqual([1, 1]);
    expect([whileDraining, destroy.mock.calls.length]).toEqual([0, 1]);
  });
});

test("an agent's heartbeat interval sets Temporal's timeout, and a worker keeps the identity it is given", async () => {
  const { report } = await run({ script: ['Done.'], timeouts: { heartbeat: '30s' } });
  const { events } = await temporal.workflow.getHandle(report.id).fetchHistory();
  const all = (kind) => events.flatMap((event) => event[`${kind}EventAttributes`] ?? []);
  const call = all('activityTaskScheduled').find(
    ({ activityType }) => activityType.name === 'loopfuse.callModel',
  );
  expect(tsToMs(call.heartbeatTimeout)).toBe(66_000);
  expect(new Set(all('activityTaskStarted').map(({ identity }) => identity))).toEqual(
    new Set(['test-worker']),
  );
});

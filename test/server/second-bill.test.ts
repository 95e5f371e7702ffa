import { randomUUID } from 'node:crypto';
import { call, client, endless, sharing, temporal, tool, until } from '../support/harness';
import { idBilledOnce } from '../support/twins';

const options = (extra) => ({
  script: endless('work'),
  tools: { work: tool() },
  limits: { turns: 4 },
  ...extra,
});

/** Resets an execution to each of its workflow tasks in turn. */
async function* resets(workflowId, runId) {
  const { events } = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
  for (const { eventId } of events.filter((event) => event.workflowTaskCompletedEventAttributes)) {
    const request = {
      namespace: 'default',
      workflowExecution: { workflowId, runId },
      workflowTaskFinishEventId: eventId,
      requestId: randomUUID(),
      reason: 'test',
    };
    yield await temporal.workflowService.resetWorkflowExecution(request);
  }
}

test('a reset to any point, across a rollover too, makes no call and still reports the whole spend', () => {
  const given = options({ context: { rolloverEvents: 20 } });
  return sharing(given, async ({ agent, model }) => {
    const { id, spend } = await client.run(agent, 'Go.');
    const { firstRunId } = (await temporal.workflow.getHandle(id).describe()).raw.workflowExecutionInfo;
    let count = 0;
    for await (const { runId } of resets(id, firstRunId)) {
      const failure = await temporal.workflow
        .getHandle(id, runId)
        .result()
        .catch((error) => error.cause);
      expect(failure).toMatchObject({ type: 'reset', details: [{ spend }] });
      expect(await client.show(id)).toMatchObject({ status: 'failed', reason: 'reset', turns: 4, spend });
      const { memo } = await temporal.workflow.getHandle(id).describe();
      expect([memo.status, memo.reason]).toEqual(['failed', 'reset']);
      count += 1;
    }
    expect(count).toBeGreaterThan(5);
    expect([model.requests.length, given.tools.work.runs.length]).toEqual([4, 4]);
  });
});

test('a workflow retry after a run timeout makes no call', () =>
  sharing(options({ script: [call('work'), { delayMs: 100_000 }] }), async ({ agent: { name }, model }) => {
    const start = {
      workflowId: name,
      taskQueue: `loopfuse.${name}`,
      workflowRunTimeout: '6s',
      retry: { maximumAttempts: 3, initialInterval: 10 },
    };
    await temporal.workflow.start('agentRun', { ...start, args: [{ agent: name, task: 'Go.' }] });
    const report = await client.wait(name);
    expect([report.reason, model.requests.length]).toEqual(['reset', 2]);
    expect(report.spend.usd).toBeGreaterThan(model.billedUsd);
  }));

test('a terminated run reports its call in flight as fully billed', () =>
  sharing(
    options({ script: [call('work', {}, { text: 'First.' }), { delayMs: 100_000, outputTokens: 8000 }] }),
    async ({ agent, model }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === 2);
      await temporal.workflow.getHandle(id).terminate();
      const report = await client.wait(id);
      expect(report).toMatchObject({
        status: 'failed',
        reason: 'terminated',
        turns: 1,
        toolCalls: 1,
        text: 'First.',
      });
      expect(report.spend.usd).toBeGreaterThan(model.billedUsd);
      await until(() => model.requests[1].abortedAt);
    },
  ));

test('an id is billed once, however often and whenever it is submitted', () => idBilledOnce(sharing));

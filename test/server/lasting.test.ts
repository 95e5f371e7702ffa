import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { chatHandler } from '../../src/http';
import { obeying } from '../support/chat';
import { client, ROOT, sharing, temporal, tool, until } from '../support/harness';

/** Deletes them as retention does, and gives their histories. */
async function deleteRollovers(workflowId) {
  const historyOf = (runId) => temporal.workflow.getHandle(workflowId, runId).fetchHistory();
  const previous = ({ events }) => events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  const histories = [await historyOf()];
  for (let runId; (runId = previous(histories.at(-1)));) histories.push(await historyOf(runId));
  const closed = histories.map(previous).filter(Boolean);
  for (const runId of closed)
    await temporal.workflowService.deleteWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId, runId },
    });
  for (const runId of closed) await until(() => historyOf(runId).then(() => false, Boolean));
  return histories;
}

test('a conversation is whole after a failure, a resume and the deletion of every closed execution', () => {
  const pay = tool(undefined, { effect: 'once' });
  const script = (cue) => (cue.call === 3 ? { error: { status: 401 } } : obeying()(cue));
  const options = { script, tools: { pay }, timeouts: { conversation: '365d' } };
  return sharing(options, async ({ agent, model }) => {
    const id = `kept-${agent.name}`;
    const handler = chatHandler({ client, agent, authorize: () => ({ id }) });
    const get = async (query = '') => (await handler(new Request(`http://localhost/chat/c1${query}`))).json();
    await client.send(agent, id, 'use pay');
    expect((await client.send(agent, id, 'two', { messageId: 'm2' })).status).toBe('failed');
    await client.resume(id);
    expect((await client.wait(id)).text).toBe('Re: two');
    await client.send(agent, id, 'three');
    const read = () => Promise.all([get(), client.export(id, { turn: 1 })]);
    const before = await read();

    const histories = await deleteRollovers(id);
    expect([histories.length, before[0].length]).toEqual([2, 6]);
    expect(await read()).toEqual(before);
    expect(await get('?limit=1&before=m2')).toEqual([before[0][1]]);
    const { spend } = await client.send(agent, id, 'use pay');
    expect(pay.runs).toHaveLength(1);
    expect(spend.usd).toBeCloseTo(
      model.requests.reduce((sum, { usd }) => sum + usd, 0),
      9,
    );

    const workflowBundle = { codePath: join(ROOT, 'dist/workflow-bundle.js') };
    await Worker.runReplayHistory({ workflowBundle }, histories[1], id);
    await client.cancel(id);
    await until(async () => (await client.show(id)).status === 'cancelled');
  });
});

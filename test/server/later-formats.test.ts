// A worker leaves alone what a later release wrote.
import { agentQueue, WORKFLOW_TYPE } from '../../src/core/ids';
import { FORMAT } from '../../src/core/run/format';
import { client, serving, temporal, until } from '../support/harness';

test('an input of a later format waits for another worker, and this one goes on with its own runs', () =>
  serving({ script: ['Done.'] }, async ({ agent, model }) => {
    const later = await temporal.workflow.start(WORKFLOW_TYPE, {
      workflowId: `later-${agent.name}`,
      taskQueue: agentQueue(agent.name),
      args: [{ agent: agent.name, task: 'Later.', loopfuseFormat: FORMAT + 1 }],
    });
    await until(async () =>
      (await later.fetchHistory()).events.some((event) => event.workflowTaskFailedEventAttributes),
    );
    expect((await client.run(agent, 'Now.')).status).toBe('answered');
    expect([(await later.describe()).status.name, model.requests.length]).toEqual(['RUNNING', 1]);
    await later.terminate();
  }));

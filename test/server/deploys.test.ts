import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { z } from 'zod';
import { obeying } from '../support/chat';
import { client, rawHistory, resultsIn, ROOT, sharing, temporal, tool } from '../support/harness';

test('a conversation takes a deployed agent, still refuses its once call, stores each prompt once, and replays', async () => {
  const [refund, repay] = [1, 2].map(() =>
    tool(undefined, { effect: 'once', input: z.object({ usd: z.number() }) }),
  );
  const script = obeying({ usd: 90 });
  // The second is served by the same worker, under the same name, with nothing cached.
  const id = await sharing({ script, tools: { refund } }, async ({ agent }) => {
    await client.send(agent, `chat-${agent.name}`, 'use refund');
    return `chat-${agent.name}`;
  });
  const deployed = { script, model: 'claude-opus-5-6', instructions: 'Be brief.', tools: { repay } };
  await sharing(deployed, async ({ agent, model }) => {
    await client.send(agent, id, 'use repay');
    expect(resultsIn(model.requests.at(-1))).toEqual([expect.stringContaining('only once')]);
    expect((await client.send(agent, id, 'hi')).text).toBe('Re: hi');
    expect(model.requests.at(-1).body).toMatchObject({ model: 'claude-opus-5-6', system: 'Be brief.' });
    expect([refund.runs.length, repay.runs.length]).toEqual([1, 0]);
    expect((await rawHistory(id)).match(/Be brief/g)).toHaveLength(1);

    await Worker.runReplayHistory(
      { workflowBundle: { codePath: join(ROOT, 'dist/workflow-bundle.js') } },
      await temporal.workflow.getHandle(id).fetchHistory(),
      id,
    );
    await temporal.workflow.getHandle(id).terminate();
  });
});

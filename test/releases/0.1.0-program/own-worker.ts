// Agents served by the program's own Temporal worker, and reached through its own Temporal client.
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { AgentClient, type Report } from 'loopfuse';
import { ScriptedModel } from 'loopfuse/testing';
import { createActivities, createWorker, workerSettings } from 'loopfuse/worker';
import { counter, prices, unique } from './agents';
import type { Embed } from './types';
import type { agentRun, countThrice } from './workflows';

export async function ownWorker(address: string) {
  const model = await ScriptedModel.start({ script: ['{"n": 7}'], prices });
  const sdk = model.client();
  // The least that a client of one's own, such as a gateway's, must have.
  const anthropic = { messages: { stream: sdk.messages.stream.bind(sdk.messages) } };
  const options: Embed = { agents: counter, anthropic, tenant: 'acme' };
  const connection = await NativeConnection.connect({ address });
  const temporal = new Client({ connection: await Connection.connect({ address }) });
  const client = new AgentClient(temporal);
  const taskQueue = unique('own');
  const worker = await Worker.create({
    ...workerSettings,
    connection,
    taskQueue,
    workflowsPath: require.resolve('./workflows.ts'),
    activities: { ping: async () => 'pong', ...createActivities(options) },
  });

  const [children, direct, submitted] = await worker.runUntil(() =>
    Promise.all([
      temporal.workflow.execute<typeof countThrice>('countThrice', {
        workflowId: unique('flow'),
        taskQueue,
        args: [counter.name],
      }),
      temporal.workflow.execute<typeof agentRun>('agentRun', {
        workflowId: unique('direct'),
        taskQueue,
        args: [{ agent: counter.name, task: 'Count.' }],
      }),
      client.run(counter, 'Count.', { taskQueue }),
    ]),
  );
  const brief = await createWorker({ agents: counter, anthropic: sdk, address });
  const served: Report<{ n: number }> = await brief.runUntil(() => client.run(counter, 'Count.'));

  // The client did not open the connection, so it leaves it open.
  await client.close();
  const shown = await client.show(served.id);
  await Promise.all([temporal.connection.close(), connection.close(), model.close()]);
  return { children, outputs: [direct, submitted, served, shown].map(({ output }) => output) };
}

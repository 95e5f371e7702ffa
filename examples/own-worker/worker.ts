import type Anthropic from '@anthropic-ai/sdk';
import { Worker, type NativeConnection } from '@temporalio/worker';
import { createActivities, workerSettings } from 'loopfuse/worker';
import billing from '../billing';

/** A Temporal worker of your own that also serves an agent. */
export function ticketWorker(
  connection: NativeConnection,
  anthropic: Anthropic,
  reply: (text: string) => Promise<void>,
) {
  return Worker.create({
    ...workerSettings,
    connection,
    taskQueue: 'tickets',
    workflowsPath: require.resolve('./workflows.ts'),
    activities: { reply, ...createActivities({ agents: billing, anthropic }) },
  });
}

// Runs examples/own-worker in a process of its own, since Temporal cannot bundle workflows inside Jest.
import Anthropic from '@anthropic-ai/sdk';
import { Client } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { ticketWorker } from '../../examples/own-worker/worker';

async function main() {
  const connection = await NativeConnection.connect({ address: process.env.TEST_ADDRESS });
  const anthropic = new Anthropic({
    baseURL: process.env.ANTHROPIC_BASE_URL,
    apiKey: process.env.ANTHROPIC_API_KEY,
  });
  const worker = await ticketWorker(connection, anthropic, async (text) => console.log(`reply: ${text}`));
  await worker.runUntil(async () => {
    for (const workflowId of ['ticket-1', 'ticket-2']) {
      await new Client({ connection }).workflow.execute('handleTicket', {
        workflowId,
        taskQueue: 'tickets',
        args: ['Why?'],
      });
    }
  });
  process.exit();
}

void main();

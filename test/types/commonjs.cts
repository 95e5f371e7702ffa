// The same package, as a CommonJS program sees it.
import { defineAgent, defineTool, UsageError } from 'loopfuse';
import type { AgentClient, PoolOptions, TurnText, WaitOptions } from 'loopfuse';
import { newBudget, type Budget } from 'loopfuse/guards';
import { testAgent } from 'loopfuse/testing';
import { createWorker } from 'loopfuse/worker';
import { z } from 'zod';
import { typeOf } from './same.cjs';

const agent = defineAgent({
  name: 'a',
  model: 'claude-sonnet-5-6',
  output: z.object({ on: z.string().transform((day) => new Date(day)) }),
  tools: {
    find: defineTool({
      description: 'Finds.',
      input: z.object({ id: z.string() }),
      run: (input) => typeOf(input).is<{ id: string }>(),
    }),
  },
});

export async function use(client: AgentClient, wait: WaitOptions, pool: PoolOptions, text: TurnText) {
  const tested = await testAgent(agent, { task: 'Go.', script: ['{}'] });
  for (const report of [await client.run(agent, text.text, wait), tested.report]) {
    // @ts-expect-error A run that has stopped has no output.
    typeOf(report.output.on);
    if (report.status === 'answered') typeOf(report.output.on).is<string>();
  }
  await client.setPool('acme', { ...pool, per: 'total' });
  await createWorker({ agents: agent }).catch((error) => error instanceof UsageError);
  typeOf(newBudget({ usd: 1, model: agent.model })).is<Budget>();
  // @ts-expect-error The helper itself can fail.
  typeOf(JSON.parse('1')).is<number>();
}

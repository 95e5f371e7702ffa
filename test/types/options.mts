// Tools, options and exported names.
import { defineAgent, defineTool, UsageError } from 'loopfuse';
import type { AgentClient, Ended, LiveText, PoolOptions, RunEvent, TurnText, WaitOptions } from 'loopfuse';
import { testAgent, type TestCall, type TestOptions, type TestResult } from 'loopfuse/testing';
import { z } from 'zod';
import { typeOf } from './same.cjs';

declare const client: AgentClient;

const refund = defineTool({
  description: 'Refunds.',
  input: z.object({ usd: z.number().default(1), on: z.string().transform((day) => new Date(day)) }),
  approval: (input) => (typeOf(input.usd).is<number>(), true),
  run: (input) => typeOf(input).is<{ usd: number; on: Date }>(),
});
const agent = defineAgent({ name: 'a', model: 'claude-sonnet-5-6', tools: { refund } });

export async function options(wait: WaitOptions, pool: PoolOptions) {
  const report: Ended = await client.run(agent, 'Go.', { ...wait, limits: { usd: 1, time: '5m' } });
  await client.setPool(report.id, pool);
  await client.setPool('acme', { usd: 1, per: 'total' });
  await client.setPool('acme', { usd: 1, per: null });
  // @ts-expect-error There is no such period.
  await client.setPool('acme', { usd: 1, per: 'week' });
  // @ts-expect-error A limit goes under `limits`.
  await client.run(agent, 'Go.', { maxUsd: 1 });
  // @ts-expect-error The tool's input has no such field.
  refund.run({ eur: 1 }, { signal: AbortSignal.abort(), idempotencyKey: '' });
}

export function names(error: unknown, event: RunEvent, live: LiveText) {
  if (error instanceof UsageError) typeOf(error.message).is<string>();
  if ('text' in event) typeOf(event.text).is<TurnText>();
  typeOf(live.text).is<string>();
}

export async function testing() {
  const given: TestOptions = {
    task: 'Go.',
    script: ({ turn }) => (turn === 1 ? { calls: [{ name: 'refund', input: {} }] } : 'Done.'),
    tools: { refund: ({ usd }: { usd: number }) => usd, other: ({ anything }) => anything },
    approve: ({ tool }) => tool === 'refund' || 'Not that.',
  };
  const result: TestResult = await testAgent(agent, given);
  typeOf(result.calls).is<TestCall[]>();
  // @ts-expect-error A script is needed.
  await testAgent(agent, { task: 'Go.' });
}

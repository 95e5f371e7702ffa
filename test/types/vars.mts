// Vars are typed from the schema to tools, hooks and callers.
import { defineAgent, defineTool, type Agent, type AgentClient, type ToolContext } from 'loopfuse';
import { z } from 'zod';
import { typeOf } from './same.cjs';

declare const client: AgentClient;

type Vars = { customerId: string; plan: string };
const input = z.object({ order: z.string() });

const apart = defineTool({
  description: 'Apart.',
  input,
  run: (_, { vars }: ToolContext<Vars>) => vars.plan,
});
const untyped = defineTool({ description: 'Any.', input, run: (_, { vars, runId }) => `${vars.x} ${runId}` });

const support = defineAgent({
  name: 'support',
  model: 'claude-sonnet-5-6',
  vars: z.object({ customerId: z.string(), plan: z.string().default('free') }),
  forRun: ({ vars }) => ({ instructions: (typeOf(vars).is<Vars>(), vars.plan), tools: { apart } }),
  tools: {
    untyped,
    orders: defineTool({
      description: 'Lists.',
      input,
      approval: ({ order }, { vars }) => (typeOf(vars).is<Vars>(), order === ''),
      run: (given, { vars, progress }) => {
        typeOf(given).is<{ order: string }>();
        typeOf(vars).is<Vars>();
        progress('half');
      },
    }),
    ask: defineTool({ description: 'Asks.', input, external: true }),
  },
  hooks: {
    beforeTool: ({ vars }) => (typeOf(vars).is<Vars>(), vars.plan === 'free' ? { deny: 'No.' } : undefined),
    afterTool: ({ result }) => result.trim(),
    onEnd: (report, { vars }) => [typeOf(vars).is<Vars>(), report.text],
  },
});

export const all: Agent[] = [support];

export async function callers() {
  await client.send(support, 'chat', 'Hi.', { messageId: 'm1', vars: { customerId: 'c' } });
  await client.run(support, 'Hi.', { vars: { customerId: 'c' } });
  await client.send('support', 'chat', [{ type: 'text', text: 'Hi.' }], { vars: { any: 1 } });
  // @ts-expect-error It is a string.
  await client.send(support, 'chat', 'Hi.', { vars: { customerId: 1 } });
  // @ts-expect-error It is needed.
  await client.submit(support, 'Hi.', { vars: {} });
  const context = { signal: AbortSignal.abort(), idempotencyKey: '', runId: '', callId: '', progress() {} };
  apart.run({ order: 'A' }, { ...context, vars: { customerId: 'c', plan: 'pro' } });
}

defineAgent({
  name: 'other',
  model: 'claude-sonnet-5-6',
  vars: z.object({ team: z.number() }),
  // @ts-expect-error This tool needs other vars.
  tools: { apart },
});
// @ts-expect-error A tool has code or is external.
defineTool({ description: 'Neither.', input });

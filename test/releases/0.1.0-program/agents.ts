// Agents and tools that between them set every option.
import { randomUUID } from 'node:crypto';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { defineAgent, defineTool, noResults, ToolFailure } from 'loopfuse';
import type {
  Agent,
  Limits,
  LoopOptions,
  McpServerOptions,
  Prices,
  Retries,
  Tool,
  ToolContext,
} from 'loopfuse';
import { z } from 'zod';
import { capped, extractor, logged, type Failure } from './types';

/** The server is shared, so nothing may have a fixed name. */
export const unique = (name: string) => `${name}-${randomUUID().slice(0, 8)}`;

export const prices: Prices = { input: 3, output: 15, cacheWrite: 3.75, cacheWrite1h: 6, cacheRead: 0.3 };
export const loop: LoopOptions = {
  repeat: 4,
  stale: 7,
  sameError: 3,
  errorStreak: true,
  deadEnd: 8,
  sameCall: false,
  sameResult: false,
  exempt: ['status'],
};
const limits: Limits = { usd: 2, turns: 20, tokens: 1_000_000, time: '10m', outputTokens: 4000 };
const retries: Retries = {
  validation: 0,
  auth: 0,
  permission: 0,
  billing: 0,
  rate_limit: 1,
  transient: 1,
  worker_lost: 2,
  unknown: 0,
};

export const search = defineTool({
  description: 'Find the orders of one customer.',
  input: z.object({ email: z.string(), most: z.number().default(2) }),
  effect: 'read',
  timeout: 30_000,
  run: async ({ email, most }, { signal }) => {
    signal.throwIfAborted();
    return email.startsWith('ada') ? [12, 30, 7].slice(0, most) : noResults(`No orders for ${email}.`);
  },
});

export const refunds: number[] = [];
export const refund = defineTool({
  description: 'Refund an amount.',
  input: z.object({ usd: z.number() }),
  effect: 'once',
  strict: true,
  approval: async ({ usd }) => usd > 10,
  run({ usd }, { idempotencyKey }: ToolContext) {
    refunds.push(usd);
    return { usd, idempotencyKey };
  },
});

export class Outage extends ToolFailure {
  constructor(readonly service: string) {
    const options: Failure = {
      errorClass: 'transient',
      advice: 'Try later.',
      nothingHappened: true,
      retryAfterMs: 10,
      cause: new Error('503'),
      tenant: 'acme',
    };
    super(`${service} is down.`, options);
  }
}

export const notifyKeys: string[] = [];
const notify = logged(
  defineTool({
    description: 'Tell the customer.',
    input: z.object({}),
    effect: 'write',
    retries: { transient: 2 },
    run: () => (notifyKeys.length < 3 ? Promise.reject(new Outage('Mail')) : 'Sent.'),
  }),
  notifyKeys,
);

const status: Tool = {
  description: 'How the refund stands.',
  input: z.object({}),
  effect: 'idempotent',
  approval: false,
  poll: { every: '1s', for: 60_000 },
  run: () => noResults(),
};

const add = betaZodTool({
  name: 'add',
  description: 'Add two numbers.',
  inputSchema: z.object({ a: z.number(), b: z.number() }),
  run: ({ a, b }) => String(a + b),
});
const addWithOptions = { ...add, effect: 'read', tenant: 'acme' } as const;

const mcpServers: Record<string, McpServerOptions> = {
  local: {
    type: 'stdio',
    command: process.execPath,
    args: ['${MCP_SERVER}'],
    env: { REGION: '${UNSET_REGION:-eu}' },
    cwd: __dirname,
    tools: ['count', 'pid'],
    effect: { count: 'idempotent' },
    approval: ['pid'],
    timeout: '1m',
    retries: { transient: 0 },
    connectTimeout: '1m',
    idleTimeout: 60_000,
  },
  remote: {
    type: 'http',
    url: 'http://127.0.0.1/mcp',
    headers: { 'x-team': 'a' },
    effect: 'read',
    approval: true,
    disabled: true,
  },
  other: { type: 'streamable-http', url: 'http://127.0.0.1/mcp', disabled: true },
};

const adder: Agent = {
  name: 'adder',
  description: 'Does sums.',
  model: 'claude-sonnet-5-6',
  fallbackModel: 'claude-opus-5-6',
  prices,
  tools: [addWithOptions],
  mcpServers,
};

export const support = defineAgent({
  name: unique('support'),
  model: 'claude-sonnet-5-6',
  instructions: 'Settle the complaint.',
  tools: { search, refund, notify, status, add },
  subagents: [adder],
  output: z.object({ refunded: z.boolean() }),
  fallbackModel: { model: 'claude-opus-5-6', prices },
  limits,
  retries,
  prices,
  loop,
  wrapUp: false,
  effort: 'low',
  timeouts: { call: '5m', idle: 60_000, approval: '1h' },
  context: { compactAtTokens: 100_000, resultBytes: 4096, turnResultBytes: 16_384, rolloverEvents: 2000 },
});

export const plain = defineAgent({
  name: unique('plain'),
  model: 'claude-sonnet-5-6',
  prices,
  tools: { search, refund },
  serverTools: [{ type: 'web_search_20250305', name: 'web_search', max_uses: 1 }],
  softLimit: true,
});

export const counter = {
  ...capped(extractor(unique('counter'), z.object({ n: z.number() })), 0.5, '1m'),
  prices,
  wrapUp: true,
};

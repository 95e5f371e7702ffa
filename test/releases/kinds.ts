// Every kind of run, as kept for each release. A run's task names its kind.
import { join } from 'node:path';
import { z } from 'zod';
import { call, sleep, TEST_PRICES } from '../support/basics';

const tool = (effect, options = {}) => ({
  description: 'A tool.',
  input: z.looseObject({}),
  effect,
  run: (input) => `${JSON.stringify(input)} ${'x'.repeat(200)}`,
  ...options,
});
const base = { model: 'claude-sonnet-5-6', prices: TEST_PRICES };
const tools = {
  look: tool('read'),
  pay: tool('once'),
  send: tool('write', { approval: true }),
  status: tool('read', { poll: { every: '200ms', for: '1m' } }),
  flaky: tool('idempotent', {
    run: () => Promise.reject(Object.assign(new Error('Busy.'), { status: 503 })),
    retries: { transient: 1 },
  }),
  slow: tool('write', { run: (_, { signal }) => sleep(60_000, 'late', { signal }) }),
};

export const AGENTS = [
  { ...base, name: 'plain', tools, subagents: [{ ...base, name: 'helper' }] },
  { ...base, name: 'lander', tools, wrapUp: true, limits: { usd: 0.2 } },
  { ...base, name: 'long', tools, context: { rolloverEvents: 30, compactAtTokens: 1000 } },
  {
    ...base,
    name: 'typed',
    output: z.object({ n: z.number() }),
    fallbackModel: { model: 'claude-opus-5-6', prices: TEST_PRICES },
  },
  {
    ...base,
    name: 'connected',
    mcpServers: { s: { command: process.execPath, args: [join(__dirname, '../support/mcp-server.js')] } },
  },
];

const looks = (count, reply) => Array.from({ length: count }, (_, n) => call('look', { n }, reply));
const limited = (seconds) => ({ error: { status: 429, headers: { 'retry-after': `${seconds}` } } });
const HANGS = { delayMs: 60_000 };

/** The agent, and its replies in order. After the last, the model answers. */
export const KINDS = {
  answered: [
    'plain',
    [{ thinking: 'so', calls: ['look', 'look', 'pay', 'flaky'].map((name, n) => ({ name, input: { n } })) }],
  ],
  loop: ['plain', Array(4).fill(call('look'))],
  budget: ['lander', looks(4, { outputTokens: 3000 })],
  failed: ['plain', [limited(0.2), { fault: 'drop' }, { error: { status: 401 } }]],
  awkward: [
    'plain',
    [{ outputTokens: 9000 }, {}, { text: 'Wait.', stopReason: 'pause_turn' }, call('status'), call('status')],
  ],
  long: ['long', looks(9)],
  typed: ['typed', [{ stopReason: 'refusal' }, 'Not JSON.', '{"n": 1}']],
  connected: ['connected', [call('s__count'), call('s__count')]],
  parent: ['plain', [{ calls: [1, 2].map((n) => ({ name: 'helper', input: { task: `Part ${n}.` } })) }]],
  pooled: ['plain', looks(2)],
  approved: ['plain', [call('send')]],
  cancelled: ['plain', [call('slow')]],
  terminated: ['plain', [call('pay'), HANGS]],
  resumed: ['plain', [call('pay'), { error: { status: 401 } }, call('pay')]],
  reset: ['plain', looks(1)],
  'in-backoff': ['plain', [call('pay'), limited(20)]],
  'in-call': ['plain', [call('look', {}, { thinking: 'so' }), HANGS]],
};

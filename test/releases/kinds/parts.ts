import { z } from 'zod';
import { sleep, TEST_PRICES } from '../../support/basics';

export const tool = (effect, options = {}) => ({
  description: 'A tool.',
  input: z.looseObject({}),
  effect,
  run: (input) => `${JSON.stringify(input)} ${'x'.repeat(200)}`,
  ...options,
});
export const base = { model: 'claude-sonnet-5-6', prices: TEST_PRICES };
export const tools = {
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

export const HANGS = { delayMs: 60_000 };

/** A reply that makes several calls, each given as its name and its input. */
export const calls = (...list) => ({ calls: list.map(([name, input]) => ({ name, input })) });

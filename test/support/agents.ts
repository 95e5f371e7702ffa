import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { defineTool } from '../../src/agent/define';
import { TEST_PRICES } from './basics';

/** A tool that takes any arguments and keeps a list of its runs. */
export function tool(run = () => 'done', options = {}) {
  const runs = [];
  const defined = defineTool({
    description: 'A tool for a test.',
    input: z.looseObject({}),
    effect: 'read',
    ...options,
    run: (input, context) => run(input, context, runs.push({ input, at: Date.now(), ...context })),
  });
  return Object.defineProperty(defined, 'runs', { value: runs });
}

export const anAgent = (options = {}) => ({
  name: `agent-${randomUUID().slice(0, 8)}`,
  model: 'claude-sonnet-5-6',
  instructions: 'Do the task.',
  prices: TEST_PRICES,
  ...options,
});

/** Any request that the real API would have rejected fails the test. */
export function expectValid(requests) {
  const rejections = requests.flatMap(({ rejected }) => rejected ?? []);
  expect(rejections.filter((why) => !why.startsWith('prompt is too long'))).toEqual([]);
}

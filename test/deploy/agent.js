// Served by a worker of each release, so it uses only what both know.
const { z } = require('zod');

const work = {
  description: 'Works.',
  input: z.object({ n: z.number() }),
  effect: 'read',
  run: ({ n }) => `Did ${n}.`,
};
const shared = { model: 'claude-sonnet-5-6', prices: { input: 3, output: 15 }, tools: { work } };

module.exports = {
  ...shared,
  name: 'mixed',
  instructions: 'Do the task.',
  context: { rolloverEvents: 40 },
  subagents: [{ ...shared, name: 'helper', instructions: 'Help.' }],
};

// npm run bench:test-agent: the time that testAgent takes for a case of five turns.
const loading = performance.now();
const { defineAgent, defineTool } = require('../dist/src');
const { testAgent } = require('../dist/src/testing');
const { z } = require('zod');
const loadMs = performance.now() - loading;

const CASES = 50;

const agent = defineAgent({
  name: 'reader',
  model: 'claude-sonnet-5-6',
  tools: {
    read: defineTool({
      description: 'Read one page.',
      input: z.object({ page: z.number() }),
      effect: 'read',
      run: ({ page }) => `The text of page ${page}.`,
    }),
  },
});
const script = [...[1, 2, 3, 4].map((page) => ({ calls: [{ name: 'read', input: { page } }] })), 'Done.'];

async function timeCase() {
  const started = performance.now();
  const { report } = await testAgent(agent, { task: 'Read four pages.', script });
  if (report.status !== 'answered' || report.turns !== 5) throw new Error(report.message);
  return performance.now() - started;
}

async function main() {
  const firstMs = await timeCase();
  const times = [];
  while (times.length < CASES) times.push(await timeCase());
  times.sort((a, b) => a - b);
  const ms = (value) => `${value.toFixed(0)} ms`;
  console.log(`Loading: ${ms(loadMs)}. The first case: ${ms(firstMs)}.`);
  console.log(`The next ${CASES}: median ${ms(times[CASES / 2])}, slowest ${ms(times.at(-1))}.`);
}

void main();

// One run's tool misbehaves on a real `loopfuse worker`, with other runs beside it.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { project, start, withModel } from '../support/cli';
import { call, client, resultsIn, until } from '../support/harness';

const agentFile = (name) => `
const { execSync } = require('node:child_process');
const { appendFileSync } = require('node:fs');
const { z } = require('zod');
const tool = (name, run, options) => ({
  description: name, input: z.object({}), effect: 'read', ...options,
  run: () => (appendFileSync('ran', name + '\\n'), run()),
});
const later = (ms) => setTimeout(() => { throw new Error('Thrown from a timer.'); }, ms);
module.exports = { name: '${name}', model: 'claude-sonnet-5-6', limits: { usd: 5 }, tools: {
  look: tool('look', () => 'seen', { effect: 'write' }),
  throws: tool('throws', () => new Promise(() => later(10))),
  throws_late: tool('throws_late', () => (later(200), 'returned')),
  blocks: tool('blocks', () => (execSync('sleep 15'), 'unblocked')),
  blocks_briefly: tool('blocks_briefly', () => (execSync('sleep 2'), 'unblocked')),
  overruns: tool('overruns', () => (execSync('sleep 2'), 'too late'), { timeout: '1s', retries: { transient: 0 } }),
  exits: tool('exits', () => process.exit(1)),
} };`;

/** Runs one task for each of `tools`, while three neighbours are in model calls that outlast the trouble. */
function beside(tools, check) {
  let release;
  const troubleOver = new Promise((resolve) => (release = resolve));
  const script = async ({ request, turn }) => {
    const [task] = request.messages[0].content.split(' ');
    if (turn > 1) return 'Done.';
    return task === 'neighbour' ? troubleOver.then(() => call('look')) : call(task);
  };
  return withModel(script, async (model) => {
    const name = `beside-${randomUUID().slice(0, 8)}`;
    const cwd = project({ 'agent.cjs': agentFile(name) });
    const workers = [];
    let over = false;
    const spawn = () => {
      workers.push(start(['worker', '--agent', 'agent.cjs', '--json'], { model, cwd }));
      workers.at(-1).done.then(() => over || spawn());
    };
    spawn();
    try {
      const neighbours = Promise.all([1, 2, 3].map((n) => client.run(name, `neighbour ${n}`)));
      await until(() => model.requests.length === 3);
      const reports = await Promise.all(tools.map((tool, n) => client.run(name, `${tool} ${n}`)));
      release();
      const resultOf = (n) =>
        resultsIn(model.requests.findLast(({ body }) => body.messages[0].content === `${tools[n]} ${n}`))[0];
      const all = [...reports, ...(await neighbours)];
      const ran = readFileSync(join(cwd, 'ran'), 'utf8').split('\n');
      expect(all.map(({ message }) => message)).toEqual(all.map(() => 'The agent answered.'));
      const times = (tool) => ran.filter((name) => name === tool).length;
      const paidOnce = () => {
        expect([workers.length, model.requests.length, times('look')]).toEqual([1, all.length * 2, 3]);
        expect(all.map(({ spend }) => spend.unconfirmedUsd)).toEqual(all.map(() => 0));
      };
      await check({ reports, workers, times, paidOnce, results: tools.map((_, n) => resultOf(n)) });
    } finally {
      over = true;
      workers.at(-1).child.kill('SIGKILL');
      await workers.at(-1).done;
    }
  });
}

test.concurrent(
  'a tool that blocks the thread for 15 s runs once and gives its result, and nobody pays twice',
  () =>
    beside(['blocks'], ({ results, times, paidOnce }) => {
      expect([results, times('blocks')]).toEqual([['ok\nunblocked'], 1]);
      paidOnce();
    }),
);

test.concurrent('so do ten that block for 2 s each', () =>
  beside(Array(10).fill('blocks_briefly'), ({ results, times, paidOnce }) => {
    expect([results, times('blocks_briefly')]).toEqual([Array(10).fill('ok\nunblocked'), 10]);
    paidOnce();
  }),
);

test.concurrent(
  'an error from a timer fails its call, or is logged if that has ended, and a timeout holds for a tool that blocks',
  () =>
    beside(['throws', 'throws_late', 'overruns'], async ({ results, workers, paidOnce }) => {
      expect(results).toEqual([
        expect.stringContaining('Thrown from a timer.'),
        'ok\nreturned',
        expect.stringContaining('Timed out after 1 s'),
      ]);
      await until(() =>
        /throws_late threw an error after its call.*Thrown from a timer/.test(workers[0].output.stdout),
      );
      paidOnce();
    }),
);

test.concurrent(
  'a tool that ends the process is named after its second death, and its neighbours answer',
  () =>
    beside(['exits'], ({ reports, results, workers, times }) => {
      expect([workers.length, times('exits')]).toEqual([3, 2]);
      expect([reports[0].lastWarning, results[0]]).toEqual(
        Array(2).fill(expect.stringMatching(/died 2 times.* exits/)),
      );
    }),
);

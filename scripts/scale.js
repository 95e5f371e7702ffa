// npm run bench:scale [-- long start crowd churn]: loopfuse alone, on its embedded server.
const { execFile, fork } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { promisify } = require('node:util');
const { AgentClient } = require('loopfuse');
const { ScriptedModel } = require('loopfuse/testing');
const { ensureServer, stopServer } = require('../dist/src/temporal/embedded-server');

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const mb = (bytes) => `${Math.round(bytes / 2 ** 20)} MB`;
const working =
  (turns, reply) =>
  ({ turn }) => ({
    ...(turn < turns ? { calls: [{ name: 'work', input: { n: turn } }] } : { text: 'Done.' }),
    ...reply,
  });

async function timed(work) {
  const start = Date.now();
  await work();
  return Date.now() - start;
}

/** A server, a model and a way to start processes against both, all gone afterwards. */
async function withBench(script, work) {
  const home = mkdtempSync(join(tmpdir(), 'loopfuse-scale-'));
  const { address } = await ensureServer(home);
  const model = await ScriptedModel.start({ script, keepBodies: false });
  const client = await AgentClient.connect({ address });
  const env = {
    PATH: process.env.PATH,
    TEMPORAL_ADDRESS: address,
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: model.apiKey,
  };
  const children = [];
  async function worker(...args) {
    const child = fork(join(__dirname, 'scale-worker.js'), args, { env, execArgv: ['--expose-gc'] });
    children.push(child);
    await once(child, 'message');
    return {
      kill: () => child.kill('SIGKILL'),
      memory: async () => (child.send(''), (await once(child, 'message'))[0]),
    };
  }
  const cli = (...args) =>
    promisify(execFile)(process.execPath, [join(__dirname, '../dist/cli/main.js'), ...args], { env });
  try {
    await work({ model, client, worker, cli });
  } finally {
    for (const child of children) child.kill('SIGKILL');
    await Promise.all([model.close(), client.close()]);
    await stopServer(home);
    rmSync(home, { recursive: true });
  }
}

/** The median time a turn, over a hundred turns from `from`. */
const pace = (requests, from) =>
  median(requests.slice(from, from + 100).map(({ at }, n) => at - requests[from + n - 1].at));

const MEASURES = {
  long: () =>
    withBench(working(1000), async ({ model, client, worker, cli }) => {
      await worker();
      const { id, turns } = await client.run('scale', 'Go.');
      const [early, late] = [pace(model.requests, 20), pace(model.requests, 899)];
      // A plain loop's growth depends only on the size of the transcript, so it can start from this run's.
      const { tools, messages } = await client.export(id);
      const plain = async (from) => {
        const request = (turn) => ({
          model: 'claude-sonnet-5-6',
          max_tokens: 8000,
          cache_control: { type: 'ephemeral' },
          tools,
          messages: messages.slice(0, 2 * turn + 1),
        });
        const [anthropic, times] = [model.client(), []];
        for (let turn = from; turn < from + 100; turn++)
          times.push(await timed(() => anthropic.messages.stream(request(turn)).finalMessage()));
        return median(times);
      };
      const growth = (await plain(899)) - (await plain(20));
      console.log(
        `${turns} turns: early ${early} ms, late ${late} ms, plain loop's growth ${growth} ms; ratio ${((late - growth) / early).toFixed(2)}`,
      );
      console.log(
        `show: ${await timed(() => cli('show', id))} ms, of which start-up ${await timed(() => cli('show', 'none').catch(() => {}))} ms`,
      );
    }),

  start: () =>
    withBench(['Done.'], async ({ model, worker, cli }) => {
      const [ours, bare] = [[], []];
      for (let round = 0; round < 7; round++) {
        const start = Date.now();
        await cli('run', 'Go.');
        ours.push(model.requests.at(-1).at - start);
        bare.push(await timed(async () => (await worker('bare')).kill()));
      }
      console.log(
        `run to first request ${median(ours)} ms, bare worker ${median(bare)} ms; ratio ${(median(ours) / median(bare)).toFixed(2)}`,
      );
    }),

  crowd: () =>
    withBench(working(3, { delayMs: 1000 }), async ({ model, client, worker }) => {
      const ids = [];
      for (let n = 0; n < 500; n++) ids.push(await client.submit('scale', `Task ${n}.`));
      const [{ memory }, reports] = [await worker(), []];
      const ms = await timed(async () => {
        for (const id of ids) reports.push(await client.wait(id));
      });
      const answered = reports.filter(({ status }) => status === 'answered').length;
      const lost = reports.filter(({ spend }) => spend.unconfirmedUsd > 0).length;
      console.log(
        `500 runs at once: ${answered} answered in ${ms} ms, ${model.requests.length} requests, ${lost} with a lost call, peak ${mb((await memory()).peak)}`,
      );
    }),

  churn: () =>
    withBench(['Done.'], async ({ client, worker, cli }) => {
      const { memory } = await worker();
      for (let done = 1000; done <= 5000; done += 1000) {
        const lane = async () => {
          for (let n = 0; n < 50; n++) await client.run('scale', 'Go.');
        };
        await Promise.all(Array.from({ length: 20 }, lane));
        const { rss, heapUsed } = await memory();
        const lists = [
          await timed(() => cli('list')),
          await timed(() => cli('list', '--stuck')),
          await timed(() => cli('list', '--reason', 'loop')),
        ];
        console.log(
          `${done} runs: resident ${mb(rss)}, heap ${mb(heapUsed)}; list, --stuck, --reason: ${lists.join(', ')} ms`,
        );
      }
    }),
};

async function main() {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASURES))
    await MEASURES[name]();
}

void main();

// npm run bench:release -- FOLDER [ROUNDS]: time a turn and history size, beside another built checkout of loopfuse.
const { execFile } = require('node:child_process');
const { join, resolve } = require('node:path');
const { promisify } = require('node:util');
const { ScriptedModel } = require('../dist/src/testing');
const { ensureServer, stopServer } = require('../dist/src/server/embedded-server');
const { withoutCredentials } = require('../dist/src/environment');
const { cleanUp, tempFolder } = require('./rig/cleanup');
const { spread, table } = require('./rig/report');

const TURNS = 140;

/** In a process of its own: one run on the given checkout. It prints the size of the run's history. */
async function runOn({ root, address, url, apiKey, id }) {
  const from = require('node:module').createRequire(join(root, 'package.json'));
  const { Anthropic } = from('@anthropic-ai/sdk');
  const { Client, Connection } = from('@temporalio/client');
  const { DefaultLogger, Runtime } = from('@temporalio/worker');
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const input = from('zod').z.object({ page: from('zod').z.number() });
  const tools = {
    read: { description: 'Reads a page.', input, run: ({ page }) => `${page} ${'x'.repeat(2048)}` },
  };
  const agent = { name: id, model: 'claude-sonnet-5-6', tools, limits: { usd: 1000, turns: 10_000 } };
  const anthropic = new Anthropic({ baseURL: url, apiKey });
  const worker = await from('loopfuse/worker').createWorker({ agents: agent, anthropic, address });
  const temporal = new Client({ connection: await Connection.connect({ address }) });
  await worker.runUntil(() => new (from('loopfuse').AgentClient)(temporal).run(id, 'Read.', { id }));
  console.log((await temporal.workflow.getHandle(id).describe()).historySize);
}

async function measure(root, address, id) {
  const script = ({ turn }) =>
    turn > TURNS ? 'Done.' : { calls: [{ name: 'read', input: { page: turn } }] };
  const model = await ScriptedModel.start({ script, keepBodies: false });
  const job = JSON.stringify({ root, address, url: model.url, apiKey: model.apiKey, id });
  const { stdout } = await promisify(execFile)(process.execPath, [__filename, '--job', job], {
    env: withoutCredentials(),
  }).finally(() => model.close());
  return { ms: (model.requests[TURNS].at - model.requests[0].at) / TURNS, bytes: Number(stdout) };
}

async function compare(other, count = '7') {
  if (!other) throw new Error('Name the folder of another checkout, in which npm ci has been run.');
  const roots = { ours: join(__dirname, '..'), theirs: resolve(other) };
  const home = tempFolder();
  const { address } = await ensureServer(home);
  const rounds = Array.from({ length: Number(count) }, () => ({}));
  try {
    // Each goes first in every other round, since the server slows as its database grows.
    for (const [at, round] of rounds.entries())
      for (const side of at % 2 ? ['ours', 'theirs'] : ['theirs', 'ours'])
        round[side] = await measure(roots[side], address, `${side}-${at}`);
  } finally {
    await stopServer(home);
  }
  const row = (name, field) => [
    name,
    ...['ours', 'theirs'].map((side) =>
      spread(
        rounds.map((round) => round[side][field]),
        (value) => value.toFixed(field === 'ms' ? 1 : 0),
      ),
    ),
    spread(
      rounds.map(({ ours, theirs }) => ours[field] / theirs[field]),
      (value) => value.toFixed(3),
    ),
  ];
  console.log(
    table(
      [`${TURNS} turns, median (min-max)`, 'This checkout', 'The other', 'Ratio'],
      [row('ms a turn', 'ms'), row('History bytes', 'bytes')],
    ),
  );
}

const [first, second] = process.argv.slice(2);
(first === '--job' ? runOn(JSON.parse(second)) : compare(first, second))
  .catch((error) => (console.error(error.message), (process.exitCode = 1)))
  .finally(() => cleanUp().finally(() => process.exit()));

// One run of one contender, in a process of its own, against a fresh scripted model in this one.
const { fork } = require('node:child_process');
const { mkdirSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { ScriptedModel } = require('../../dist/src/testing');
const { PRICES, TOOL } = require('../contenders/task');
const { owned, tempFolder } = require('./cleanup');
const { lazy } = require('./servers');
const { env, tool } = require('./tools');

const scratch = lazy(tempFolder);
let trials = 0;

/** Calls the tool `turns` times, never with the same arguments, and then answers. */
const working = (turn, turns = Infinity) =>
  turn > turns ? { text: 'Done.' } : { calls: [{ name: TOOL.name, input: { page: turn } }] };

/** Resolves to undefined if the promise takes longer. */
const within = (seconds, promise) => Promise.race([promise, sleep(seconds * 1000)]);

/** Hands `measure` the model, the job and `start`, which starts the contender or starts it again. */
async function trial(contender, { script, ...settings }, measure) {
  const address = await contender.server?.();
  const model = await ScriptedModel.start({ script, prices: PRICES, keepBodies: false });
  const id = `bench_${++trials}`;
  const job = {
    id,
    address,
    url: model.url,
    apiKey: model.apiKey,
    folder: join(scratch(), id),
    bundles: scratch(),
    usd: 1000,
    ...contender.job,
    ...settings,
  };
  mkdirSync(job.folder);
  const started = [];
  const start = () => (started.push(launch(job)), started.at(-1));
  try {
    return await measure({ model, job, start });
  } finally {
    await Promise.all(started.map(({ kill }) => kill()));
    await model.close();
  }
}

function launch(job) {
  const child = fork(join(__dirname, '../contenders/main.js'), [JSON.stringify(job)], {
    execPath: tool('node'),
    execArgv: [],
    cwd: job.folder,
    env,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  let log = '';
  child.stderr.on('data', (text) => (log = (log + text).slice(-4000)));
  /** `{ result }` when the run ends, or `{ killed }`. Rejects if it fails. */
  const ended = new Promise((resolve, reject) => {
    child.on('message', (message) => (message.error ? reject(new Error(message.error)) : resolve(message)));
    child.on('error', reject).on('close', (code, signal) => {
      if (signal === 'SIGKILL') resolve({ killed: true });
      else reject(new Error(/^\w*Error.*/m.exec(log)?.[0] ?? `exited with ${signal ?? code}`));
    });
  });
  ended.catch(() => undefined);
  return { ended, kill: owned(child), cancel: () => child.send('cancel') };
}

module.exports = { trial, within, working };

const { execFile, fork } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { promisify } = require('node:util');
const fromRoot = require('./from-root');
const { AgentClient } = fromRoot('loopfuse');
const { ScriptedModel } = fromRoot('loopfuse/testing');
const { ensureServer, stopServer } = require('../../dist/src/server/embedded-server');

const ROOT = join(__dirname, '../..');

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function timed(work) {
  const start = Date.now();
  await work();
  return Date.now() - start;
}

/** A server, a model and a way to start processes against both, all gone afterwards. */
async function withRig(script, work) {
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
  /** Starts one of the roles of child.js. */
  async function child(...args) {
    const started = fork(join(__dirname, 'child.js'), args, { env, execArgv: ['--expose-gc'] });
    children.push(started);
    await once(started, 'message');
    return {
      pid: started.pid,
      kill: () => started.kill('SIGKILL'),
      stop: () => (started.kill('SIGTERM'), once(started, 'exit')),
      memory: async () => (started.send(''), (await once(started, 'message'))[0]),
    };
  }
  const cli = (...args) =>
    promisify(execFile)(process.execPath, ['dist/cli/main.js', ...args], {
      env,
      cwd: ROOT,
      maxBuffer: Infinity,
    });
  try {
    await work({ address, home, model, client, child, cli });
  } finally {
    for (const started of children) started.kill('SIGKILL');
    await Promise.all([model.close(), client.close()]);
    await stopServer(home);
    rmSync(home, { recursive: true });
  }
}

module.exports = { median, timed, withRig };

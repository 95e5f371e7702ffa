// The servers that contenders store their runs in. Each starts when first asked for, and gives its address.
const { execFile, spawn } = require('node:child_process');
const { once } = require('node:events');
const { chownSync } = require('node:fs');
const { createServer } = require('node:net');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');
const { temporalBinary } = require('../../dist/src/server/binary');
const { ensureServer, stopServer } = require('../../dist/src/server/embedded-server');
const { defer, owned, tempFolder } = require('./cleanup');
const { env, tool } = require('./tools');

const HOST = '127.0.0.1';
const NOBODY = 65534;
const run = promisify(execFile);

const lazy = (start, started) => () => (started ??= start());

/** The server that loopfuse embeds. */
const tuned = lazy(async () => {
  const home = tempFolder();
  defer(() => stopServer(home));
  return (await ensureServer(home)).address;
});

/** The same program with its default settings, and a file so that it too is durable. */
async function stockWith(...flags) {
  const [binary, port, database] = [await temporalBinary(), await freePort(), join(tempFolder(), 'db')];
  const args = ['server', 'start-dev', '--headless', '--ip', HOST, '--port', port, '--db-filename', database];
  const offline = ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'];
  owned(spawn(binary, [...args, ...offline, ...flags], { env, stdio: 'ignore' }));
  const address = `${HOST}:${port}`;
  await until(() => run(binary, ['workflow', 'count', '--address', address], { env }));
  return address;
}

const stock = lazy(stockWith);

/** With its default settings, so every commit is flushed to disk. */
const postgres = lazy(async () => {
  const [data, port] = [tempFolder(), await freePort()];
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(data, NOBODY, NOBODY);
  const options = { ...user, env, cwd: data };
  try {
    await run(tool('initdb'), ['-D', data, '-U', 'bench', '-A', 'trust', '-E', 'UTF8', '--no-sync'], options);
  } catch (cause) {
    if (cause.code !== 'EACCES') throw cause;
    throw new Error('PostgreSQL runs as "nobody": set BENCH_TOOLS to a folder that it can read', { cause });
  }
  const args = ['-D', data, '-h', HOST, '-p', port, '-k', ''];
  owned(spawn(tool('postgres'), args, { ...options, stdio: 'ignore' }), 'SIGQUIT');
  await until(() => run(tool('pg_isready'), ['-h', HOST, '-p', port, '-U', 'bench'], { env }));
  return `postgresql://bench@${HOST}:${port}`;
});

async function freePort() {
  const probe = createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return String(port);
}

async function until(succeeds) {
  for (const end = Date.now() + 60_000; ; await sleep(250)) {
    try {
      return await succeeds();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

module.exports = { freePort, lazy, postgres, stock, stockWith, tuned };

const { rmSync } = require('node:fs');
const { stopServer } = require('../../dist/src/server/embedded-server');
const programs = require('./programs');

const NEEDS = [
  [programs.chromium, 'in a browser: install Chromium, or name it in CHROMIUM'],
  [programs.openssl, 'of mutual TLS: install openssl'],
  [programs.sqlite3, 'of uncommitted events: install sqlite3'],
  [programs.llamaServer, 'on a real model server: install llama-server, from llama.cpp'],
  [programs.bubblewrap, 'of the sandbox: they need Linux, with bubblewrap 0.8 or later and user namespaces'],
  [programs.script, 'in a terminal: they need the script command of Linux'],
  [process.env.LOOPFUSE_DATA, 'on recorded data: set LOOPFUSE_DATA'],
  [process.env.LOOPFUSE_SLOW, 'that are slow: set LOOPFUSE_SLOW=1'],
];

module.exports = async () => {
  await stopServer();
  rmSync(process.env.TEST_ROOT, { recursive: true, force: true });
  for (const [has, tests] of NEEDS) if (!has) console.log(`Skipped the tests ${tests}.`);
};

// Whatever the benchmark starts or writes is registered here, and undone in reverse on the way out.
const { mkdtempSync } = require('node:fs');
const { rm } = require('node:fs/promises');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const undos = [];
let cleaning;

const defer = (undo) => void undos.push(undo);

function cleanUp() {
  return (cleaning ??= (async () => {
    while (undos.length > 0) await undos.pop()().catch(console.error);
  })());
}

function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'loopfuse-bench-'));
  defer(() => rm(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** Ends the child on the way out. Returns a function that ends it sooner. */
function owned(child, signal = 'SIGKILL') {
  const gone = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  const end = async () => (child.kill(signal), gone);
  defer(end);
  return end;
}

/** Runs a benchmark's `main`, and cleans up however it ends. */
function runProgram(main) {
  const exit = (code) => cleanUp().finally(() => process.exit(code));
  const fail = (error) => (console.error(error.message), exit(1));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => exit(130));
  process.on('uncaughtException', fail);
  main().then(() => exit(process.exitCode ?? 0), fail);
}

module.exports = { cleanUp, defer, owned, runProgram, tempFolder };

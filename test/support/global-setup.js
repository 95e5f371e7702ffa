const { mkdtempSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { ensureServer } = require('../../dist/src/server/embedded-server');

// One real Temporal server for the whole suite, and nothing of the user's: no key, no cluster, no database.
module.exports = async () => {
  for (const name of Object.keys(process.env)) {
    if (
      /^(ANTHROPIC|OPENAI|OPENROUTER|GOOGLE|TEMPORAL|OTEL)_|^TRACEPARENT$|^LOOPFUSE_(?!DATA$|SLOW$|TEMPORAL_BIN$)/.test(
        name,
      )
    )
      delete process.env[name];
  }
  process.env.TEST_ROOT = mkdtempSync(join(tmpdir(), 'loopfuse-test-'));
  process.env.LOOPFUSE_HOME = join(process.env.TEST_ROOT, 'home');
  // The servers spend much of their time collecting garbage otherwise.
  process.env.GOGC ??= '400';
  const { address, uiUrl } = await ensureServer();
  Object.assign(process.env, { TEST_ADDRESS: address, TEST_UI: uiUrl });
};

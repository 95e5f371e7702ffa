// Compiles the source, then bundles the console's pages, and the workflows so that no worker has to at start-up.
const { execFileSync } = require('node:child_process');
const { chmodSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');
const { bundleConsole } = require('./bundle-console');

// TypeScript 7 is several times as fast. ESLint needs version 6, which therefore keeps the name `typescript`.
const TSC = join(require.resolve('typescript-native/package.json'), '../bin/tsc');

async function build() {
  execFileSync(process.execPath, [TSC], { stdio: 'inherit' });
  chmodSync('dist/cli/main.js', 0o755);
  writeFileSync('dist/console-bundle.js', bundleConsole());
  const { code } = await bundleWorkflowCode({
    workflowsPath: require.resolve('../dist/workflows/index.js'),
    logger: new DefaultLogger('ERROR'),
  });
  writeFileSync('dist/workflow-bundle.js', code);
}

build().catch((error) => {
  console.error(error.message);
  process.exit(1);
});

// Installs the packages of each folder that is named, if its lockfile has changed since the last time.
const { execSync } = require('node:child_process');
const { statSync } = require('node:fs');

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Its output goes to stderr, which keeps stdout for the answer.
const run = (command, cwd) => execSync(command, { cwd, stdio: ['ignore', 2, 2] });

function install(folder) {
  if (changedAt(`${folder}/node_modules/.package-lock.json`) < changedAt(`${folder}/package-lock.json`))
    run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error', folder);
}

if (require.main === module) process.argv.slice(2).forEach(install);
module.exports = { changedAt, install, run };

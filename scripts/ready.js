// Lets `npm start` and `npm test` be the first command in a fresh clone.
const { execSync } = require('node:child_process');
const { readdirSync, statSync } = require('node:fs');
const { include } = require('../tsconfig.json');

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = include.flatMap((dir) =>
  readdirSync(dir, { recursive: true }).map((file) => `${dir}/${file}`),
);
// Their output goes to stderr, which keeps stdout for the answer.
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error');
}
if (sources.some((file) => changedAt(file) > changedAt('dist/workflow-bundle.js'))) run('npm run build');

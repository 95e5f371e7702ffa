// Lets `npm start` and `npm test` be the first command in a fresh clone.
const { readdirSync } = require('node:fs');
const { include } = require('../tsconfig.json');
const { changedAt, install, run } = require('./install');

const sources = include.flatMap((dir) =>
  readdirSync(dir, { recursive: true }).map((file) => `${dir}/${file}`),
);

['.', ...process.argv.slice(2)].forEach(install);
if (sources.some((file) => changedAt(file) > changedAt('dist/workflow-bundle.js'))) run('npm run build');

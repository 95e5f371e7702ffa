// The one tool. Its side effect is a line in a file.
const { createHash } = require('node:crypto');
const { appendFileSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

const file = (job) => join(job.folder, 'effects');
const effects = (job) => readFileSync(file(job), 'utf8').trim().split('\n');

/** 2,000 bytes that differ for every page, so that neither a loop guard nor compression has a hold on them. */
function readPage(job, { page }) {
  appendFileSync(file(job), `${page}\n`);
  if (job.dieAfterFirstEffect && effects(job).length === 1) process.kill(process.pid, 'SIGKILL');
  return createHash('shake256', { outputLength: 1500 }).update(`${page}`).digest('base64');
}

module.exports = { effects, readPage };

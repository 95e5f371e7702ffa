const { basename } = require('node:path');
const { default: Sequencer } = require('@jest/test-sequencer');

// The long files start first, and those that mostly wait are spread among those that keep the processor busy.
const FIRST = [
  'crashes',
  'operate-cli',
  'examples',
  'neighbours',
  'cli',
  'upgrades',
  'jobs',
  'retries',
  'ui',
  'trouble',
  'mcp',
  'pools',
  'released-program',
  'support-desk',
  'cancel',
  'subagents',
  'console',
  'dead-workers',
  'chat-cli',
  'approvals',
  'embedded-server',
  'tool-search',
  'rulebook',
  'audit',
  'attachments',
  'eval',
  'test-agent-runners',
  'server-ports',
  'second-bill',
  'paused-worker',
];

function rank({ path, context }) {
  // These take twice as long in a worker that has run Temporal's SDK.
  const project = context.config.displayName.name;
  if (project !== 'server') return project === 'load' ? -2 : -1;
  const at = FIRST.indexOf(basename(path, '.test.ts'));
  return at < 0 ? FIRST.length : at;
}

module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => rank(a) - rank(b));
  }
};

// Markdown for the results. A measurement is a value or the Error that took its place.
const { execFileSync } = require('node:child_process');
const os = require('node:os');
const { temporalBinary } = require('../../dist/src/server/binary');
const { ours } = require('../contenders/ours');
const { dependencies } = require('../package.json');
const { env, tool } = require('./tools');

const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

const failure = (error) => `failed: ${error.message.replace(/[\s|]+/g, ' ').slice(0, 160)}`;

/** The median and, where the values differ, their range. */
function spread(values, format) {
  const error = values.find((value) => value instanceof Error);
  if (error) return failure(error);
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
  const [least, most] = [format(sorted[0]), format(sorted.at(-1))];
  return least === most ? least : `${format(median)} (${least}-${most})`;
}

async function environment() {
  const version = (program) => execFileSync(program, ['--version'], { env, encoding: 'utf8' }).trim();
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GB`;
  const { version: own, dependencies: used } = ours('./package.json');
  const anthropic = ours('@anthropic-ai/sdk/version').VERSION;
  const peers = Object.entries(dependencies).map((entry) => entry.join(' '));
  return [
    `- Hardware: ${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${memory}, ${os.type()} ${os.arch()}`,
    `- Load average at the start: ${os.loadavg()[0].toFixed(1)}`,
    `- Node ${version(tool('node'))}, ${version(tool('postgres'))}, ${version(await temporalBinary())}`,
    `- loopfuse ${own}, with Temporal SDK ${used['@temporalio/worker']} and Anthropic SDK ${anthropic}`,
    `- Peers: ${peers.join(', ')}`,
  ].join('\n');
}

module.exports = { environment, failure, spread, table };

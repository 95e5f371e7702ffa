// Time a turn and bytes stored, with a model that answers at once.
const { AGENTS, FLOOR } = require('./lineup');
const { spread, table } = require('./rig/report');
const { trial, within, working } = require('./rig/trial');

const CONTENDERS = { ...AGENTS, floor: FLOOR };

/** Each is loopfuse's figure over the sum of the others', within one round. */
const RATIOS = [
  ['Time, against the floor plus the plain loop', 'ms', ['floor', 'plain'], 1.2],
  ['Time, against @temporalio/ai-sdk on the same server', 'ms', ['aiSdk'], 0.7],
  ['Time, against @temporalio/ai-sdk on a stock server', 'ms', ['stock'], 0.4],
  ['History bytes, against @temporalio/ai-sdk', 'bytes', ['aiSdk'], 1 / 40],
];

function measure(contender, turns) {
  const script = ({ turn }) => working(turn, turns);
  return trial(contender, { script, turns }, async ({ model, job, start }) => {
    const end = await within(60 + turns, start().ended);
    if (!end || end.killed) throw new Error(`did not finish, after ${model.requests.length} requests`);
    const ms = contender === FLOOR ? end.result : between(model.requests, turns);
    return { ms: ms / turns, bytes: await contender.stored?.(job) };
  });
}

/** From the first request to the last, which leaves out start-up. */
function between(requests, turns) {
  if (requests.length !== turns + 1) throw new Error(`made ${requests.length} requests, not ${turns + 1}`);
  return requests.at(-1).at - requests[0].at;
}

function ratio(round, field, others) {
  const failed = ['loopfuse', ...others].map((key) => round[key]).find((result) => result instanceof Error);
  return failed ?? round.loopfuse[field] / others.reduce((sum, key) => sum + round[key][field], 0);
}

async function speed({ rounds: count, turns }) {
  const rounds = Array.from({ length: count }, () => ({}));
  // Interleaved, so that a busy spell on the machine does not fall on one contender alone.
  for (const [at, round] of rounds.entries()) {
    for (const [key, contender] of Object.entries(CONTENDERS)) {
      console.error(`Round ${at + 1} of ${count}: ${contender.name}`);
      round[key] = await measure(contender, turns).catch((error) => error);
    }
  }
  const column = (key, field) => rounds.map(({ [key]: got }) => (got instanceof Error ? got : got[field]));
  const figures = Object.entries(CONTENDERS).map(([key, { name, stored }]) => [
    name,
    spread(column(key, 'ms'), (ms) => ms.toFixed(1)),
    stored ? spread(column(key, 'bytes'), (bytes) => (bytes / 1e6).toFixed(2)) : '-',
  ]);
  const ratios = RATIOS.map(([name, field, others, target]) => {
    const values = rounds.map((round) => ratio(round, field, others));
    return [name, spread(values, (value) => value.toPrecision(3)), target];
  });
  return [
    `## Speed\n\n${turns} turns, each with a 2 KB result. Median (min-max), rounds: ${count}.`,
    table(['', 'ms a turn', 'MB stored'], figures),
    table(['loopfuse', 'Ratio', 'Target at 140 turns, at most'], ratios),
  ].join('\n\n');
}

module.exports = { speed };

// What is measured. Each section gives rows of bills by runner, and ratios between loopfuse's own bills.
const { BILLED } = require('../lineup');
const { measure } = require('./measure');

const { loopfuse, ...PEERS } = BILLED;
/** As many as the API's own tool search gives. */
const FOUND_BY_PEERS = 5;

async function billsOf(runners, workload, changes) {
  const bills = {};
  for (const [key, runner] of Object.entries(runners)) bills[key] = await measure(runner, workload, changes);
  return bills;
}

/** The cost of one support run divided by that of the one before it, which found the cache empty. */
async function secondToFirst(twoRunsOfOneLength) {
  const { usd, costs } = await measure(loopfuse, 'support', { only: twoRunsOfOneLength, concurrency: 1 });
  const first = costs.slice(0, costs.length / 2).reduce((sum, cost) => sum + cost);
  return (usd - first) / first;
}

const support = async () => ({
  bills: {
    '100 support runs, ten starting together': await billsOf(BILLED, 'support'),
    '100 support runs, the first alone': await billsOf(BILLED, 'support', { firstAlone: true }),
  },
  ratios: [
    {
      name: 'A second support run to the first, of two turns',
      value: await secondToFirst([0, 4]),
      most: 0.3,
    },
    { name: 'A second support run to the first, of four turns', value: await secondToFirst([3, 7]) },
  ],
});

const long = async () => ({ bills: { 'One run of 100 turns': await billsOf(BILLED, 'long') }, ratios: [] });

async function tools() {
  const searching = await measure(loopfuse, 'catalogue', { deferred: true });
  const allSent = await measure(loopfuse, 'catalogue');
  // The peers' searches find the same tools, so that the sizes of those do not decide the bill.
  const found = searching.found.slice(0, FOUND_BY_PEERS);
  const peers = await billsOf(PEERS, 'catalogue', { deferred: true, found });
  return {
    bills: { 'One run with 500 tools': { loopfuse: searching, ...peers } },
    ratios: [{ name: 'Tool search to all 500 tools sent', value: searching.usd / allSent.usd, most: 0.1 }],
  };
}

async function tasks() {
  const direct = await billsOf(BILLED, 'small', { firstAlone: true, asJob: true });
  const batched = await billsOf({ loopfuse, plain: PEERS.plain }, 'small', { batch: true, asJob: true });
  const [one, other] = [batched.loopfuse, direct.loopfuse];
  return {
    bills: { '1,000 small tasks': direct, '1,000 small tasks, in batches': batched },
    ratios: [
      { name: 'A job in batches to the same job without', value: one.usd / other.usd, most: 0.51 },
      { name: 'The tokens that those two read from the cache', value: one.result / other.result },
    ],
  };
}

exports.SECTIONS = { support, long, tools, tasks };

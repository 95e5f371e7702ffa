// One runner's bill for one workload, from a scripted model of its own, whose cache starts empty.
const { trial } = require('../rig/trial');
const { requestsOf, scriptOf } = require('./script');
const { workloadOf } = require('./workloads');

/** Gives the bill, the cost of each request, the tools that a search found, and what the runner returned. */
async function measure(runner, workload, changes = {}) {
  const work = workloadOf({ workload, changes });
  let found;
  const script = scriptOf(work, (names) => (found = names));
  return trial(runner, { script, workload, changes }, async ({ model, start }) => {
    const { result } = await start().ended;
    const { requests, billedUsd: usd } = model;
    if (requests.length !== requestsOf(work))
      throw new Error(`${runner.name} made ${requests.length} requests, not ${requestsOf(work)}.`);
    console.error(`${runner.name}, ${workload}: $${usd.toFixed(4)}`);
    return { usd, costs: requests.map(({ usd }) => usd), found, result };
  });
}

module.exports = { measure };

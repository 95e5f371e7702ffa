const { ours } = require('../ours');

const pLimit = ours('p-limit');

/** Runs a workload's tasks, some at a time. With `firstAlone`, the first fills the cache before the others start. */
exports.eachTask = async ({ tasks, concurrency, firstAlone }, run) => {
  const limit = pLimit(concurrency);
  const runs = tasks.map((task, at) => () => run(task, at));
  if (firstAlone) await runs.shift()();
  await Promise.all(runs.map((start) => limit(start)));
};

// The least that a turn can cost on Temporal: two regular activities that do nothing, on loopfuse's SDK.
const { ours } = require('./ours');
const { runWorkflow } = require('./temporal');

function webpackConfigHook(config) {
  const alias = { ...config.resolve.alias, '@temporalio/workflow$': ours.resolve('@temporalio/workflow') };
  return { ...config, resolve: { ...config.resolve, alias } };
}

/** It has no model to time it, so it returns the milliseconds from its first "model call" to its last. */
exports.run = async (job, onCancel) => {
  const times = [];
  const activities = { model: async () => void times.push(performance.now()), tool: async () => undefined };
  await runWorkflow(ours, job, { bundler: { webpackConfigHook }, worker: { activities }, onCancel });
  return times.at(-1) - times[0];
};

// The plain loop as a DBOS workflow. Settings: one step for each model call and each tool call, which stores
// only its own result; the step's `cancelSignal` on the HTTP call; recovery at launch, which is the default.
const { DBOS } = require('@dbos-inc/dbos-sdk');
const { loop } = require('./plain');

exports.run = async (job, onCancel) => {
  // Reading the signal starts a poll, so the tool, which has no use for one, does without.
  const step = (name, work) =>
    DBOS.runStep(() => work(name === 'model' ? DBOS.stepStatus.cancelSignal : undefined), { name });
  const agent = DBOS.registerWorkflow(() => loop(job, step), { name: 'agent' });
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl: `${job.address}/${job.id}`, logLevel: 'error' });
  await DBOS.launch();
  onCancel(() => DBOS.cancelWorkflow(job.id));
  const handle = await DBOS.startWorkflow(agent, { workflowID: job.id })();
  await handle.getResult();
};

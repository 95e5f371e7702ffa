// The plain loop as a DBOS workflow. DBOS leaves the requests to its user, so they are the plain loop's.
const { DBOS } = require('@dbos-inc/dbos-sdk');
const { workloadOf } = require('../../bill/workloads');
const { eachTask } = require('./each-task');
const { clientOf, loop } = require('./plain');

exports.run = async (job) => {
  const [client, work] = [clientOf(job), workloadOf(job)];
  const step = (name, act) => DBOS.runStep(act, { name });
  const agent = DBOS.registerWorkflow((task) => loop(client, work, task, step), { name: 'agent' });
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl: `${job.address}/${job.id}`, logLevel: 'error' });
  await DBOS.launch();
  await eachTask(work, (task) => agent(task));
};

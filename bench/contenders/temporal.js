// Serves and runs workflows, for the contenders that use Temporal directly. `load` picks the SDK's version.
const { existsSync, renameSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

/** Starts a worker, and gives a client. */
async function serve(load, job, { bundler, worker }) {
  const { Client, Connection } = load('@temporalio/client');
  const { bundleWorkflowCode, NativeConnection, Worker } = load('@temporalio/worker');
  const { id, address } = job;

  // Built once, as for production, so that a restart does not wait for webpack.
  const codePath = join(job.bundles, `${job.file.replace('/', '-')}.js`);
  if (!existsSync(codePath)) {
    const workflowsPath = require.resolve(`./${job.file}-workflow`);
    writeFileSync(`${codePath}.${id}`, (await bundleWorkflowCode({ workflowsPath, ...bundler })).code);
    renameSync(`${codePath}.${id}`, codePath);
  }
  const serving = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue: id,
    workflowBundle: { codePath },
    // The same as loopfuse's, in place of defaults that slow recovery and cancellation.
    stickyQueueScheduleToStartTimeout: '1s',
    maxHeartbeatThrottleInterval: '1s',
    ...worker,
  });
  void serving.run();
  return new Client({ connection: await Connection.connect({ address }) });
}

async function runWorkflow(load, job, { onCancel, ...options }) {
  const client = await serve(load, job, options);
  const handle = await client.workflow.start('main', {
    taskQueue: job.id,
    workflowId: job.id,
    workflowIdConflictPolicy: 'USE_EXISTING',
    args: [{ usd: job.usd, turns: job.turns, callTimeout: job.callTimeout }],
  });
  onCancel(() => handle.cancel());
  return handle.result();
}

module.exports = { runWorkflow, serve };

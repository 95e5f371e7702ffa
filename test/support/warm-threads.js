// A new workflow thread costs over a second of processor time, so the harness's workers hand theirs on. This is loaded
// once in each of Jest's processes, outside the sandbox. Any other worker gets a new thread, as a user's does.
const { Worker } = require('@temporalio/worker');

const IDENTITY = 'test-worker';
const BUNDLE = require.resolve('#workflow-bundle');
const shares = ({ identity, workflowBundle }) => identity === IDENTITY && workflowBundle?.codePath === BUNDLE;

const { getOrCreateBundle, createWorkflowCreator } = Worker;
const idle = [];
let bundle;

Worker.getOrCreateBundle = function (options, logger) {
  const parse = () => getOrCreateBundle.call(this, options, logger);
  return shares(options) ? (bundle ??= parse()) : parse();
};

// A thread serves one worker at a time, since it knows a workflow by its id alone.
Worker.createWorkflowCreator = async function (parsed, options, logger) {
  const create = () => createWorkflowCreator.call(this, parsed, options, logger);
  if (!shares(options)) return create();
  const creator = idle.pop() ?? (await create());
  const threads = creator.workerThreadClients;
  for (const { workerThread } of threads) workerThread.ref();
  return {
    createWorkflow: (workflow) => creator.createWorkflow(workflow),
    async destroy() {
      if (threads.some((thread) => thread.workerExited || thread.getActiveWorkflowCount() > 0))
        return creator.destroy();
      for (const { workerThread } of threads) workerThread.unref();
      idle.push(creator);
    },
  };
};

module.exports = { IDENTITY };

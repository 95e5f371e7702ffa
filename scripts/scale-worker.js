// The child processes of scale.js: a loopfuse worker that reports its memory, or a bare Temporal worker.
const { DefaultLogger, NativeConnection, Runtime, Worker } = require('@temporalio/worker');

async function agents() {
  const { z } = require('zod');
  const { createWorker } = require('loopfuse/worker');
  const work = {
    description: 'Work.',
    input: z.object({ n: z.number() }),
    effect: 'read',
    run: ({ n }) => `${n} ${'x'.repeat(2048)}`,
  };
  const agent = {
    name: 'scale',
    model: 'claude-sonnet-5-6',
    tools: { work },
    limits: { usd: 1000, turns: 5000 },
    context: { compactAtTokens: 900_000 },
  };
  const worker = await createWorker({ agents: agent });
  process.on('message', () => {
    global.gc();
    process.send({ ...process.memoryUsage(), peak: process.resourceUsage().maxRSS * 1024 });
  });
  process.send('ready');
  await worker.run();
}

async function bare() {
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
  await Worker.create({
    connection,
    taskQueue: 'bare',
    workflowBundle: { codePath: require.resolve('../dist/workflow-bundle.js') },
  });
  process.send('ready');
}

Runtime.install({ logger: new DefaultLogger('ERROR') });
void (process.argv[2] === 'bare' ? bare() : agents());

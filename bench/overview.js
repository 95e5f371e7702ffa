// What the overview and the first page of runs cost as runs grow, under a visibility cap: `npm run bench:overview`
const { randomUUID } = require('node:crypto');
const { setTimeout: sleep } = require('node:timers/promises');
const { Client, Connection } = require('@temporalio/client');
const { DefaultLogger, Runtime } = require('@temporalio/worker');
const { AgentClient } = require('../dist/src');
const { createWorker } = require('../dist/worker');
const { ScriptedModel } = require('../dist/src/testing');
const { pageOfRuns } = require('../dist/src/client/list-page');
const { temporalStore } = require('../dist/src/client/temporal/store');
const { writerOf } = require('../dist/src/core/budget/daybook');
const { runProgram } = require('./rig/cleanup');
const { stockWith } = require('./rig/servers');
const { median, timed } = require('./scale/rig');

const [SIZES, SAMPLES, MOST_RATIO, CAP, AT_ONCE] = [[1000, 10_000], 3, 10, 10, 40];

/** One real run, whose memo and attributes the others get. */
async function original(address, client, temporal) {
  const model = await ScriptedModel.start({ script: ['Done.'] });
  const agent = { name: 'support', model: 'claude-sonnet-5-6', instructions: 'Answer.' };
  const worker = await createWorker({ agents: agent, anthropic: model.client(), address });
  const { id } = await worker.runUntil(() => client.run(agent, 'Go.', { labels: { customer: 'first' } }));
  await model.close();
  return { usd: model.billedUsd, ...(await temporal.workflow.getHandle(id).describe()) };
}

async function copy(temporal, { memo, searchAttributes }, from, to) {
  const ours = Object.entries(searchAttributes).filter(
    ([name, [value]]) => name.startsWith('Loopfuse') && value !== null,
  );
  let next = from;
  const work = async () => {
    for (let n; (n = next++) < to;) {
      const [customer, now] = [`customer-${n % 100}`, new Date()];
      const daybook = memo.daybook.with(0, writerOf(randomUUID()));
      await temporal.workflow.start('agentRun', {
        workflowId: `run-${n}`,
        taskQueue: 'nobody',
        args: [{ agent: memo.agent, task: memo.task, labels: { customer } }],
        // A daybook counts once, however often it is copied.
        memo: { ...memo, labels: { customer }, daybook, updatedAt: now.toISOString() },
        searchAttributes: {
          ...Object.fromEntries(ours),
          LoopfuseLabels: [`customer=${customer}`],
          LoopfuseUpdatedAt: [now],
        },
      });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  while ((await temporal.workflow.count("WorkflowType = 'agentRun'")).count < to) await sleep(1000);
}

/** A server of its own with this many runs. */
async function filled(size) {
  const address = await stockWith(
    ...['--dynamic-config-value', `frontend.namespaceRPS.visibility=${CAP}`],
    ...['--sqlite-pragma', 'journal_mode=WAL', '--sqlite-pragma', 'synchronous=OFF'],
  );
  const connection = await Connection.connect({ address });
  const temporal = new Client({ connection });
  const client = new AgentClient(temporal);
  const first = await original(address, client, temporal);
  await copy(temporal, first, 1, size);
  const [{ usd, runs }] = await client.spend();
  if (runs !== size || Math.abs(usd - size * first.usd) > 1e-6) throw new Error(`${runs} runs spent ${usd}`);

  const service = connection.workflowService;
  for (const name of ['getWorkflowExecutionHistory', 'getWorkflowExecutionHistoryReverse'])
    service[name] = () => Promise.reject(new Error('A history was read.'));
  return {
    overview: () => client.overview({ since: '7d' }),
    'first page': () => pageOfRuns(temporalStore(temporal), {}),
  };
}

runProgram(async () => {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const servers = await Promise.all(SIZES.map(filled));
  for (const name of Object.keys(servers[0])) {
    // The sizes are timed in turn, so that a machine whose speed drifts slows them alike.
    const times = SIZES.map(() => []);
    for (let sample = 0; sample < SAMPLES; sample++)
      for (const [at, views] of servers.entries()) times[at].push(await timed(views[name]));
    const [few, many] = times.map(median);
    console.log(
      `${name}: ${few} ms with ${SIZES[0]} runs, ${many} ms with ${SIZES[1]}; ratio ${(many / few).toFixed(1)}`,
    );
    console.log(`  samples: ${times.join(' and ')}`);
    if (many / few > MOST_RATIO) process.exitCode = 1;
  }
});

// loopfuse with its defaults, but for limits that no run reaches.
const { AgentClient, defineAgent, defineTool } = require('../../../dist/src');
const { createWorker } = require('../../../dist/worker');
const { workloadOf } = require('../../bill/workloads');
const { ours } = require('../ours');
const { MAX_TOKENS, MODEL, PRICES } = require('../task');
const { eachTask } = require('./each-task');
const { clientOf } = require('./plain');

const { z } = ours('zod');

function agentOf(name, work) {
  const entry = ({ name, description, input_schema }) => [
    name,
    defineTool({
      description,
      input: z.object(z.fromJSONSchema(input_schema).shape),
      run: (input) => work.result(name, input),
      ...(work.deferred && { defer: true }),
    }),
  ];
  return defineAgent({
    name,
    model: MODEL,
    prices: PRICES,
    instructions: work.instructions,
    tools: Object.fromEntries(work.tools.map(entry)),
    ...(work.deferred && { toolSearch: true }),
    limits: { usd: 10, turns: 1000, outputTokens: MAX_TOKENS },
  });
}

exports.run = async (job) => {
  const { id, address } = job;
  const work = workloadOf(job);
  const agent = agentOf(id, work);
  void (await createWorker({ agents: agent, anthropic: clientOf(job), address })).run();
  const client = await AgentClient.connect({ address });
  if (work.asJob) {
    const { tasks, batch, concurrency } = work;
    const options = { id, limits: { usd: 1000 }, ...(batch ? { batch } : { concurrency }) };
    const { report } = await client.map(
      agent,
      tasks.map((task) => ({ task })),
      options,
    );
    if (report.status !== 'answered') throw new Error(report.message);
    return report.spend.cacheReadTokens;
  }
  await eachTask(work, async (task) => {
    const report = await client.run(agent, task);
    if (report.status !== 'answered') throw new Error(report.message);
  });
};

// loopfuse with its defaults, but for limits wide enough that a long run neither stops nor compacts.
const { AgentClient, defineAgent, defineTool } = require('../../dist/src');
const { createWorker } = require('../../dist/worker');
const { ours } = require('./ours');
const { MAX_TOKENS, MODEL, PRICES, TASK, TOOL } = require('./task');
const { readPage } = require('./tool');

const { Anthropic } = ours('@anthropic-ai/sdk');
const { z } = ours('zod');

exports.run = async (job, onCancel) => {
  const { id, address, url, apiKey, usd } = job;
  const tool = defineTool({
    description: TOOL.description,
    input: z.object({ page: z.number() }),
    run: (input) => readPage(job, input),
  });
  const agent = defineAgent({
    name: id,
    model: MODEL,
    prices: PRICES,
    tools: { [TOOL.name]: tool },
    limits: { usd, turns: 10_000, outputTokens: MAX_TOKENS },
    context: { compactAtTokens: 900_000 },
  });
  const anthropic = new Anthropic({ baseURL: url, apiKey, maxRetries: 0 });
  void (await createWorker({ agents: agent, anthropic, address })).run();
  const client = await AgentClient.connect({ address });
  onCancel(() => client.cancel(id));
  const report = await client.run(agent, TASK, { id });
  if (report.reason && report.reason !== 'budget') throw new Error(report.message);
};

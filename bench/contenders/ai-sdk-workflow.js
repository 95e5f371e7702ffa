// `generateText` inside a workflow, with the tool as an activity and the budget as a stop condition.
const { TemporalProvider } = require('@temporalio/ai-sdk/workflow');
const { proxyActivities } = require('@temporalio/workflow');
const { generateText, tool } = require('ai');
const { z } = require('zod');
const { CACHE, cost, MAX_TOKENS, MODEL, TASK, TOOL } = require('./task');

// As long as loopfuse takes to notice a lost worker.
const { readPage } = proxyActivities({ startToCloseTimeout: '10s' });

const costOf = ({ usage: { inputTokens: input, outputTokens: output, inputTokenDetails: cache } }) =>
  cost({ input, output, cacheRead: cache.cacheReadTokens, cacheWrite: cache.cacheWriteTokens });

exports.main = async ({ usd, callTimeout }) => {
  const provider = new TemporalProvider({
    languageModel: callTimeout && { startToCloseTimeout: callTimeout },
  });
  await generateText({
    model: provider.languageModel(MODEL),
    prompt: TASK,
    maxOutputTokens: MAX_TOKENS,
    providerOptions: { anthropic: { cacheControl: CACHE } },
    tools: {
      [TOOL.name]: tool({
        description: TOOL.description,
        inputSchema: z.object({ page: z.number() }),
        execute: (input) => readPage(input),
      }),
    },
    stopWhen: ({ steps }) => steps.reduce((sum, step) => sum + costOf(step), 0) >= usd,
  });
};

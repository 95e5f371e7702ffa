// Temporal's plugin for the AI SDK. Settings: a prebuilt bundle, a 1 s sticky timeout, and eager activities
// where the server allows them. Its `generateText` activity sends no heartbeat, so a lost call is noticed only
// at its timeout, which stays at the plugin's 10 minutes because a real reply can take minutes.
const { createAnthropic } = require('@ai-sdk/anthropic');
const { AiSdkPlugin } = require('@temporalio/ai-sdk');
const { runWorkflow } = require('./temporal');
const { readPage } = require('./tool');

exports.run = (job, onCancel) => {
  const modelProvider = createAnthropic({ baseURL: `${job.url}/v1`, apiKey: job.apiKey });
  const plugins = [new AiSdkPlugin({ modelProvider })];
  const activities = { readPage: async (input) => readPage(job, input) };
  return runWorkflow(require, job, { bundler: { plugins }, worker: { plugins, activities }, onCancel });
};

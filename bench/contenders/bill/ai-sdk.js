// Temporal's plugin for the AI SDK, with one workflow a task. Its settings are in the workflow's file.
const { createAnthropic } = require('@ai-sdk/anthropic');
const { AiSdkPlugin } = require('@temporalio/ai-sdk');
const { SEARCH, workloadOf } = require('../../bill/workloads');
const { serve } = require('../temporal');
const { eachTask } = require('./each-task');

exports.run = async (job) => {
  const work = workloadOf(job);
  const modelProvider = createAnthropic({ baseURL: `${job.url}/v1`, apiKey: job.apiKey });
  const plugins = [new AiSdkPlugin({ modelProvider })];
  const activities = {
    runTool: async (name, input) => work.result(name, input),
    searchTools: async () => work.found,
  };
  const client = await serve(require, job, { bundler: { plugins }, worker: { plugins, activities } });
  const agent = { instructions: work.instructions, tools: work.tools, search: work.deferred && SEARCH };
  await eachTask(work, (task, at) =>
    client.workflow.execute('main', {
      taskQueue: job.id,
      workflowId: `${job.id}-${at}`,
      args: [agent, task],
    }),
  );
};

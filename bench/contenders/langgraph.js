// LangGraph with its SQLite checkpointer. Settings: `durability: 'sync'`, the only mode that stores each step
// before the next begins, as the others do; spend kept in the checkpointed state; an abort signal for cancel;
// and, with `job.delta`, the experimental channel that stores only new messages.
const { join } = require('node:path');
const { ChatAnthropic } = require('@langchain/anthropic');
const { tool } = require('@langchain/core/tools');
const {
  END,
  MessagesDeltaValue,
  MessagesValue,
  START,
  StateGraph,
  StateSchema,
} = require('@langchain/langgraph');
const { SqliteSaver } = require('@langchain/langgraph-checkpoint-sqlite');
const { ToolNode, toolsCondition } = require('@langchain/langgraph/prebuilt');
const { z } = require('zod');
const { CACHE, cost, MAX_TOKENS, MODEL, TASK, TOOL } = require('./task');
const { readPage } = require('./tool');

function build(job) {
  const tools = [tool((input) => readPage(job, input), { ...TOOL, schema: z.object({ page: z.number() }) })];
  const model = new ChatAnthropic({
    model: MODEL,
    maxTokens: MAX_TOKENS,
    anthropicApiUrl: job.url,
    apiKey: job.apiKey,
  }).bindTools(tools);

  async function callModel({ messages, spent }, { signal }) {
    const reply = await model.invoke(messages, { signal, cache_control: CACHE });
    const { input_tokens: input, output_tokens: output, input_token_details: cache } = reply.usage_metadata;
    const usd = cost({ input, output, cacheRead: cache.cache_read, cacheWrite: cache.cache_creation });
    return { messages: [reply], spent: spent + usd };
  }

  const messages = job.delta ? MessagesDeltaValue : MessagesValue;
  return new StateGraph(new StateSchema({ messages, spent: z.number().default(0) }))
    .addNode('model', callModel)
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', (state) => (state.spent < job.usd ? toolsCondition(state) : END))
    .addEdge('tools', 'model');
}

exports.run = async (job, onCancel) => {
  const checkpointer = SqliteSaver.fromConnString(join(job.folder, 'checkpoints.db'));
  const controller = new AbortController();
  onCancel(() => controller.abort());
  const thread = { configurable: { thread_id: job.id } };
  // No input means "go on from the last checkpoint".
  const input = (await checkpointer.getTuple(thread))
    ? null
    : { messages: [{ role: 'user', content: TASK }] };
  await build(job)
    .compile({ checkpointer })
    .invoke(input, { ...thread, durability: 'sync', recursionLimit: 100_000, signal: controller.signal });
  // Folds the write-ahead log into the file that is measured.
  checkpointer.db.close();
};

// LangGraph with `ChatAnthropic`. Settings: `cache_control` on the system message and on the call, which are the places
// that LangChain's caching middleware marks, and `extras.defer_loading`. A checkpointer would not change the requests.
const { ChatAnthropic } = require('@langchain/anthropic');
const { HumanMessage, SystemMessage } = require('@langchain/core/messages');
const { tool } = require('@langchain/core/tools');
const { MessagesAnnotation, START, StateGraph } = require('@langchain/langgraph');
const { ToolNode, toolsCondition } = require('@langchain/langgraph/prebuilt');
const { SEARCH, workloadOf } = require('../../bill/workloads');
const { CACHE, MAX_TOKENS, MODEL } = require('../task');
const { eachTask } = require('./each-task');
const { references } = require('./plain');

function toolsOf(work) {
  const define = ({ input_schema: schema, ...rest }, run, extras) => tool(run, { ...rest, schema, extras });
  const extras = work.deferred ? { defer_loading: true } : undefined;
  const own = work.tools.map((each) => define(each, (input) => work.result(each.name, input), extras));
  return work.deferred ? [define(SEARCH, () => references(work)), ...own] : own;
}

/** `ChatAnthropic` drops a `tool_reference` from a tool's message, and passes on one in a raw result. */
const withReferences = (message) =>
  message.name === SEARCH.name
    ? new HumanMessage({
        content: [{ type: 'tool_result', tool_use_id: message.tool_call_id, content: message.content }],
      })
    : message;

exports.run = async (job) => {
  const work = workloadOf(job);
  const tools = toolsOf(work);
  const model = new ChatAnthropic({
    model: MODEL,
    maxTokens: MAX_TOKENS,
    anthropicApiUrl: job.url,
    apiKey: job.apiKey,
  }).bindTools(tools);
  const system = new SystemMessage({
    content: [{ type: 'text', text: work.instructions, cache_control: CACHE }],
  });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }) => ({
      messages: [await model.invoke([system, ...messages.map(withReferences)], { cache_control: CACHE })],
    }))
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition)
    .addEdge('tools', 'model')
    .compile();
  await eachTask(work, (content) =>
    graph.invoke({ messages: [{ role: 'user', content }] }, { recursionLimit: 1000 }),
  );
};

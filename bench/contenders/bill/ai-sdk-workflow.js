// `generateText` inside a workflow. Settings: `cacheControl` on the instructions and on the call, and the Anthropic
// provider's `deferLoading` with a custom search, which keeps the cache where the AI SDK's own `toolSearch` does not.
const { temporalProvider } = require('@temporalio/ai-sdk/workflow');
const { proxyActivities } = require('@temporalio/workflow');
const { generateText, isStepCount, jsonSchema, tool } = require('ai');
const { CACHE, MAX_TOKENS, MODEL } = require('../task');

const { runTool, searchTools } = proxyActivities({ startToCloseTimeout: '1m' });

const CACHED = { anthropic: { cacheControl: CACHE } };

const entry = ({ name, description, input_schema }, rest) => [
  name,
  tool({ description, inputSchema: jsonSchema(input_schema), ...rest }),
];

const reference = (toolName) => ({
  type: 'custom',
  providerOptions: { anthropic: { type: 'tool-reference', toolName } },
});

const SEARCHING = {
  execute: () => searchTools(),
  toModelOutput: ({ output }) => ({ type: 'content', value: output.map(reference) }),
};

exports.main = async ({ instructions, tools, search }, task) => {
  const providerOptions = search && { anthropic: { deferLoading: true } };
  const own = tools.map((each) =>
    entry(each, { execute: (input) => runTool(each.name, input), providerOptions }),
  );
  await generateText({
    model: temporalProvider.languageModel(MODEL),
    instructions: { role: 'system', content: instructions, providerOptions: CACHED },
    prompt: task,
    maxOutputTokens: MAX_TOKENS,
    providerOptions: CACHED,
    tools: Object.fromEntries(search ? [entry(search, SEARCHING), ...own] : own),
    stopWhen: isStepCount(1000),
  });
};

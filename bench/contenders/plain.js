// The Anthropic SDK in a loop, streaming. It stores nothing, so after a kill it starts again from nothing.
const { ours } = require('./ours');
const { CACHE, cost, MAX_TOKENS, MODEL, TASK, TOOL } = require('./task');
const { readPage } = require('./tool');

const { Anthropic } = ours('@anthropic-ai/sdk');

const input_schema = { type: 'object', properties: { page: { type: 'number' } }, required: ['page'] };
const REQUEST = {
  model: MODEL,
  max_tokens: MAX_TOKENS,
  tools: [{ ...TOOL, input_schema }],
  cache_control: CACHE,
};

/** A durable runner passes its own `step`, which gives each piece of work its abort signal. */
async function loop(job, step) {
  const client = new Anthropic({ baseURL: job.url, apiKey: job.apiKey });
  const messages = [{ role: 'user', content: TASK }];
  for (let spent = 0; spent < job.usd;) {
    const { content, usage } = await step('model', async (signal) => {
      const reply = await client.messages.stream({ ...REQUEST, messages }, { signal }).finalMessage();
      return { content: reply.content, usage: reply.usage };
    });
    const [cacheRead, cacheWrite] = [usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
    const input = usage.input_tokens + cacheRead + cacheWrite;
    spent += cost({ input, output: usage.output_tokens, cacheRead, cacheWrite });
    const call = content.find(({ type }) => type === 'tool_use');
    if (!call) return;
    const result = await step('tool', async () => readPage(job, call.input));
    messages.push(
      { role: 'assistant', content },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: call.id, content: result }] },
    );
  }
}

function run(job, onCancel) {
  const controller = new AbortController();
  onCancel(() => controller.abort());
  return loop(job, (name, work) => work(controller.signal));
}

module.exports = { loop, run };

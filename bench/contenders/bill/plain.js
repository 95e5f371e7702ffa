// The Anthropic SDK in a loop, cached as Anthropic advises: a mark after the instructions, and the automatic one at
// the end. Deferred tools are found by a search tool that returns references to them.
const { setTimeout: sleep } = require('node:timers/promises');
const { SEARCH, workloadOf } = require('../../bill/workloads');
const { ours } = require('../ours');
const { CACHE, MAX_TOKENS, MODEL } = require('../task');
const { eachTask } = require('./each-task');

const { Anthropic } = ours('@anthropic-ai/sdk');

const requestOf = ({ instructions, tools, deferred }, messages) => ({
  model: MODEL,
  max_tokens: MAX_TOKENS,
  system: [{ type: 'text', text: instructions, cache_control: CACHE }],
  tools: deferred ? [SEARCH, ...tools.map((tool) => ({ ...tool, defer_loading: true }))] : tools,
  messages,
  cache_control: CACHE,
});

const references = ({ found }) => found.map((tool_name) => ({ type: 'tool_reference', tool_name }));

/** What a reply and its call add to the conversation. It is nothing if the reply is the answer. */
function exchange(work, content) {
  const call = content.find(({ type }) => type === 'tool_use');
  if (!call) return undefined;
  const result = call.name === SEARCH.name ? references(work) : work.result(call.name, call.input);
  return [
    { role: 'assistant', content },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: call.id, content: result }] },
  ];
}

const clientOf = (job) => new Anthropic({ baseURL: job.url, apiKey: job.apiKey });

/** A durable runner passes its own `step`. */
async function loop(client, work, task, step = (name, act) => act()) {
  const messages = [{ role: 'user', content: task }];
  for (;;) {
    const { content } = await step('model', () => client.messages.create(requestOf(work, messages)));
    const added = await step('tool', async () => exchange(work, content));
    if (!added) return;
    messages.push(...added);
  }
}

/** What a user would have to write to run agents in batches: one batch a turn, with nothing stored or retried. */
async function loopInBatches({ messages: { batches } }, work) {
  const open = new Map(work.tasks.map((task, at) => [`task-${at}`, [{ role: 'user', content: task }]]));
  while (open.size > 0) {
    const requests = [...open].map(([custom_id, messages]) => ({
      custom_id,
      params: requestOf(work, messages),
    }));
    const { id } = await batches.create({ requests });
    while ((await batches.retrieve(id)).processing_status !== 'ended') await sleep(500);
    for await (const { custom_id, result } of await batches.results(id)) {
      const added = exchange(work, result.message.content);
      if (added) open.get(custom_id).push(...added);
      else open.delete(custom_id);
    }
  }
}

function run(job) {
  const [client, work] = [clientOf(job), workloadOf(job)];
  return work.batch ? loopInBatches(client, work) : eachTask(work, (task) => loop(client, work, task));
}

module.exports = { clientOf, loop, references, run };

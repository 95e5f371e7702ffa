// The model's side of a workload. Every runner gets the same replies to the same tasks.
const { setTimeout: sleep } = require('node:timers/promises');
const { lazy } = require('../rig/servers');
const { proseOf } = require('./text');
const { SEARCH } = require('./workloads');

/** Nothing is in the cache until a response begins, so requests that start together all miss it. */
const FIRST_RESPONSE_MS = 2000;

const callsOf = (work, run) => [
  ...(work.deferred ? [{ name: SEARCH.name, input: { query: work.query } }] : []),
  ...work.calls(run),
];

/** How many requests the workload takes. */
const requestsOf = (work) => work.numbers.reduce((sum, run) => sum + callsOf(work, run).length + 1, 0);

/** A runner that left something out would look cheap, so that fails its run. `onFound` hears what a search found. */
function scriptOf(work, onFound) {
  const firstResponse = lazy(() => sleep(FIRST_RESPONSE_MS));
  return async ({ request: { system, tools, messages }, turn }) => {
    const run = Number(/Case (\d+):/.exec(JSON.stringify(messages[0]))[1]);
    const calls = callsOf(work, run);
    const [previous, call] = [calls[turn - 2], calls[turn - 1]];
    const last = JSON.stringify(messages.at(-1));

    if (!JSON.stringify(system).includes(work.instructions)) throw new Error('the instructions are missing');
    if (tools.length < work.tools.length) throw new Error('tools are missing');
    if (previous?.name === SEARCH.name) {
      const found = [...last.matchAll(/"tool_name":"(\w+)"/g)].map(([, name]) => name);
      if (!found.includes(call.name)) throw new Error(`the search did not find ${call.name}`);
      onFound(found);
    } else if (previous && !last.includes(work.result(previous.name, previous.input))) {
      throw new Error(`the result of ${previous.name} is missing`);
    }

    await firstResponse();
    const text = proseOf(`reply ${run} ${calls.length - turn}`, call ? work.sizes.remark : work.sizes.answer);
    return { text, calls: call && [call] };
  };
}

module.exports = { requestsOf, scriptOf };

// The agent that every contender runs. Workflow code imports this, so it does no I/O.
const MODEL = 'claude-sonnet-4-6';
const MAX_TOKENS = 2048;
const TASK = 'Read every page.';
const TOOL = { name: 'read_page', description: 'Returns one page.' };

/** USD per million tokens. */
const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

/** Every peer turns on prompt caching, as loopfuse does. */
const CACHE = { type: 'ephemeral' };

/** No peer has a dollar cap, so each adds this up and checks it after every call. `input` includes the cache's. */
const cost = ({ input, output, cacheRead = 0, cacheWrite = 0 }) =>
  ((input - cacheRead - cacheWrite) * PRICES.input +
    cacheRead * PRICES.cacheRead +
    cacheWrite * PRICES.cacheWrite +
    output * PRICES.output) /
  1e6;

module.exports = { CACHE, cost, MAX_TOKENS, MODEL, PRICES, TASK, TOOL };

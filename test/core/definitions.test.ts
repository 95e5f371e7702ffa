import { z } from 'zod';
import { compileAgents } from '../../src/agent/compile-agent';
import { anAgent, tool } from '../support/agents';

test.each([
  [
    { model: 'claude-sonnet-5.6', prices: undefined },
    'no price is known for model "claude-sonnet-5.6". Did you mean "claude-sonnet-5-6"? For another model, set prices',
  ],
  [{ prices: { input: NaN, output: 1 } }, 'prices.input must be a price in USD per million tokens'],
  [{ prices: { input: 1, output: -1 } }, 'prices.output must be a price'],
  [{ limits: { usd: 0 } }, 'limits.usd must be an amount of dollars above zero'],
  [{ limits: { turns: 1.5 } }, 'limits.turns must be a whole number of 1 or more'],
  [{ limits: { time: '10' } }, 'limits.time must be a time above zero'],
  [{ limits: { dollars: 1 } }, 'there is no option "limits.dollars"'],
])('an agent with %j is refused before any request', (options, message) => {
  expect(() => compileAgents([{ name: 'a', model: 'claude-sonnet-5-6', ...options }])).toThrow(message);
});

const serverTools = [{ type: 'web_search_20250305', name: 'web_search' }];

test.each([
  [{ serverTools }, 'set softLimit: true'],
  [{ subagents: [anAgent({ serverTools, softLimit: true })] }, 'set softLimit: true'],
  [{ fallbackModel: 'gpt' }, 'fallbackModel: no price is known for model "gpt"'],
  [{ output: z.string() }, 'output must be an object'],
])('an agent with %j is refused', (options, message) => {
  expect(() => compileAgents([anAgent(options)])).toThrow(message);
});

test.each([
  [{ 'a.b': tool() }, 'tool "a.b": a name must be 1 to 128 letters'],
  [{ a: tool(undefined, { input: z.string() }) }, 'input must be an object'],
  [
    { a: tool(undefined, { input: z.object({ at: z.date() }) }) },
    'input must be something that a model can write as JSON',
  ],
  [{ a: tool(undefined, { input: { type: 'object' } }) }, 'input must be a zod 4 schema'],
  [
    { a: tool(undefined, { effect: 'pure' }) },
    'effect: Invalid option: expected one of "read"|"idempotent"|"write"|"once"',
  ],
])('a broken tool is refused by name', (tools, message) => {
  expect(() => compileAgents([anAgent({ tools })])).toThrow(message);
});

test('the depth of subagents is bounded', () => {
  const endlessly = anAgent({ subagents: [] });
  endlessly.subagents.push(endlessly);
  expect(() => compileAgents([endlessly])).toThrow('may go 3 levels deep');
});

test('a header that was pasted with a no-break space is refused by name', () => {
  const mcpServers = { web: { url: 'http://127.0.0.1/mcp', headers: { authorization: 'Bearer\u00a0abc' } } };
  expect(() => compileAgents([anAgent({ mcpServers })])).toThrow('its header authorization');
});

// Models that reach loopfuse in a roundabout way: wrapped, set up on their provider, or through another maker's adapter.
import { createOpenRouter } from '@openrouter/ai-sdk-provider';
import { wrapLanguageModel } from 'ai';
import { compileAgents } from '../../src/agent/compile-agent';
import { costlyOption } from '../../src/agent/costly-options';
import { served } from '../support/adapters';

const failing = (status, message) => () => Response.json({ error: { message } }, { status });

test('the error of a wrapped model holds no key of the environment, whatever its variable', async () => {
  const key = (process.env.GATEWAY_TOKEN = 'gw-4f9a1c77e2b04d5a');
  try {
    const wrap = (model) => wrapLanguageModel({ model, middleware: { specificationVersion: 'v3' } });
    const { fault } = await served('v3', 'compatible', { key, wrap }).ask(failing(401, `Bad key: ${key}`));
    expect(fault.message).toBe('401 Bad key: [redacted]');
  } finally {
    delete process.env.GATEWAY_TOKEN;
  }
});

test("a wrapped model of OpenRouter's is refused until its routing is given where it can be kept", () => {
  const inner = createOpenRouter({ apiKey: 'dummy' })('a/b', { provider: { data_collection: 'deny' } });
  const model = wrapLanguageModel({ model: inner, middleware: { specificationVersion: 'v3' } });
  const agent = { name: 'a', model, prices: { input: 1, output: 1 } };
  expect(() => compileAgents([agent])).toThrow('providerOptions.openrouter.provider');
  expect(() =>
    compileAgents([{ ...agent, providerOptions: { openrouter: { provider: {} } } }]),
  ).not.toThrow();
});

describe("OpenRouter's extraBody", () => {
  test('cannot break the bound from the provider', () => {
    const model = createOpenRouter({ apiKey: 'dummy', extraBody: { max_tokens: 99_000 } })('a/b');
    expect(costlyOption({}, model)).toBe('extraBody.max_tokens changes the output cap');
  });

  test.each(['config', 'settings'])('in its %s keeps its say on who may see the prompt', async (place) => {
    const extraBody = { provider: { data_collection: 'deny' } };
    const wrap = (model) => (Object.assign(model[place], { extraBody }), model);
    const { ask, sent } = served('v3', 'openrouter', { wrap });
    await ask('');
    expect(sent[0].provider).toMatchObject({ data_collection: 'deny', max_price: { prompt: 1 } });
  });
});

test.each([
  ['gpt-4.1', true],
  ['qwen3', false],
])("OpenAI's adapter with %s is trusted as OpenAI is: %s", async (id, isOpenAis) => {
  const { ask, sent } = served('v3', 'chat', { id });
  const schema = { type: 'object', properties: {} };
  const { fault } = await ask(failing(500, 'Failed to parse the reply.'), {
    tools: [{ name: 'look', input_schema: schema }],
    output_config: { format: { type: 'json_schema', schema } },
  });
  // Another server may fail after it has run, and may hold even a tool call to the format.
  expect([fault.unbilled, 'response_format' in sent[0]]).toEqual([isOpenAis, isOpenAis]);
});

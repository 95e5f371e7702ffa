import { newBudget, reserve, settle, spend } from '../../src/guards';

const model = 'claude-sonnet-5-6';
const budget = newBudget({ usd: 1, model });
const asking = (...content) => ({ max_tokens: 1024, messages: [{ role: 'user', content }] });
const document = (source) => ({ type: 'document', source });
const byUrl = document({ type: 'url', url: 'http://127.0.0.1/a.pdf' });
const pdf = document({ type: 'base64', media_type: 'application/pdf', data: 'AAAA' });

test.each([
  ['a URL document', byUrl],
  ['a file document', document({ type: 'file', file_id: 'file_1' })],
  ['a PDF', pdf],
  ['a document in a tool result', { type: 'tool_result', tool_use_id: 'a', content: [byUrl] }],
  ['a fetched PDF', { type: 'web_fetch_tool_result', content: { type: 'web_fetch_result', content: pdf } }],
])('%s is reserved for only with a count of its tokens', (_, block) => {
  expect(reserve(budget, asking(block))).toEqual({ stop: expect.stringContaining('promptTokens') });
  expect(reserve(budget, asking(block), 50_000)).toMatchObject({ maxTokens: 1024 });
  expect(reserve(budget, asking(block), 500_000)).toEqual({ stop: expect.stringContaining('could cost') });
});

test('a text document needs no count', () => {
  const text = document({ type: 'text', media_type: 'text/plain', data: 'Hello.' });
  expect(reserve(budget, asking(text))).toMatchObject({ maxTokens: 1024 });
});

const cache_control = { type: 'ephemeral', ttl: '1h' };
const hello = { type: 'text', text: 'Hello.' };

test.each([
  ['the request', { ...asking(hello), cache_control }],
  ['a message', asking({ ...hello, cache_control })],
  ['the system prompt', { ...asking(hello), system: [{ ...hello, cache_control }] }],
  ['a tool', { ...asking(hello), tools: [{ name: 'a', input_schema: { type: 'object' }, cache_control }] }],
])('a one-hour cache write that %s asks for costs no more than was reserved', (_, request) => {
  const held = reserve(budget, request, 200_000).budget;
  const cache_creation = { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 200_000 };
  const usage = { input_tokens: 0, output_tokens: 1024, cache_creation };
  const billed = spend(settle(held, { reply: { model, usage } })).usd;
  expect(billed).toBeCloseTo(0.81, 2);
  expect(spend(held).usd).toBeGreaterThanOrEqual(billed);
  expect(reserve(budget, request, 260_000)).toHaveProperty('stop');
});

test('a model of the AI SDK is refused by name', () => {
  expect(() => newBudget({ usd: 1, model: { modelId: 'gpt-5.6' } })).toThrow('the id of a Claude model');
});

import { ScriptedModel } from '../../src/testing';
import { TEST_PRICES } from '../support/basics';

let model;
beforeEach(async () => {
  model = await ScriptedModel.start({
    script: [{ thinking: 'hmm', text: 'hello', outputTokens: 100 }],
    prices: TEST_PRICES,
  });
});
afterEach(() => model.close());

const user = (content) => ({ role: 'user', content });
const use = { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 't', input: {} }] };
const result = { type: 'tool_result', tool_use_id: 'a', content: 'r' };
const tool = (name, input_schema = { type: 'object' }) => ({ name, input_schema });
const holding = (v) => ({ type: 'object', properties: { v }, additionalProperties: false });
const send = (body) =>
  model
    .client()
    .messages.create({ model: 'claude-sonnet-5-6', max_tokens: 500, messages: [user('hi')], ...body });

test.each([
  ['temperature', { temperature: 0 }],
  ['forced tool use', { tools: [tool('t')], tool_choice: { type: 'any' } }],
  ['prefill', { messages: [user('hi'), { role: 'assistant', content: 'I' }] }],
  ['non-whitespace', { messages: [user(' ')] }],
  ['non-empty', { messages: [user([])] }],
  ['lone surrogate', { messages: [user('\ud83d')] }],
  ['exactly one', { messages: [user([result])] }],
  ['exactly one', { messages: [user('hi'), use, user('no result')] }],
  ['exactly one', { messages: [user('hi'), use, user([result, result])] }],
  ['come first', { messages: [user('hi'), use, user([{ type: 'text', text: 'x' }, result])] }],
  ['exclusive', { messages: [user('hi'), use, user([{ ...result, status: 'failed', is_error: true }])] }],
  ['must follow a user turn', { messages: [{ role: 'system', content: 'x' }, user('hi')] }],
  ['should match', { tools: [tool('a.b')] }],
  ['unique', { tools: [tool('a'), tool('a')] }],
  ['draft 2020-12', { tools: [tool('a', holding({ minimum: 0, exclusiveMinimum: true }))] }],
  ['draft 2020-12', { tools: [tool('a', holding({ items: [{ type: 'string' }] }))] }],
  ['recursive', { tools: [{ ...tool('a', holding({ $ref: '#' })), strict: true }] }],
  ['must be false', { tools: [{ ...tool('a', holding({ type: 'object' })), strict: true }] }],
  [
    'nullable is not',
    {
      output_config: { format: { type: 'json_schema', schema: holding({ type: 'string', nullable: true }) } },
    },
  ],
  ['top level', { tools: [tool('a', { type: 'object', anyOf: [] })] }],
  [
    'process image',
    { messages: [user([{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: '' } }])] },
  ],
])('it rejects, free of charge, with "%s"', async (message, body) => {
  await expect(send(body)).rejects.toMatchObject({ status: 400, message: expect.stringContaining(message) });
  expect(model.billedUsd).toBe(0);
});

test('a thinking block is valid only after the prefix that it was signed for', async () => {
  const { content } = await send({ system: 'one' });
  const messages = [user('hi'), { role: 'assistant', content }, user('more')];
  await expect(send({ system: 'one', messages })).resolves.toMatchObject({ stop_reason: 'end_turn' });
  await expect(send({ system: 'two', messages })).rejects.toThrow('signature');
  await expect(send({ system: 'one', messages: messages.with(0, user('Hi')) })).rejects.toThrow('signature');
});

test('it reads a cached prefix, writes the rest, and bills each at its rate', async () => {
  const body = { cache_control: { type: 'ephemeral' }, messages: [user('x'.repeat(8000))] };
  const first = await send(body);
  const second = await send({ ...body, messages: [...body.messages, user('y'.repeat(400))] });
  expect(first.usage).toMatchObject({ cache_read_input_tokens: 0, cache_creation_input_tokens: 2002 });
  expect(second.usage).toMatchObject({ cache_read_input_tokens: 2002, cache_creation_input_tokens: 100 });
  expect(model.billedUsd).toBeCloseTo((2102 * 3.75 + 2002 * 0.3 + 200 * 15) / 1e6, 9);
  expect(await model.client().messages.countTokens({ model: 'claude-sonnet-5-6', ...body })).toEqual({
    input_tokens: 2002,
  });
});

test('a cache mark adds no tokens, wherever it stands', async () => {
  const count = (mark) =>
    model.client().messages.countTokens({
      model: 'claude-sonnet-5-6',
      tools: [{ ...tool('t'), ...mark }],
      messages: [
        user([{ type: 'text', text: 'hi', ...mark }]),
        { ...use, content: [{ ...use.content[0], ...mark }] },
        user([{ ...result, ...mark }]),
      ],
    });
  expect(await count({ cache_control: { type: 'ephemeral' } })).toEqual(await count({}));
});

test('it honours max_tokens', async () => {
  expect(await send({ max_tokens: 40 })).toMatchObject({
    stop_reason: 'max_tokens',
    usage: { output_tokens: 40 },
  });
});

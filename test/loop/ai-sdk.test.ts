// What the AI SDK's real adapters are made to send, and what is made of replies that could break a promise.
import { deflateSync } from 'node:zlib';
import { costlyOption } from '../../src/agent/costly-options';
import { callsOf } from '../../src/core/transcript/messages';
import { events, KEY, modelOf, served, streamed, VERSIONS } from '../support/adapters';
import { pdf } from '../support/files';

const KINDS = ['responses', 'chat', 'gemini', 'compatible', 'openrouter'];
const CHATS = ['chat', 'compatible', 'openrouter'];

const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };
const chunk = (delta, finish_reason = null, more = {}) => ({
  choices: [{ index: 0, delta, finish_reason }],
  ...more,
});
const calling = (args, { id = 'call_1', name = 'look' } = {}) =>
  chunk({ tool_calls: [{ index: 0, id, type: 'function', function: { name, arguments: args } }] });
const DONE = events(chunk({ content: 'Done.' }), chunk({}, 'stop', { usage }));
const gemini = (parts, finishReason = undefined, usageMetadata = undefined, more = {}) => ({
  candidates: [{ content: { role: 'model', parts }, finishReason, ...more }],
  usageMetadata,
});
const counted = { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 };
const failing = (status, error) => () => Response.json({ error }, { status });
const user = (...content) => ({ role: 'user', content });
const base64 = (type, media_type, data) => ({ type, source: { type: 'base64', media_type, data } });
const hidden = (model) => ({
  specificationVersion: model.specificationVersion,
  provider: model.provider,
  modelId: model.modelId,
  doStream: (options) => model.doStream(options),
});

/** A stream that gives `text` every few milliseconds until it is closed. */
const endless = (text) => () =>
  streamed(
    new ReadableStream({
      pull: (stream) => new Promise((go) => setTimeout(go, 5)).then(() => stream.enqueue(Buffer.from(text))),
    }),
  );

describe.each(VERSIONS)('%s', (version) => {
  async function bodySent(kind, body = {}, request = {}, given = {}) {
    const { ask, sent } = served(version, kind, given);
    const { fault } = await ask(failing(400, { message: 'Seen.' }), body, request);
    expect(fault.message).toBe('400 Seen.');
    return sent[0];
  }

  test('the defaults keep the bill within the reservation', async () => {
    const standard = { store: false, service_tier: 'default' };
    expect(await bodySent('responses')).toMatchObject({ ...standard, max_output_tokens: 4096 });
    expect(await bodySent('chat')).toMatchObject(standard);
    expect(await bodySent('compatible')).toMatchObject({
      stream_options: { include_usage: true },
      max_tokens: 4096,
    });
    for (const kind of ['router', 'openrouter'])
      expect(await bodySent(kind)).toMatchObject({ provider: { max_price: { prompt: 1, completion: 10 } } });
  });

  test("the user's options join the defaults", async () => {
    const options = { openrouter: { provider: { order: ['a'] } }, openai: { user: 'ann' } };
    expect((await bodySent('openrouter', {}, {}, { options })).provider).toMatchObject({
      order: ['a'],
      max_price: {},
    });
    expect(await bodySent('responses', {}, {}, { options })).toMatchObject({ user: 'ann', store: false });
  });

  test('effort and a summary of reasoning are asked for in the words of each maker', async () => {
    const low = { output_config: { effort: 'low' } };
    expect((await bodySent('responses', low)).reasoning).toEqual({ effort: 'low' });
    expect((await bodySent('responses', {}, { showsThinking: true })).reasoning).toEqual({ summary: 'auto' });
    expect((await bodySent('gemini', low, { showsThinking: true })).generationConfig.thinkingConfig).toEqual({
      thinkingLevel: 'low',
      includeThoughts: true,
    });
    expect((await bodySent('compatible', low)).reasoning_effort).toBe('low');
    expect((await bodySent('openrouter', low)).reasoning).toEqual({ effort: 'low' });
  });

  test.each(KINDS)(
    "%s is sent Claude's transcript, with its files and without its thinking",
    async (kind) => {
      const id = `toolu_${'x'.repeat(60)}`;
      const messages = [
        user(base64('document', 'application/pdf', 'JVBERi0x'), {
          type: 'document',
          title: 'notes.txt',
          source: { type: 'text', data: 'plain words' },
        }),
        {
          role: 'assistant',
          content: [
            { type: 'thinking', thinking: 'private', signature: 'private' },
            { type: 'redacted_thinking', data: 'private' },
            { type: 'tool_use', id, name: 'look', input: {} },
          ],
        },
        user({
          type: 'tool_result',
          tool_use_id: id,
          is_error: true,
          content: [{ type: 'text', text: 'it broke' }, base64('image', 'image/png', 'iVBORw0K')],
        }),
      ];
      const sent = JSON.stringify(await bodySent(kind, { system: 'Be brief.', messages }));
      for (const part of ['Be brief.', 'JVBERi0x', 'notes.txt', 'plain words', 'it broke', 'iVBORw0K'])
        expect(sent).toContain(part);
      expect(sent).not.toMatch(new RegExp(`private|${id}`));
      if (kind === 'responses' || kind === 'chat') expect(sent).toContain('"detail":"high"');
      const toGemini = JSON.stringify(await bodySent(kind, { messages }, {}, { id: 'gemini-3.8-flash' }));
      expect(toGemini.includes('skip_thought_signature')).toBe(kind === 'gemini' || kind === 'compatible');
    },
  );

  test('a name that a maker would refuse has an alias, and a schema is strict only where it can be', async () => {
    const name = `3d_${'a'.repeat(100)}`;
    const closed = { type: 'object', properties: { list: { type: 'array' } }, additionalProperties: false };
    const whole = { ...closed, properties: { n: { type: 'number' } }, required: ['n'] };
    const tools = [
      { name, strict: true, input_schema: closed },
      { name: 'whole', strict: true, input_schema: whole },
    ];
    const format = (schema) => ({ tools, output_config: { format: { schema } } });
    const loose = await bodySent('responses', { ...format(closed), tool_choice: { type: 'none' } });
    expect(loose).toMatchObject({
      tools: [{ strict: false, parameters: { properties: { list: { items: {} } } } }, { strict: true }],
      tool_choice: 'none',
      text: { format: { strict: false } },
    });
    expect((await bodySent('responses', format(whole))).text.format.strict).toBe(true);
    expect(loose.tools[0].name).toMatch(/^_\w{63}$/);
    const reply = events(calling('{}', { name: loose.tools[0].name }), chunk({}, 'tool_calls'));
    expect(callsOf((await served(version, 'chat').ask(reply, { tools })).content)[0].name).toBe(name);

    // A format would keep these from calling their tools.
    for (const [kind, id] of [['compatible'], ['gemini', 'gemini-2.5-flash']]) {
      const sent = JSON.stringify(await bodySent(kind, format(whole), {}, { id }));
      expect(sent).toContain('final answer as JSON');
      expect(sent).not.toMatch(/response_format|responseMimeType/);
    }
  });

  test('a call id that is used again, or that Claude would refuse, is replaced', async () => {
    const { ask, sent } = served(version, 'compatible');
    const messages = [{ role: 'user', content: 'Go.' }];
    for (const id of ['call_0', 'call_0', 'functions.look:2']) {
      const { content } = await ask(events(calling('{}', { id }), chunk({}, 'stop')), { messages });
      const result = { type: 'tool_result', tool_use_id: callsOf(content)[0].id, content: 'ok' };
      messages.push({ role: 'assistant', content }, user(result));
    }
    const ids = messages.flatMap(({ content }) => callsOf(content).map(({ id }) => id));
    expect(ids).toEqual(['call_0', ...Array(2).fill(expect.stringMatching(/^call_\w{32}$/))]);
    await ask(DONE, { messages });
    expect(sent.at(-1).messages.at(-1).tool_call_id).toBe('functions.look:2');
  });

  test.each([false, true])('Gemini does not go on in a second request (wrapped: %s)', async (isWrapped) => {
    const { ask, sent } = served(version, 'gemini', isWrapped ? { wrap: hidden } : {});
    const reply = events(gemini([{ text: 'So' }], 'CONTINUATION', counted, { continuationToken: 'more' }));
    const slowToEnd = () =>
      streamed(new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from(reply)) }));
    expect(await ask(isWrapped ? slowToEnd : reply, {}, { maxTokens: 100_000 })).toMatchObject({
      stopReason: 'max_tokens',
      usage: { output_tokens: 5 },
    });
    expect(sent).toMatchObject([{ generationConfig: { maxOutputTokens: 65_536 } }]);
  });

  test.each(KINDS)('a stream of %s that ends early runs no tool, and may have been billed', async (kind) => {
    const item = {
      type: 'function_call',
      id: 'fc',
      call_id: 'c',
      name: 'look',
      arguments: '{}',
      status: 'completed',
    };
    const chunks = {
      responses: ['added', 'done'].map((step) => ({
        type: `response.output_item.${step}`,
        output_index: 0,
        item,
      })),
      gemini: [gemini([{ functionCall: { name: 'look', args: {} } }], undefined, counted)],
    }[kind] ?? [calling('{}')];
    const { fault } = await served(version, kind).ask(events(...chunks));
    expect(fault).toMatchObject({ errorClass: 'transient', unbilled: false });
  });

  test.each(CHATS)('arguments from %s that are no JSON run no tool', async (kind) => {
    const reply = events(calling('{"path": "/'), chunk({}, 'tool_calls', { usage }));
    const { ask } = served(version, kind);
    expect(await ask(reply)).toMatchObject({ stopReason: 'schema_enforcement_failed', content: [] });
    expect((await ask(reply, {}, { maxTokens: 5 })).stopReason).toBe('max_tokens');
  });

  test('usage that is missing, partial or early is no usage', async () => {
    for (const partial of [undefined, { prompt_tokens: 10 }, { prompt_tokens: 10, completion_tokens: 0 }]) {
      const reply = events(chunk({ content: 'Hi' }), chunk({}, 'stop', { usage: partial }));
      const got = await served(version, 'compatible').ask(reply);
      expect([got.stopReason, got.usage]).toEqual(['end_turn', undefined]);
    }
    const early = events(gemini([{ text: 'Hi' }], undefined, counted), gemini([{ text: '.' }], 'STOP'));
    const got = await served(version, 'gemini').ask(early);
    expect([got.stopReason, got.usage]).toEqual(['end_turn', undefined]);
  });

  test('a prompt that the server cut in silence is one that is too long', async () => {
    const reply = events(
      chunk({ content: 'Hi' }),
      chunk({}, 'stop', { usage: { ...usage, prompt_tokens: 2048 } }),
    );
    const withWords = async (words) =>
      (
        await served(version, 'compatible').ask(reply, {
          messages: [{ role: 'user', content: 'word '.repeat(words) }],
        })
      ).stopReason;
    expect([await withWords(2000), await withWords(3000)]).toEqual([
      'end_turn',
      'model_context_window_exceeded',
    ]);
  });

  test('a stream that ignores the cap is closed, and so is a silent one', async () => {
    const { ask } = served(version, 'compatible');
    const { fault } = await ask(endless(events(chunk({ content: ' word' }))), {}, { maxTokens: 3 });
    expect(fault).toMatchObject({
      errorClass: 'validation',
      unbilled: false,
      message: expect.stringMatching(/cap of 3/),
    });
    const silent = await ask(() => streamed(new ReadableStream()), {}, { idleMs: 20 });
    expect(silent.fault).toMatchObject({ errorClass: 'transient', unbilled: false });
  });

  const quota = {
    message: 'You exceeded your current quota.',
    code: 'insufficient_quota',
    type: 'insufficient_quota',
  };
  const daily = [{ violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel', quotaValue: '20' }] }];
  const google = (code, message, more = {}) => failing(code, { code, message, status: 'X', ...more });
  const refusedAt = (code) => () => Promise.reject(new TypeError('fetch failed', { cause: { code } }));
  test.each([
    ['responses', failing(429, quota), 'billing', true],
    ['responses', events({ type: 'error', sequence_number: 0, error: quota }), 'billing', true],
    [
      'responses',
      events({ type: 'error', sequence_number: 0, error: { ...quota, code: 'server_error', type: 'x' } }),
      'transient',
      false,
    ],
    ['responses', failing(429, { message: 'Slow down.', code: 'rate_limit_exceeded' }), 'rate_limit', true],
    [
      'responses',
      failing(429, { message: 'Request too large for gpt-5.6', code: 'rate_limit_exceeded' }),
      'too long',
      true,
    ],
    ['responses', failing(500, { message: 'Oops.' }), 'transient', true],
    ['responses', failing(504, { message: 'Late.' }), 'transient', false],
    ['chat', () => new Response('<h1>Bad Gateway</h1>', { status: 503 }), 'transient', false],
    ['chat', refusedAt('ECONNREFUSED'), 'transient', true],
    ['chat', refusedAt('ECONNRESET'), 'transient', false],
    ['gemini', google(400, 'API key not valid.', { details: [{ reason: 'API_KEY_INVALID' }] }), 'auth', true],
    ['gemini', google(429, 'Quota.', { details: daily }), 'billing', true],
    ['gemini', google(429, 'Your prepayment credits are depleted.'), 'billing', true],
    [
      'gemini',
      google(400, 'The input token count (9) exceeds the maximum number of tokens'),
      'too long',
      true,
    ],
    [
      'gemini',
      events(gemini([{ text: 'So' }]), { error: { code: 503, message: 'Busy.' } }),
      'transient',
      false,
    ],
    ['openrouter', failing(402, { code: 402, message: 'No credit.' }), 'billing', true],
    [
      'openrouter',
      failing(200, { code: 400, message: "This endpoint's maximum context length is 8" }),
      'too long',
      true,
    ],
    [
      'openrouter',
      events(chunk({ content: 'So' }), { error: { code: 429, message: 'Busy.' } }),
      'rate_limit',
      false,
    ],
    ['compatible', failing(500, { message: 'Could not parse what the model said.' }), 'transient', false],
  ])('error %#, of %s, has its class', async (kind, reply, expected, unbilled) => {
    const { ask, sent } = served(version, kind);
    const { fault } = await ask(reply);
    expect([fault.tooLong ? 'too long' : fault.errorClass, fault.unbilled, sent.length]).toEqual([
      expected,
      unbilled,
      1,
    ]);
  });

  test.each(KINDS)('the key of %s is in no fault, and follows no redirect', async (kind) => {
    const { ask, sent, provider } = served(version, kind);
    const { fault } = await ask(failing(401, { message: `Wrong key: ${KEY}` }));
    expect(fault).toMatchObject({ errorClass: 'auth', message: '401 Wrong key: [redacted]' });
    expect(provider.secrets).toContain(KEY);
    const moved = await ask(() => Response.redirect('http://127.0.0.2/v1', 307));
    expect(moved.fault).toMatchObject({ unbilled: true, message: expect.stringContaining('redirects to') });
    expect(sent).toHaveLength(2);
    const pasted = await served(version, kind, { key: 'dummy-key\n0123456789' }).ask(DONE);
    expect(pasted.fault).toEqual({
      errorClass: 'auth',
      message: expect.not.stringContaining('0123'),
      unbilled: true,
    });
  });

  test.each([
    [
      'max_tokens is too large: 16001. This model supports at most 8192 completion tokens.',
      'transient',
      8192,
    ],
    ['A maxOutputTokens of 16001 is not from 1 (inclusive) to 8193 (exclusive).', 'transient', 8192],
    ['The maximum context length is 8192 tokens. You asked for 90 and 16001 of output.', 'transient', 2048],
    ['The maximum context length is 8192 tokens. Your messages have 9000.', 'validation', 16_001],
    ['max_tokens is not supported by gpt-5-2025-08-07.', 'validation', 16_001],
  ])('after "%s" the next attempt has a cap that the model takes', async (message, errorClass, cap) => {
    const { ask, sent } = served(version, 'compatible');
    const { fault } = await ask(failing(400, { message }), {}, { maxTokens: 16_001 });
    expect(fault).toMatchObject({ errorClass, unbilled: true, outage: false });
    await ask(DONE, {}, { maxTokens: 16_001 });
    expect(sent[1].max_tokens).toBe(cap);
  });

  test('an option that the adapter refuses costs nothing, and is not tried again', async () => {
    const { ask, sent } = served(version, 'responses', { options: { openai: { textVerbosity: 7 } } });
    expect((await ask(DONE)).fault).toMatchObject({ errorClass: 'validation', unbilled: true });
    expect(sent).toEqual([]);
  });
});

test('a PDF is bounded by its pages and its text, and one that cannot be read has no bound', async () => {
  const { provider } = served('v3', 'responses');
  const bound = (file) =>
    provider.count({ messages: [user(base64('document', 'application/pdf', file.toString('base64')))] });
  expect((await bound(pdf(11))) - (await bound(pdf(1)))).toBe(60_000);
  const packed = (text) =>
    Buffer.concat([
      Buffer.from('%PDF-1.5\n1 0 obj<<>>stream\n'),
      deflateSync(text),
      Buffer.from('\nendstream'),
    ]);
  expect(await bound(packed(`<</Type/Page>> BT /F 1 Tf (${'a'.repeat(50_000)}) Tj ET`))).toBeGreaterThan(
    53_000,
  );
  expect(await bound(packed('no page'))).toBeUndefined();
  expect(await provider.count({ messages: [{ role: 'user', content: 'No PDF.' }] })).toBeUndefined();
});

test.each([
  [{ openai: { reasoningMode: 'pro' } }, 'openai.reasoningMode'],
  [{ openai: { serviceTier: 'auto' } }, 'openai.serviceTier'],
  [{ openai: { previousResponseId: 'resp_1' } }, 'openai.previousResponseId'],
  [{ google: { responseModalities: ['TEXT', 'IMAGE'] } }, 'google.responseModalities'],
  [{ local: { max_tokens: -1 } }, 'local.max_tokens'],
  [{ local: { n: 2 } }, 'local.n'],
  [{ openrouter: { reasoning: { mode: 'pro' } } }, 'openrouter.reasoning.mode'],
  [{ openrouter: { provider: { max_price: { prompt: 9 } } } }, 'openrouter.provider.max_price'],
  [
    { openai: { serviceTier: 'flex', reasoningEffort: 'low', metadata: { model: 'a' } }, local: { n: 1 } },
    undefined,
  ],
])('of the options %j, %s would break the bound', (options, name) => {
  expect(costlyOption(options)?.split(' ')[0]).toBe(name);
});

test("so would a search that is part of OpenRouter's model", () => {
  expect(costlyOption({}, modelOf('v3', 'openrouter', undefined, 'a/b:online'))).toContain(':online');
  expect(costlyOption({}, { settings: { plugins: [{ id: 'web' }] } })).toContain('settings.plugins');
  expect(costlyOption({}, modelOf('v3', 'openrouter', undefined))).toBeUndefined();
});

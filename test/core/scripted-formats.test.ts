// The scripted model in OpenAI's and Gemini's formats, as the AI SDK and each maker's adapter see it.
import { generateText, jsonSchema, streamText } from 'ai';
import { ScriptedModel } from '../../src/testing';
import { call, TEST_PRICES } from '../support/basics';
import { MAKERS } from '../support/makers';

let server;
const start = async (script, options = {}) =>
  (server = await ScriptedModel.start({ script, prices: TEST_PRICES, ...options }));
afterEach(() => server.close());

const schema = { type: 'object' as const, properties: { city: { type: 'string' as const } } };
const weather = { inputSchema: jsonSchema(schema), execute: () => 'Sunny' };

describe.each(Object.keys(MAKERS))('%s', (format) => {
  const request = (more = {}) => ({
    model: MAKERS[format](server),
    prompt: 'Weather?',
    maxRetries: 0,
    providerOptions: { openai: { store: false } },
    onError: () => {},
    ...more,
  });
  const twoSteps = {
    system: 'Be brief. '.repeat(800),
    tools: { weather },
    stopWhen: ({ steps }) => steps.length > 1,
  };
  const script = [
    call('weather', { city: 'Oslo' }, { thinking: 'Look.', outputTokens: 500 }),
    'It is sunny.',
  ];

  test.each([streamText, generateText])('plays a script, and reports what it bills (%p)', async (ask) => {
    await start(script);
    const result = await ask(request(twoSteps));
    const [first, second] = await result.steps;

    expect(first).toMatchObject({ reasoningText: 'Look.', toolCalls: [{ input: { city: 'Oslo' } }] });
    expect(first.usage.outputTokens).toBe(500);
    expect(first.usage.outputTokenDetails.reasoningTokens).toBeGreaterThan(450);
    expect(second).toMatchObject({ text: 'It is sunny.', finishReason: 'stop' });
    const { inputTokens, outputTokens, inputTokenDetails } = second.usage;
    expect(inputTokenDetails.cacheReadTokens).toBe(first.usage.inputTokens);
    const added = inputTokens - first.usage.inputTokens;
    // Sealed reasoning is input again.
    expect(added > 450).toBe(format !== 'chat');
    const microUsd =
      first.usage.inputTokens * 0.3 + added * (format === 'gemini' ? 3 : 3.75) + outputTokens * 15;
    expect(server.requests[1].usd).toBeCloseTo(microUsd / 1e6, 9);
    expect(server.requests[1].format).toBe(format);
    expect(server.requests[1].body.messages).toMatchObject([
      { role: 'user', content: 'Weather?' },
      { role: 'assistant', content: [{ thinking: 'Look.' }, { name: 'weather', input: { city: 'Oslo' } }] },
      { role: 'user', content: [{ type: 'tool_result', content: 'Sunny' }] },
    ]);
  });

  test('rejects changed reasoning, a call without a result, a bad name and a long prompt, for free', async () => {
    await start(script, { contextTokens: 1000 });
    const { response } = await generateText(request({ tools: { weather } }));
    const billed = server.billedUsd;
    const asked = { role: 'user', content: 'Weather?' };
    const changed = JSON.stringify(response.messages).replace(/Look\.|(?<="thoughtSignature":")./g, 'A');
    const sending = (...messages) => generateText(request({ prompt: [asked, ...messages] }));

    await expect(sending(...JSON.parse(changed))).rejects.toThrow(/verified|changed|Corrupted/);
    await expect(sending(response.messages[1])).rejects.toThrow('exactly one output');
    await expect(generateText(request({ tools: { '1 a': weather } }))).rejects.toThrow(
      'Invalid function name',
    );
    await expect(generateText(request({ prompt: 'a'.repeat(5000) }))).rejects.toThrow('exceeds the');
    expect(server.billedUsd).toBe(billed);
  });

  test('cuts a reply at the cap, and bills a broken one in full', async () => {
    await start([
      { text: 'Long', outputTokens: 99 },
      { text: 'Half', fault: 'close', outputTokens: 1000 },
    ]);
    const cut = streamText(request({ maxOutputTokens: 20 }));
    expect([await cut.finishReason, (await cut.usage).outputTokens]).toEqual(['length', 20]);
    expect(await streamText(request()).finishReason).not.toBe('stop');
    expect(server.requests[1].usd).toBeGreaterThan(0.015);
  });
});

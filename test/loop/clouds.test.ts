import { AnthropicAws } from '@anthropic-ai/aws-sdk';
import { APIError } from '@anthropic-ai/sdk';
import { anthropicProvider } from '../../activities/providers/anthropic';
import { modelFault } from '../../activities/providers/anthropic/faults';
import { compileAgents } from '../../src/agent/compile-agent';
import { ScriptedModel } from '../../src/testing';
import { PHOTO, sent, withClient } from '../support/attaching';
import { CLOUDS, REGIONAL_PRICES, standIn } from '../support/clouds';
import { digest, document, image, MB, pdf, png } from '../support/files';
import { call, endless, expectValid, run, tool } from '../support/in-process';

async function runOn(cloud, { script, refusals, signs = true, ...options }) {
  const model = await ScriptedModel.start({ script, prices: REGIONAL_PRICES });
  const server = await standIn(cloud, model, refusals);
  const agent = { model: cloud.model, prices: cloud.prices, tools: { look: tool() }, ...options };
  try {
    const { report } = await run({
      ...agent,
      task: 'Read this. '.repeat(1000),
      anthropic: cloud.client(server.url, signs),
    });
    expectValid(model.requests);
    return { report, model };
  } finally {
    server.close();
    await model.close();
  }
}

describe.each(Object.entries(CLOUDS))('on %s', (_, cloud) => {
  test('a run answers, reads from the cache, waits out a 429 for free, and reports its bill', async () => {
    const script = [call('look', {}, { thinking: 'so' }), 'Done.'];
    const { report, model } = await runOn(cloud, { script, refusals: [[429, 'Too many requests.']] });
    expect(report).toMatchObject({
      status: 'answered',
      spend: { usd: expect.closeTo(model.billedUsd, 8), unconfirmedUsd: 0 },
    });
    expect(report.spend.cacheReadTokens).toBeGreaterThan(2500);
  });

  test('a run finds a deferred tool, with no count of tokens to lean on', async () => {
    const tools = {
      look: tool(undefined, { defer: true }),
      other: tool(undefined, { defer: true, description: 'x'.repeat(400_000) }),
    };
    const script = [call('search_tools', { query: 'look' }), call('look'), 'Done.'];
    const { report } = await runOn(cloud, { script, tools, toolSearch: true });
    expect(report).toMatchObject({ status: 'answered', toolCalls: 2 });
  });

  test('a run is billed at most its limit', async () => {
    const { report, model } = await runOn(cloud, {
      script: endless('look', { outputTokens: 2000 }),
      limits: { usd: 0.2 },
    });
    expect([report.reason, model.billedUsd <= 0.2, model.billedUsd > 0.1]).toEqual(['budget', true, true]);
  });

  test('a request that could not be signed costs nothing', async () => {
    const { report } = await runOn(cloud, { script: ['Never.'], signs: false });
    expect(report).toMatchObject({ reason: 'auth', spend: { usd: 0 } });
  });
});

test("Bedrock's 503 starts the fallback", async () => {
  const refusals = Array(3).fill([503, 'Bedrock is unable to process your request.']);
  const fallbackModel = 'global.anthropic.claude-opus-5-6';
  const { report } = await runOn(CLOUDS.bedrock, { script: ['Done.'], refusals, fallbackModel });
  expect(report).toMatchObject({ status: 'answered', fallbackModel, spend: { unconfirmedUsd: 0 } });
});

test("Bedrock's words for a prompt that is too long start a compaction", async () => {
  const refusals = [undefined, [400, 'Input is too long for requested model.']];
  const { report, model } = await runOn(CLOUDS.bedrock, {
    script: [call('look'), 'In short.', 'Done.'],
    refusals,
  });
  expect([report.text, JSON.stringify(model.requests[2].body)]).toEqual([
    'Done.',
    expect.stringContaining('In short.'),
  ]);
});

test("a user's prices hold for an ARN, though the reply names a listed model", async () => {
  const model = 'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3';
  const { report, model: billed } = await runOn(CLOUDS.bedrock, {
    script: ['Done.'],
    model,
    prices: REGIONAL_PRICES,
  });
  expect(report.spend.usd).toBeCloseTo(billed.billedUsd, 8);
});

test.each([
  ['throttlingException', { errorClass: 'rate_limit', overloaded: false }],
  ['serviceUnavailableException', { errorClass: 'transient', overloaded: true }],
])('%s inside a stream is classed, and stays charged', (type, fault) => {
  expect(modelFault({ type, message: 'No.' }, 0, { ownErrors: true })).toMatchObject({
    ...fault,
    unbilled: false,
  });
});

const rulesOf = (model, client, options) =>
  compileAgents([{ name: 'a', model, ...options }], client).get('a').rules;

test.each([
  ['global.anthropic.claude-sonnet-5-6', undefined, 2],
  ['eu.anthropic.claude-haiku-4-5-20251001-v1:0', undefined, 1.1],
  ['us-gov.anthropic.claude-opus-4-6-v1', undefined, 5.5],
  ['arn:aws:bedrock:us-east-1:123456789012:inference-profile/global.anthropic.claude-opus-5', undefined, 5],
  ['claude-haiku-4-5@20251001', { projectId: 'p', region: 'global' }, 1],
  ['claude-haiku-4-5@20251001', { projectId: 'p', region: 'europe-west1' }, 1.1],
])('%s finds its price', (model, client, input) => {
  expect(rulesOf(model, client).route.price.input).toBeCloseTo(input, 9);
});

test('a stream with no pings may be silent for longer, unless the agent says otherwise', () => {
  const idle = (...args) => rulesOf('claude-opus-5', ...args).timeouts.idleMs;
  const bedrock = { awsRegion: 'us-east-1' };
  expect([idle(), idle(bedrock), idle(bedrock, { timeouts: { idle: '1m' } })]).toEqual([
    90_000, 900_000, 60_000,
  ]);
});

test.each([
  ['my-haiku', { input: 0.1, output: 0.5, longPrompt: { overTokens: 100_000, input: 0.5, output: 2.5 } }],
  ['claude-haiku-5-5', { input: 0.1, output: 0.5 }],
])('a long prompt for %s is reserved for at its own rates', async (model, prices) => {
  const options = { task: 'x'.repeat(460_000), script: ['Done.'], model, prices };
  const mock = { prices: { ...prices, longPrompt: { overTokens: 100_000, input: 0.5, output: 2.5 } } };
  const poor = await run({ ...options, mock, limits: { usd: 0.05 } });
  const rich = await run({ ...options, mock });
  expect([poor.report.reason, poor.model.billedUsd]).toEqual(['budget', 0]);
  expect(rich.report.spend.usd).toBeCloseTo(rich.model.billedUsd, 8);
  expect(rich.model.billedUsd).toBeGreaterThan(0.05);
});

test('Claude Platform on AWS has the listed prices, and batches', () => {
  const client = new AnthropicAws({
    baseURL: 'http://127.0.0.1',
    awsRegion: 'us-east-1',
    workspaceId: 'w',
    apiKey: 'dummy',
  });
  expect(rulesOf('claude-opus-5', client)).toEqual(rulesOf('claude-opus-5'));
  expect(anthropicProvider(client).batches).toBeDefined();
});

test.each([
  [400, { error: { type: 'exceed_context_size_error', message: 'No.' } }, true],
  [400, { error: { code: 'context_length_exceeded', message: 'No.' } }, true],
  [400, { error: { code: 400, message: 'No.', metadata: { error_type: 'context_length_exceeded' } } }, true],
  [
    400,
    { error: { type: 'BadRequestError', message: "This model's maximum context length is 8192." } },
    true,
  ],
  [400, { error: { type: 'BadRequestError', message: 'No.' } }, false],
])("a gateway's %d %j is a free refusal of a long prompt: %s", (status, body, is) => {
  const error = APIError.generate(status, body, undefined, new Headers());
  expect(modelFault(error, 0)).toMatchObject({ tooLong: is, unbilled: is });
});

describe("within Bedrock's limits", () => {
  const onBedrock = (options, work) =>
    withClient((client) => (client.awsRegion = 'us-east-1'), options, work);

  test('a large image is sent as a smaller copy, which is stored', () =>
    onBedrock(
      { script: [call('look'), 'Seen.'], tools: { look: tool() } },
      async ({ client, agent, model, world }) => {
        expect(await client.run(agent, [image(PHOTO)])).toMatchObject({ text: 'Seen.' });
        const { data, media_type } = model.requests[0].body.messages[0].content[0].source;
        expect([media_type, data.length < 5 * MB]).toEqual(['image/jpeg', true]);
        expect(sent(model.requests[1])).toEqual([digest(Buffer.from(data, 'base64'))]);
        // The image has four chunks.
        expect(world.chunks.size).toBe(5);
      },
    ));

  test('a PDF counts towards the 20 images past which each must be small', () =>
    onBedrock({ script: ['Seen.'], limits: { usd: 20 } }, async ({ client, agent, model }) => {
      const large = Array.from({ length: 20 }, (_, seed) => image(png({ width: 2001, height: 8, seed })));
      for (const message of [large, [document(pdf(1))]]) await client.send(agent, 'chat', message);
      expect(model.requests.map((request) => sent(request).length)).toEqual([20, 20, 1]);
    }));

  test('a prompt is counted for the model and not its profile, and a refusal names the client that can', () => {
    const countTokens = jest.fn(() =>
      Promise.reject(APIError.generate(400, { message: 'No.' }, '', new Headers())),
    );
    const change = (client) => Object.assign(client, { awsRegion: 'us-east-1', messages: { countTokens } });
    return withClient(
      change,
      { script: [], model: 'us.anthropic.claude-opus-5' },
      async ({ client, agent }) => {
        expect((await client.run(agent, [document(pdf(1))])).message).toContain('AnthropicBedrockMantle');
        expect(countTokens.mock.calls[0][0].model).toBe('anthropic.claude-opus-5');
      },
    );
  });
});

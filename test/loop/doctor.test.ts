import { once } from 'node:events';
import { createServer } from 'node:http';
import Anthropic from '@anthropic-ai/sdk';
import { aiSdkProvider } from '../../activities/providers/ai-sdk';
import { anthropicProvider } from '../../activities/providers/anthropic';
import { passes } from '../../cli/doctor/finding';
import { checkModels } from '../../cli/doctor/model';
import { redactor } from '../../src/agent/secrets';
import { completePrice } from '../../src/core/budget/prices';
import { withModel } from '../support/cli';
import { MAKERS } from '../support/makers';

const USUAL = { input: 2, output: 10 };
const FORMATS = ['claude', ...Object.keys(MAKERS)];

/** Knows none of the doctor's prompts: it calls the first tool that it is offered, and otherwise talks at length. */
const honest = ({ request, turn }) =>
  request.tools?.length && turn === 1
    ? { thinking: 'A tool will do.', calls: [{ name: request.tools[0].name }] }
    : { text: 'Here is my answer.', outputTokens: 40 };

function subjectOn(server, format, prices = USUAL) {
  const model = format === 'claude' ? undefined : MAKERS[format](server);
  const provider = model
    ? aiSdkProvider(model)
    : anthropicProvider(new Anthropic({ baseURL: server.url, apiKey: 'scripted-model-dummy-key' }));
  const route = { model: model?.modelId ?? 'claude-sonnet-5-6', price: completePrice(prices) };
  return { provider, route, redact: redactor(provider.secrets) };
}

async function examine(subjects, usd = 0.05) {
  const purse = { limit: usd * 1e9, spent: 0 };
  const checks = await checkModels(subjects, purse);
  const named = (verdict) => checks.filter((check) => check.verdict === verdict).map(({ name }) => name);
  const detail = (name) => checks.find((check) => check.name === name).detail;
  return { checks, named, detail, usd: purse.spent / 1e9 };
}

const doctor = (format, { usd = 0.05, prices = USUAL, ...options } = {}) =>
  withModel({ script: honest, prices, ...options }, async (server) => ({
    ...(await examine([subjectOn(server, format, prices)], usd)),
    billed: server.billedUsd,
    requests: server.requests,
  }));

describe.each(FORMATS)('on the format %s', (format) => {
  test('an honest model passes every check, and its bill is what the doctor says', async () => {
    const { checks, named, usd, billed } = await doctor(format);
    expect(named('ok')).toEqual(checks.map(({ name }) => name));
    expect(usd).toBeCloseTo(billed, 6);
  });

  test('a server that ignores the cap is named, and asked nothing more', async () => {
    const { named, requests } = await doctor(format, {
      script: [{ text: '1 2 3', usage: { output_tokens: 900 } }],
    });
    expect(named('failed')).toEqual(['output cap']);
    expect(named('untried')).toEqual(['tool call', 'token bound', 'caching']);
    expect(requests).toHaveLength(1);
  });

  test('a server that gives no usage is named, and charged in full', async () => {
    const { named, usd, billed } = await doctor(format, {
      script: (cue) => ({ ...honest(cue), usage: null }),
    });
    expect(named('failed')).toEqual(['usage']);
    expect(usd).toBeGreaterThan(billed);
    expect(usd).toBeLessThanOrEqual(0.05);
  });

  test.each([4, 30])('a server that counts %d tokens a byte is named', async (tokensPerByte) => {
    const { named, billed } = await doctor(format, { tokensPerByte });
    expect(named('failed')).toEqual(['token bound']);
    expect(billed).toBeLessThanOrEqual(0.05);
  });
});

test.each([
  [{ input: 10, output: 50 }, 0.05, 0.25],
  [{ input: 10, output: 50 }, 0.05, 2.9],
  [{ input: 150, output: 600 }, 0.05, 0.25],
  [USUAL, 0.012, 2.9],
  [USUAL, 0.02, 8],
])('at %j, a limit of $%d holds on a model that fills every cap', async (prices, usd, tokensPerByte) => {
  const script = (cue) => ({ ...honest(cue), outputTokens: cue.request.max_tokens });
  const result = await doctor('claude', { prices, usd, tokensPerByte, script });
  expect(result.billed).toBeLessThanOrEqual(usd);
  expect(result.checks.map(({ detail }) => detail)).toContainEqual(
    expect.stringContaining('Raise --max-usd'),
  );
});

test('a free model passes', async () => {
  const { checks, usd } = await doctor('chat', { prices: { input: 0, output: 0 } });
  expect([checks.every(passes), usd]).toEqual([true, 0]);
});

test('a refused key is named with its fix, and is not printed', async () => {
  const error = { status: 401, message: 'Unknown key scripted-model-dummy-key' };
  const { named, detail, usd } = await doctor('claude', { script: [{ error }] });
  expect([named('failed'), usd]).toEqual([['key'], 0]);
  expect(detail('key')).toMatch(/Unknown key \[redacted\].*Check that the key/);
});

test.each([
  ['tool call', { script: ['I have no tools.'] }],
  ['streaming', { script: [{ text: 'One, two', fault: 'close' }] }],
  ['price', { script: [{ text: 'Hello', model: 'claude-fable-5-2' }] }],
  [
    'caching',
    {
      script: (cue) => ({
        ...honest(cue),
        usage: {
          input_tokens: 400 * cue.turn,
          cache_read_input_tokens: 0,
          cache_creation_input_tokens: cue.turn > 2 ? 500 : 0,
        },
      }),
    },
  ],
])('a fault of %s is named', async (name, options) => {
  expect((await doctor('claude', options)).named('failed')).toEqual([name]);
});

test.each([
  ['an endless stream', 'word word word '],
  ['a slow one, which the provider closes first', ' one'],
])('%s is cut off, and names the cap', async (_, content) => {
  let sent = 0;
  const server = createServer((_, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const timer = setInterval(() => {
      sent += content.length;
      response.write(`data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`);
    }, 15);
    response.on('close', () => clearInterval(timer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const { named } = await examine([
      subjectOn({ url: `http://127.0.0.1:${server.address().port}` }, 'chat'),
    ]);
    expect(named('failed')).toEqual(['output cap']);
    expect(sent).toBeLessThan(2000);
  } finally {
    server.close().closeAllConnections();
  }
});

test('two models share one limit, and each has its own lines', () =>
  withModel({ script: honest, prices: USUAL }, async (server) => {
    const { named, usd } = await examine([subjectOn(server, 'claude'), subjectOn(server, 'responses')]);
    expect(named('ok')).toEqual(
      expect.arrayContaining(['token bound (claude-sonnet-5-6)', 'token bound (gpt-5.6)']),
    );
    expect(usd).toBeCloseTo(server.billedUsd, 6);
  }));

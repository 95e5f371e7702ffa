// Exchanges recorded from the real API, replayed through the real SDK and the model activity.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import { replyOf } from '../../activities/model/prepare';
import { modelFault } from '../../activities/providers/anthropic/faults';
import { completionOf } from '../../activities/providers/anthropic/messages';
import { listedPrice } from '../../src/core/budget/catalogue';
import { chargeFor } from '../../src/core/budget/charge';
import { completePrice } from '../../src/core/budget/prices';
import { run, TEST_PRICES } from '../support/in-process';

const folder = join(process.env.LOOPFUSE_DATA ?? '', 'recorded');
const exchangesOf = (name) =>
  JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8')).exchanges.filter(
    ({ path }) => !path?.includes('count_tokens'),
  );

async function replaying({ status, headers, body, sse }, work) {
  const server = createServer((_, response) =>
    response.writeHead(status, headers).end(sse ?? JSON.stringify(body)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    return await work(
      new Anthropic({ baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: 'dummy', maxRetries: 0 }),
    );
  } finally {
    server.close().closeAllConnections();
  }
}

async function read(exchange) {
  const params = { model: 'any', max_tokens: 10, messages: [] };
  try {
    const message = await replaying(exchange, ({ messages }) =>
      exchange.sse ? messages.stream(params).finalMessage() : messages.create(params),
    );
    const price = listedPrice(message.model) ?? completePrice(TEST_PRICES);
    const { stopReason, content } = replyOf(completionOf(message));
    return [
      stopReason,
      content.filter(({ type }) => type === 'tool_use').length,
      chargeFor(message, { model: message.model, price }).nano / 1000,
    ];
  } catch (error) {
    const { errorClass, unbilled, tooLong } = modelFault(error, 0);
    return [errorClass, unbilled, tooLong];
  }
}

// Stop reason, calls that may run, and micro-dollars; or error class, unbilled, and too long.
// Models that are no longer listed are priced at $3 and $15.
const EXPECTED = {
  'advisor-iterations': [['end_turn', 0, 2390 * 2 + 121 * 10 + 2518 * 5 + 22 * 25]],
  'cache-write-read': [
    ['end_turn', 0, 6432.3],
    ['end_turn', 0, 2404.8],
  ],
  'count-tokens-then-create': [['tool_use', 1, 671 * 5 + 55 * 25]],
  'error-400-effort': [['validation', true, false]],
  'error-400-orphan-tool-result': [
    ['tool_use', 1, 659 + 74 * 5],
    ['validation', true, false],
  ],
  'error-400-too-many-strict-tools': [['validation', true, false]],
  'error-401': [['auth', true, false]],
  'error-404-model': [['validation', true, false]],
  'error-429-then-200': [
    ['rate_limit', true, false],
    ['rate_limit', true, false],
    ['end_turn', 0, 406 * 3 + 50 * 15],
  ],
  'error-context-length': [['validation', true, true]],
  'max-tokens-mid-tool-stream': [['max_tokens', 0, 450 * 3 + 124 * 15]],
  'max-tokens-text': [['max_tokens', 0, 29 * 3 + 64 * 15]],
  'max-tokens-thinking-stream': [['max_tokens', 0, 61 * 3 + 1025 * 15]],
  'parallel-tool-use': [
    ['tool_use', 4, 423 + 202 * 5],
    ['end_turn', 0, 771 + 77 * 5],
  ],
  // Its searches add up to more than 200,000 tokens, and the usage does not say that no one prompt did.
  'pause-turn-web-search': [['pause_turn', 0, 401_468 * 6 + 792 * 22.5 + 100_000]],
  'redacted-thinking-stream': [['end_turn', 0, 92 * 3 + 189 * 15]],
  'refusal-stream-EDITED': [['refusal', 0, 28 * 10 + 106 * 50]],
  'stop-sequence': [['stop_sequence', 0, 32 * 3 + 5 * 15]],
  'thinking-opus-5': [['end_turn', 0, 13 * 5 + 44 * 25]],
  'thinking-stream': [['end_turn', 0, 43 * 3 + 282 * 15]],
  'thinking-tool-use': [
    ['tool_use', 1, 398 * 3 + 155 * 15],
    ['end_turn', 0, 566 * 3 + 126 * 15],
  ],
  'tool-use-opus-5': [
    ['tool_use', 1, 590 * 5 + 63 * 25],
    ['tool_use', 1, 806 * 5 + 57 * 25],
    ['end_turn', 0, 877 * 5 + 11 * 25],
  ],
  'tool-use-stream': [
    ['tool_use', 1, 656 + 74 * 5],
    ['end_turn', 0, 770 + 38 * 5],
  ],
};

(process.env.LOOPFUSE_DATA ? describe : describe.skip)('recorded exchanges', () => {
  test.each(Object.entries(EXPECTED))('%s is parsed, priced and classed', async (name, expected) => {
    expect(await Promise.all(exchangesOf(name).map(read))).toEqual(expected);
  });

  test('a stream is charged for iterations that its top-level usage leaves out', async () => {
    const [exchange] = exchangesOf('compaction-iterations-stream');
    const { report } = await replaying(exchange, (anthropic) =>
      run({ script: [], anthropic, prices: undefined }),
    );
    expect(report.spend.usd).toBeCloseTo(((100 + 181) * 3 + 55_096 * 0.3 + (83 + 8) * 15) / 1e6, 9);
  });

  test('no recording is left out', () => {
    const names = readdirSync(folder).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);
    expect(names.filter((name) => !(name in EXPECTED))).toEqual(['compaction-iterations-stream']);
  });
});

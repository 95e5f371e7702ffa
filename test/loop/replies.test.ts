import { z } from 'zod';
import { underPrompt } from '../../src/core/transcript/prefix';
import { call, run, tool } from '../support/in-process';

const lastMessage = ({ body }) => body.messages.at(-1).content;

test('thinking goes back unchanged, requests only append, and the prefix comes from the cache', async () => {
  const redacted = { type: 'redacted_thinking', data: 'opaque' };
  const { requests, report } = await run({
    task: 'Long task. '.repeat(600),
    script: [
      call('look', { n: 1 }, { thinking: '', content: [redacted] }),
      call('look', { n: 2 }, { thinking: 'so' }),
      'Done.',
    ],
    tools: { look: tool() },
    effort: 'low',
  });
  const [, second, third] = requests.map(({ body }) => body);
  expect(third.messages.slice(0, 3)).toEqual(second.messages);
  expect(third.messages[1].content.slice(0, 2)).toEqual([
    { type: 'thinking', thinking: '', signature: expect.any(String) },
    redacted,
  ]);
  expect(third).toMatchObject({ stream: true, max_tokens: 8000, output_config: { effort: 'low' } });
  expect(report.spend.cacheReadTokens).toBeGreaterThan(3000);
});

test('a cut-off call never runs, even when it passes the schema, and the run stops after three charged tries', async () => {
  const write = tool(undefined, {
    effect: 'write',
    input: z.object({ path: z.string(), content: z.string().optional() }),
  });
  const { report, requests, model } = await run({
    script: [call('write', { path: 'a' }, { outputTokens: 1e6 })],
    tools: { write },
    limits: { usd: 5 },
  });
  expect(write.runs).toEqual([]);
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([8000, 16_000, 64_000]);
  expect(lastMessage(requests[1])).toContain('cut off at 8000 tokens');
  expect(report).toMatchObject({ status: 'stopped', reason: 'truncated', spend: { usd: model.billedUsd } });
});

test('a cut-off answer is asked for again with more room', async () => {
  const { report } = await run({
    script: [
      { text: 'Half', outputTokens: 9000 },
      { text: 'Whole', outputTokens: 9000 },
    ],
  });
  expect(report).toMatchObject({ status: 'answered', text: 'Whole' });
});

test.each([
  ['claude-haiku-4-5', 128_000, [8000, 16_000, 64_000]],
  ['claude-sonnet-5-6', 128_000, [8000, 16_000, 64_000, 128_000]],
  ['my-own-model', undefined, [8000, 16_000, 32_000]],
])('%s is asked for no more than it gives', async (model, outputTokens, asked) => {
  const script = [{ text: 'More', outputTokens: 1e6 }];
  const { report, requests } = await run({
    script,
    model,
    limits: { usd: 9, ...(outputTokens && { outputTokens }) },
  });
  expect([report.reason, requests.map(({ body }) => body.max_tokens)]).toEqual(['truncated', asked]);
});

test.each([
  [50_000, 64_000],
  [20_000, 32_000],
])('a reply of %d tokens fits the default budget, and the next is given %d', async (outputTokens, next) => {
  const long = call('write', {}, { outputTokens });
  const { report, requests } = await run({
    script: [long, long, long, 'Done.'],
    tools: { write: tool() },
    prices: { input: 1, output: 5 },
  });
  expect(report.status).toBe('answered');
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([8000, 16_000, 64_000, next]);
});

test.each([
  ['claude-sonnet-5-6', { type: 'adaptive', display: 'summarized' }],
  ['claude-haiku-4-5', undefined],
])('%s is asked for its thinking only if it thinks anyway', async (model, thinking) => {
  const { requests } = await run({ script: ['Done.'], model });
  expect(requests[0].body.thinking).toEqual(thinking);
});

describe('blank text between thinking blocks', () => {
  const hidden = { type: 'redacted_thinking', data: 'x' };
  const text = (words) => ({ type: 'text', text: words });

  test.each([
    [[text('\n\n')], [text('\n\n')]],
    [[text('')], [text(' ')]],
    [
      [text('So.'), text(' ')],
      [text('So.'), text(' ')],
    ],
  ])('%j goes back in its place', async (between, sent) => {
    const content = [hidden, ...between, hidden, text(' ')];
    const { requests } = await run({
      script: [call('look', {}, { content }), 'Done.'],
      tools: { look: tool() },
    });
    expect(requests[1].body.messages[1].content.slice(0, -1)).toEqual([hidden, ...sent, hidden]);
  });

  test('is no answer, and no part of one', async () => {
    const content = [hidden, text('\n'), hidden];
    const { report } = await run({ script: [{ content }, { content, text: 'Done.' }] });
    expect(report).toMatchObject({ text: 'Done.', turns: 2 });
  });

  test('is dropped with the thinking, under a new prompt', () => {
    const messages = [{ role: 'assistant', content: [hidden, text(' '), hidden, text('Done.')] }];
    const moved = underPrompt({ prompt: { system: 'Old.' }, messages }, { system: 'New.' });
    expect(moved.messages[0].content).toEqual([text('Done.')]);
  });
});

test.each(['pause_turn', 'compaction'])('%s goes on from the reply as it was', async (stopReason) => {
  const { report, requests } = await run({ script: [{ text: 'Searching.', stopReason }, 'Found.'] });
  expect(requests[1].body.messages.at(-1)).toEqual({
    role: 'assistant',
    content: [{ type: 'text', text: 'Searching.' }],
  });
  expect(report).toMatchObject({ status: 'answered', text: 'Found.', turns: 2 });
});

test.each([
  [{ text: 'Up to here', stopReason: 'stop_sequence' }, { status: 'answered', text: 'Up to here' }, 1],
  [{ text: 'Partial', stopReason: 'refusal' }, { status: 'stopped', reason: 'refusal', text: '' }, 1],
  [{ thinking: 'only this' }, { status: 'stopped', reason: 'empty' }, 3],
  [{ text: ' \n' }, { status: 'stopped', reason: 'empty' }, 3],
  [{ stopReason: 'tool_use' }, { status: 'stopped', reason: 'empty' }, 3],
  [{ stopReason: 'model_context_window_exceeded' }, { status: 'stopped', reason: 'context' }, 1],
  [call('look', {}, { stopReason: 'schema_enforcement_failed' }), { status: 'stopped', reason: 'output' }, 3],
  [{ stopReason: 'server_timeout' }, { status: 'failed', reason: 'transient' }, 3],
  [call('look', {}, { stopReason: 'brand_new' }), { status: 'failed', reason: 'unknown' }, 1],
])('%j ends as %j', async (reply, expected, calls) => {
  const look = tool();
  const { report, requests, model } = await run({ script: [reply], tools: { look } });
  expect(report).toMatchObject({ ...expected, spend: { usd: model.billedUsd } });
  expect([requests.length, look.runs.length]).toEqual([calls, 0]);
});

test('an empty reply gets a nudge, and blank text never goes back', async () => {
  const { report, requests } = await run({
    script: [call('look', {}, { text: '' }), { text: '  ' }, {}, 'Here.'],
    tools: { look: tool(() => '') },
  });
  expect(lastMessage(requests[3])).toContain('Your last reply was empty');
  expect(report).toMatchObject({ status: 'answered', text: 'Here.' });
});

test('the same call, with its keys in any order, is refused the third time and stops the run the fourth', async () => {
  const search_orders = tool(() => 'none');
  const script = ({ turn }) =>
    call('search_orders', turn % 2 ? { a: 1, b: { c: 2, d: 3 } } : { b: { d: 3, c: 2 }, a: 1 });
  const { report, requests, steps } = await run({ script, tools: { search_orders } });
  expect([requests.length, search_orders.runs.length]).toEqual([4, 2]);
  expect(report).toMatchObject({
    status: 'stopped',
    reason: 'loop',
    message: 'search_orders repeated 4 times after a warning',
    turns: 4,
    toolCalls: 2,
  });

  expect(steps.map(({ decision }) => decision).join(' ')).toBe(
    'continue continue continue continue continue warn continue stop',
  );
  expect(steps[3]).toMatchObject({
    loop_iteration: 2,
    last_tool: 'search_orders',
    last_result_hash: steps[1].last_result_hash,
    tool_calls_count: 2,
    error_class: null,
  });
});

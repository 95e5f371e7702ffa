import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { z } from 'zod';
import { call, endless, resultsIn, run, tool } from '../support/in-process';

const output = z.object({ total: z.number().min(1), note: z.string().default('none') });
const REFUSAL = {
  stopReason: 'refusal',
  stopDetails: { type: 'refusal', category: 'cyber', explanation: 'No.' },
};
const models = (requests) => requests.map(({ body }) => body.model);

test('typed output is asked for, repaired and parsed', async () => {
  const { report, requests } = await run({ output, script: ['Three.', '{"total": 0}', '{"total": 3}'] });
  expect(report).toMatchObject({ status: 'answered', output: { total: 3, note: 'none' }, turns: 3 });
  expect(requests[0].body.output_config.format).toMatchObject({
    type: 'json_schema',
    schema: { additionalProperties: false },
  });
  expect(requests[2].body.messages.at(-1).content).toMatch(/does not fit.*at total/s);
});

test('output that never fits has a stop of its own', async () => {
  const { report, requests } = await run({ output, script: ['{}'] });
  expect([report.status, report.reason, report.output, requests.length]).toEqual([
    'stopped',
    'output',
    undefined,
    3,
  ]);
});

test('a strict tool gets a schema that the API can enforce, and zod still checks the rest', async () => {
  const t = tool(undefined, { strict: true, input: z.object({ n: z.number().min(5) }) });
  const { requests } = await run({ script: [call('t', { n: 1 }), 'Done.'], tools: { t } });
  expect([requests[0].body.tools[0].strict, t.runs]).toEqual([true, []]);
});

test("the SDK's own tools work as they are, with their input validated", async () => {
  const double = betaZodTool({
    name: 'double',
    description: 'Double.',
    inputSchema: z.object({ n: z.number() }),
    run: ({ n }, { toolUse }) => `${n * 2} ${toolUse.name}`,
  });
  const { requests } = await run({
    script: [{ calls: [2, 'x'].map((n) => ({ name: 'double', input: { n } })) }, 'Done.'],
    tools: [double],
  });
  expect(resultsIn(requests[1])).toEqual(['ok\n4 double', expect.stringMatching(/^error: validation/)]);
});

test.each([
  ['a refusal', [REFUSAL], 1],
  ['overload', Array(3).fill({ error: { status: 529 } }), 3],
])('after %s the fallback takes over, at its own price', async (_, trouble, tries) => {
  const script = [call('t', {}, { thinking: 'so' }), ...trouble, call('t', { n: 2 }), 'Done.'];
  const { report, requests, model } = await run({
    script,
    tools: { t: tool() },
    prices: undefined,
    fallbackModel: 'claude-opus-5-6',
  });
  expect(models(requests)).toEqual([
    ...Array(tries + 1).fill('claude-sonnet-5-6'),
    'claude-opus-5-6',
    'claude-opus-5-6',
  ]);
  expect(report).toMatchObject({
    status: 'answered',
    fallbackModel: 'claude-opus-5-6',
    spend: { usd: model.billedUsd },
  });
});

test("the fallback takes over once, and the report gives the refusal's details", async () => {
  const { report, requests } = await run({
    script: [REFUSAL],
    prices: undefined,
    fallbackModel: 'claude-haiku-5-5',
  });
  expect([report.reason, report.stopDetails, requests.length]).toEqual(['refusal', REFUSAL.stopDetails, 2]);
});

test('a dearer fallback is reserved for at its own price', async () => {
  const { report, model } = await run({
    script: [REFUSAL, { text: 'Long.', outputTokens: 8000 }],
    prices: undefined,
    fallbackModel: 'claude-fable-5-1',
    limits: { usd: 0.2 },
  });
  expect(report.reason).toBe('budget');
  expect(model.billedUsd).toBeLessThanOrEqual(0.2);
});

test('a local model may be free', async () => {
  const { report } = await run({
    model: 'llama',
    prices: { input: 0, output: 0 },
    script: endless('t'),
    tools: { t: tool() },
    limits: { turns: 3 },
  });
  expect(report).toMatchObject({ reason: 'turns', spend: { usd: 0 } });
});

const serverTools = [{ type: 'web_search_20250305', name: 'web_search' }];

test('server tools are charged as reported, under a limit that is marked as soft', async () => {
  const usage = { input_tokens: 100_000, server_tool_use: { web_search_requests: 10 } };
  const { report, model } = await run({
    serverTools,
    softLimit: true,
    script: [{ text: 'Searching.', stopReason: 'pause_turn', usage }],
    limits: { usd: 1 },
  });
  expect(report).toMatchObject({ reason: 'budget', turns: 2, spend: { usd: model.billedUsd, soft: true } });
  expect(model.requests[0].body.tools).toEqual(serverTools);
});

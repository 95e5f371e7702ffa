/** @jest-environment ./test/support/environment.js */
import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { z } from 'zod';
import { redactor } from '../../src/agent/secrets';
import { addTracing } from '../../worker/tracing';
import { expectWhole, named, startCollector } from '../support/collector';
import { call, endless, serving, tool } from '../support/in-process';
import { sdkModel } from '../support/sdk-model';
import { helper, spender } from '../support/twins';

// The exporter loads Node's http with import(), which Jest's sandbox does not have.
jest.mock('@opentelemetry/exporter-trace-otlp-http', () => ({
  OTLPTraceExporter: function () {
    const { OTLPTraceExporter } = global.requireOutsideJest('@opentelemetry/exporter-trace-otlp-http');
    return new OTLPTraceExporter({ url: `${process.env.OTEL_EXPORTER_OTLP_ENDPOINT}/v1/traces` });
  },
}));

const CONTENT = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' };
const SECRET = 'hunter2-secret';
const TRACE = 'a'.repeat(32);
const inSpan = (spanId, work, traceId = TRACE, traceFlags = 1) =>
  context.with(trace.setSpanContext(context.active(), { traceId, spanId, traceFlags }), work);

beforeAll(() => context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable()));
afterEach(() => {
  jest.restoreAllMocks();
  trace.disable();
});

/** Two workers share the run, and neither knows what the other has sent. */
async function traced({ env, answer, ...options }, work = ({ client, agent }) => client.run(agent, 'Go.')) {
  const collector = await startCollector(answer);
  jest.replaceProperty(process, 'env', { ...process.env, ...collector.env, ...env });
  const warnings = [];
  try {
    const report = await serving(options, (rig) => {
      for (const { activities } of [rig.worker, rig.addWorker()])
        addTracing(Object.assign(activities, { redact: redactor([SECRET]) }), (text) => warnings.push(text));
      return work({ ...rig, spans: collector.spans });
    });
    return { report, warnings, spans: collector.spans };
  } finally {
    collector.close();
  }
}

const family = ({ request, turn }) => {
  if (request.system === 'Help.') return turn < 7 ? call('work', { turn }) : 'Helped.';
  return turn === 1
    ? { calls: [1, 2].map((n) => ({ name: 'helper', input: { task: `Part ${n}.` } })) }
    : 'Done.';
};
const withHelpers = { script: family, subagents: [helper({ context: { rolloverEvents: 40 } })] };

test("each try's calls say which try they are of", async () => {
  const { spans } = await traced({ script: ['No.'], done: () => 'Wrong.', escalate: { effort: 'high' } });
  const tries = named(spans, 'chat').map(({ attributes }) => attributes['loopfuse.try'] ?? 1);
  expect(tries.sort()).toEqual([1, 1, 1, 2, 2, 2]);
});

test('each call names the provider that served it', async () => {
  const [model, fallback] = [
    sdkModel([{ refuses: true }], 'google.generative-ai'),
    sdkModel(['Done.'], 'groq.chat'),
  ];
  const { spans } = await traced({
    script: ['No.'],
    model,
    fallbackModel: { model: fallback, prices: { input: 1, output: 1 } },
  });
  const names = named(spans, 'chat').map(({ attributes }) => attributes['gen_ai.provider.name']);
  expect(names.sort()).toEqual(['gcp.gemini', 'groq']);
});

test('subagents that roll over are nested under their parent', async () => {
  const { report, spans } = await traced(withHelpers);
  expectWhole(spans, report);
  const [root] = spans.filter(({ parentSpanId }) => !parentSpanId);
  const helpers = named(spans, 'invoke_agent helper');
  expect(helpers.map(({ parentSpanId }) => parentSpanId)).toEqual([root.spanId, root.spanId]);
  for (const { spanId } of helpers)
    expect(spans.filter((span) => span.parentSpanId === spanId)).toHaveLength(13);
  expect(named(spans, 'chat')[0]).toMatchObject({
    name: 'chat claude-sonnet-5-6',
    kind: 3,
    resource: { 'service.name': 'loopfuse' },
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'anthropic',
      'gen_ai.conversation.id': report.id,
    },
  });
});

test('rollovers and a resume stay in one trace, and the stop says why', async () => {
  const { report, spans } = await traced(
    { ...spender, context: { rolloverEvents: 40 } },
    async ({ client, agent }) => {
      const { id } = await client.run(agent, 'Go.');
      await inSpan('2'.repeat(16), () => client.resume(id, { limits: { usd: 1 } }));
      return client.wait(id);
    },
  );
  expectWhole(spans, report);
  expect(named(spans, 'execute_tool work')).toHaveLength(report.toolCalls);
  expect(named(spans, 'invoke_agent')).toHaveLength(2);
  expect(spans.find(({ links }) => links.length > 0)).toMatchObject({
    status: { code: 2, message: report.message },
    links: [{ spanId: '2'.repeat(16) }],
    attributes: {
      'error.type': 'budget',
      'loopfuse.run.cost_usd': report.spend.usd,
      'loopfuse.run.limit_usd': 1,
    },
  });
});

test('each attempt is a span, and one whose bill is unknown carries what the run counted', async () => {
  const flaky = tool((_, __, n) =>
    n === 1 ? Promise.reject(Object.assign(new Error('Down.'), { status: 503 })) : 'up',
  );
  const script = [{ error: { status: 529 } }, { text: 'Hal', fault: 'drop' }, call('flaky'), 'Done.'];
  const { report, spans } = await traced({ script, tools: { flaky } });
  expectWhole(spans, report);
  const attempts = (start) =>
    named(spans, start).map((span) => [span.attributes['loopfuse.attempt'], span.status.code]);
  expect(attempts('chat')).toEqual([
    [1, 2],
    [2, 2],
    [3, 0],
    [1, 0],
  ]);
  expect(attempts('execute_tool')).toEqual([
    [1, 2],
    [2, 0],
  ]);
  expect(named(spans, 'chat')[1].attributes['loopfuse.unconfirmed_usd']).toBeGreaterThan(0);
  expect(named(named(spans, 'invoke_agent')[0].events, 'loopfuse.retry')).toHaveLength(3);
});

test("the guard's warning and its stop are on the agent's span", async () => {
  const { report, spans } = await traced({ script: [call('knock')], tools: { knock: tool() } });
  const [{ events, attributes }] = named(spans, 'invoke_agent');
  expect(events[0]).toMatchObject({ name: 'loopfuse.guard_warning', 'loopfuse.message': report.lastWarning });
  expect(events.at(-1)).toEqual({ name: 'loopfuse.stop', 'loopfuse.turn': report.turns });
  expect(attributes).toMatchObject({ 'loopfuse.reason': 'loop', 'loopfuse.cause': report.diagnosis.cause });
});

test("a conversation stays under its first caller, and links to each later one's span", async () => {
  const [first, ...later] = [...'123456'].map((digit) => digit.repeat(16));
  const options = { script: ['Yes.'], context: { rolloverEvents: 40 } };
  const { report, spans } = await traced(options, async ({ client, agent }) => {
    let reply = await inSpan(first, () => client.send(agent, 'chat', 'Hello.'));
    for (const id of later)
      reply = await inSpan(id, () => client.send(agent, 'chat', 'More.'), 'b'.repeat(32));
    return reply;
  });
  expectWhole(spans, report, first);
  expect(spans[0].traceId).toBe(TRACE);
  expect(spans.flatMap(({ links }) => links.map(({ spanId }) => spanId)).sort()).toEqual(later);
});

test('a wait for a person sends what came before it, and nothing of that turn is sent twice', async () => {
  const ask = { description: 'Asks.', input: z.object({}), external: true };
  const calls = ['helper', 'ask', 'helper'].map((name, n) => ({
    name,
    input: n === 1 ? {} : { task: `Part ${n}.` },
  }));
  const script = ({ request, turn }) =>
    request.system === 'Help.' || turn > 1 ? { delayMs: 5, text: 'Done.' } : { calls };
  const options = { script, tools: { ask }, subagents: [helper()] };
  const { report, spans } = await traced(options, async ({ client, agent, spans, until }) => {
    const { id, pendingCalls } = await client.send(agent, 'chat', 'Go.');
    await until(() => spans.length === 3);
    await client.answer(id, pendingCalls[0].id, 'Blue.');
    return client.wait(id);
  });
  expectWhole(spans, report);
  expect([named(spans, 'invoke_agent helper').length, named(spans, 'execute_tool ask').length]).toEqual([
    2, 1,
  ]);
});

test('the resume of a terminated run sends what that run could not', async () => {
  const script = async ({ call: n }, { world }) => {
    if (n === 3) void world.terminate('cut');
    return n < 4 ? call('work', { n }, { delayMs: 1000 }) : 'Done.';
  };
  const { report, spans } = await traced({ script, tools: { work: tool() } }, async ({ client, agent }) => {
    await client.run(agent, 'Go.', { id: 'cut' });
    await client.resume('cut');
    return client.wait('cut');
  });
  expectWhole(spans, report);
  expect(named(spans, 'invoke_agent').map(({ attributes }) => attributes['error.type'])).toEqual([
    undefined,
    'terminated',
  ]);
});

test('a run that could not begin has a span that says so', async () => {
  const { report, spans } = await traced({
    script: ['No.'],
    forRun: () => Promise.reject(new Error('No tenant.')),
  });
  expect(spans).toMatchObject([{ attributes: { 'loopfuse.status': 'failed', 'error.type': report.reason } }]);
});

test('content is sent only when asked for, and never a secret', async () => {
  const options = {
    instructions: 'private instructions',
    script: [
      call('work', { key: `private ${SECRET}` }, { thinking: 'private thought' }),
      { error: { status: 400, message: 'private' } },
    ],
    tools: { work: tool(() => Promise.reject(new Error('private result'))) },
  };
  const work = ({ client, agent }) => client.run(agent, `private task ${SECRET}`);
  const without = await traced(options, work);
  expect(without.spans).toHaveLength(4);
  expect(JSON.stringify(without.spans)).not.toContain('private');

  const { spans } = await traced({ ...options, env: CONTENT }, work);
  expect(JSON.stringify(spans)).not.toContain(SECRET);
  const content = (start, key) => JSON.parse(named(spans, start)[0].attributes[`gen_ai.${key}`]);
  expect(content('chat', 'input.messages')).toEqual([
    { role: 'user', parts: [{ type: 'text', content: 'private task [redacted]' }] },
  ]);
  expect(content('chat', 'output.messages')[0].parts).toMatchObject([
    { type: 'reasoning' },
    { type: 'tool_call', name: 'work' },
  ]);
  expect(content('execute_tool', 'tool.call.arguments')).toEqual({ key: 'private [redacted]' });
  expect(content('invoke_agent', 'system_instructions')[0].content).toContain('private instructions');
});

test('what is read and what is sent grow in step with the run', async () => {
  async function cost(turns) {
    let read = 0;
    const options = { script: endless('work'), tools: { work: tool(({ n }) => `${n}`) }, env: CONTENT };
    const { spans } = await traced(
      // What is read depends on which worker gets each activity, and the seed fixes that.
      { ...options, seed: 'reads', limits: { turns, usd: 50 }, context: { rolloverEvents: 100 } },
      ({ client, agent, world }) => {
        const { entries } = world.store;
        world.store.entries = (execution) => (read++, entries(execution));
        return client.run(agent, 'Go.');
      },
    );
    expect(named(spans, 'chat')).toHaveLength(turns);
    return { read, sent: JSON.stringify(spans).length };
  }
  const [short, long] = [await cost(40), await cost(200)];
  expect(long.read / short.read).toBeLessThan(6);
  expect(long.sent / short.sent).toBeLessThan(6);
});

test.each([
  ['a caller that is not sampled', {}, 0],
  ['a sampler that says no', { OTEL_TRACES_SAMPLER: 'always_off' }, 1],
  ['OTEL_SDK_DISABLED', { OTEL_SDK_DISABLED: 'TRUE' }, 1],
])('%s leaves no spans', async (_, env, flags) => {
  const { report, spans, warnings } = await traced({ script: ['Done.'], env }, ({ client, agent }) =>
    inSpan('1'.repeat(16), () => client.run(agent, 'Go.'), TRACE, flags),
  );
  expect([report.status, spans, warnings]).toEqual(['answered', [], []]);
});

test.each([
  ['never answers', { answer: () => undefined }, /did not take it in time.*loopfuse trace agent-/],
  ['refuses', { answer: () => 401 }, /was not sent: Unauthorized/],
  ['has no scheme', { env: { OTEL_EXPORTER_OTLP_ENDPOINT: 'localhost:4318' } }, /ENDPOINT is not a URL/],
  ['has an unknown protocol', { env: { OTEL_EXPORTER_OTLP_PROTOCOL: 'http' } }, /use http\/protobuf/],
])('a collector that %s is a warning, and the run answers', async (_, options, warning) => {
  const { report, warnings } = await traced({ script: ['Done.'], ...options });
  expect(report.status).toBe('answered');
  expect(warnings[0]).toMatch(warning);
});

test('a collector that fails and comes back gets each span once', async () => {
  let requests = 0;
  const { report, spans } = await traced({ script: ['Done.'], answer: () => (requests++ ? 200 : 500) });
  expect(spans).toHaveLength(2);
  expectWhole(spans, report);
});

test("a program's own provider gets the spans, and none from the Anthropic SDK", async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
  );
  const options = {
    ...withHelpers,
    context: { rolloverEvents: 20 },
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: '' },
  };
  const { report } = await traced(options, ({ client, agent }) =>
    inSpan('1'.repeat(16), () => client.run(agent, 'Go.')),
  );
  const spans = exporter
    .getFinishedSpans()
    .map((span) => ({ ...span, ...span.spanContext(), parentSpanId: span.parentSpanContext?.spanId }));
  expectWhole(spans, report, '1'.repeat(16));
  expect(spans).toHaveLength(31);
});

test('a call in a message batch is one span, which lasts until it is collected', async () => {
  const options = { script: [call('work'), 'Done.'], tools: { work: tool() }, mock: { batchMs: 120_000 } };
  const { report, spans } = await traced(options, async ({ world, agent, client }) => {
    const input = { agent: agent.name, task: 'Go.', loopfuseJob: { id: 'job', batch: true } };
    await world.store.start('item', `loopfuse.${agent.name}`, input, 'Go.');
    return client.wait('item');
  });
  expectWhole(spans, report);
  expect(named(spans, 'chat')).toHaveLength(2);
  for (const span of named(spans, 'chat'))
    expect((span.endTimeUnixNano - span.startTimeUnixNano) / 1e6).toBeGreaterThan(119_000);
});

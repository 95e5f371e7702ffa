import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { betaMemoryTool } from '@anthropic-ai/sdk/helpers/beta/memory';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { z } from 'zod';
import { compileAgents } from '../../src/agent/compile-agent';
import { anAgent, call, resultsIn, run, tool } from '../support/in-process';
import { local } from '../support/mcp-server';

const labels = z.object({ deep: z.array(z.object({ labels: z.record(z.string(), z.string()) })) });
const strict = (input) => ({ tools: { t: tool(undefined, { strict: true, input }) } });
const many = (count, field) =>
  z.object(Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, field])));

test.each([
  [strict(labels), 'tool "t": input cannot be strict: the field "deep[].labels" is a map with free keys'],
  [{ output: labels }, 'output cannot be enforced by the API: the field "deep[].labels" is a map'],
  [{ output: z.object({ a: z.string() }).catchall(z.number()) }, 'it is a map'],
  [{ output: z.any() }, 'output must be an object'],
  [{ output: z.object({ meta: z.looseObject({}) }) }, 'the field "meta" is a map'],
  [
    { output: z.object({ n: z.coerce.bigint() }) },
    'BigInt cannot be represented in JSON Schema, in the field "n"',
  ],
  [strict(z.object({ at: z.date() })), 'in the field "at". Use z.coerce.date()'],
  [
    { tools: [betaZodTool({ name: 't', description: '', inputSchema: labels, strict: true, run() {} })] },
    'is a map',
  ],
  [{ tools: { notes: betaMemoryTool({}) } }, 'the API knows this tool as "memory"'],
  [
    {
      model: 'claude-haiku-4-5',
      ...strict(many(13, z.string().optional())),
      output: many(12, z.int().optional()),
    },
    '25 optional fields',
  ],
  [
    { fallbackModel: 'claude-haiku-4-5', output: many(17, z.string().nullable()) },
    '17 fields with a union type',
  ],
])('what the API cannot hold is refused before any request (%#)', (options, message) => {
  expect(() => compileAgents([anAgent(options)])).toThrow(message);
});

test.each([true, false])(
  'a tool gets dates, bigints and tuples under any name (strict: %s)',
  async (strict) => {
    const input = z
      .object({ 'due at': z.coerce.date(), cents: z.coerce.bigint(), pair: z.tuple([z.string(), z.int()]) })
      .meta({ id: `Order-${strict}` });
    const t = tool(undefined, { strict, input, effect: 'once' });
    const script = ({ request, turn }) =>
      turn > 1
        ? '{"on":"2026-01-02"}'
        : call('t', {
            [request.tools[0].input_schema.required[0]]: '2026-01-02',
            cents: '12',
            pair: ['a', 1],
          });
    const { report } = await run({ script, tools: { t }, output: z.object({ on: z.coerce.date() }) });
    expect(t.runs[0].input).toEqual({ 'due at': new Date('2026-01-02'), cents: 12n, pair: ['a', 1] });
    expect(report.output).toEqual({ on: '2026-01-02T00:00:00.000Z' });
  },
);

test('a union of objects can be the input of a strict tool', async () => {
  const input = z.discriminatedUnion('op', [
    z.object({ op: z.literal('get'), id: z.int() }),
    z.object({ op: z.literal('find'), text: z.string() }),
  ]);
  const t = tool(undefined, { strict: true, input });
  await run({
    script: [call('t', { op: 'get', text: 'a' }), call('t', { op: 'get', id: 1 }), 'Done.'],
    tools: { t },
  });
  expect(t.runs.map((made) => made.input)).toEqual([{ op: 'get', id: 1 }]);
});

const VALID = { price: 1, point: [1, 'a'], name: 'Émile', link: '../a', id: 'x' };

test("an MCP tool's old draft is offered as 2020-12, and what it allows reaches the server", async () => {
  const calls = [VALID, { ...VALID, price: 0 }].map((input) => ({ name: 's__old', input }));
  const { requests } = await run({ script: [{ calls }, 'Done.'], mcpServers: { s: local('drafts') } });
  const [valid, invalid] = resultsIn(requests[1]);
  expect(JSON.parse(valid.slice(3)).arguments).toEqual(VALID);
  expect(invalid).toMatch(/Invalid arguments: .*\n.*at price/);
});

test("an SDK tool's JSON Schema is held to the letter", async () => {
  const properties = {
    name: { type: 'string', pattern: '^\\p{Lu}' },
    mail: { type: 'string', format: 'email' },
  };
  const inputSchema = { type: 'object', properties, oneOf: [{ required: ['name'] }, { required: ['mail'] }] };
  const inputs = [
    { name: 'Émile' },
    { name: 'émile' },
    { mail: 'nobody' },
    { name: 'A', mail: 'a@b.example' },
  ];
  const { requests } = await run({
    script: [{ calls: inputs.map((input) => ({ name: 't', input })) }, 'Done.'],
    tools: [betaTool({ name: 't', description: '', inputSchema, run: () => 'ran' })],
  });
  expect(resultsIn(requests[1]).map((text) => text === 'ok\nran')).toEqual([true, false, false, false]);
});

test("the SDK's memory tool is offered by its type, and runs under a hard limit", async () => {
  const memory = betaMemoryTool({ view: ({ path }) => `Nothing in ${path}.` });
  const { requests, report } = await run({
    script: [call('memory', { command: 'view', path: '/memories' }), 'Done.'],
    tools: [{ ...memory, effect: 'read' }],
  });
  expect(requests[0].body.tools).toMatchObject([{ type: 'memory_20250818', name: 'memory' }]);
  expect(requests[0].body.tools[0]).not.toHaveProperty('effect');
  expect(resultsIn(requests[1])).toEqual(['ok\nNothing in /memories.']);
  expect([report.status, Boolean(report.spend.soft)]).toEqual(['answered', false]);
});

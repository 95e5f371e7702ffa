import { call, resultsIn, run, serving, tool } from '../support/in-process';
import { listen, local, node } from '../support/mcp-server';

const allResults = (requests) => requests.slice(1).flatMap(resultsIn);

let http;
beforeEach(async () => (http = await listen()));
afterEach(() => http.close());

test('awkward names and schemas are made legal and map back, and a hopeless tool is left out with a warning', async () => {
  const script = ({ request, turn }) => {
    const input = ({ name, input_schema }) =>
      name.endsWith('either')
        ? { url: 'u' }
        : Object.fromEntries(input_schema.required.map((key) => [key, [1]]));
    return turn > 1
      ? 'Done.'
      : { calls: request.tools.map((tool) => ({ name: tool.name, input: input(tool) })) };
  };
  const { requests, steps } = await run({
    script,
    mcpServers: { one: local('awkward'), two: local('awkward', { tools: ['a_b'] }) },
  });
  const received = resultsIn(requests[1]).map((text) => JSON.parse(text.slice(3)));
  expect(received.map(({ name }) => name).sort()).toEqual([
    'a.b',
    'a_b',
    'a_b',
    'either',
    'ids',
    'n'.repeat(140),
    'untyped',
  ]);
  expect(received).toContainEqual({ name: 'ids', arguments: { 'ids[]': [1] } });
  const warned = steps.flatMap(({ decision, message }) => (decision === 'warn' ? message : [])).join();
  expect(warned).toContain('"hopeless" of MCP server "one"');
  expect(warned).not.toContain('research');
});

test('a session keeps its state through a run, is not shared with another, and ends with it', () =>
  serving(
    {
      script: ({ turn }) => (turn > 3 ? 'Done.' : call('web__count')),
      mcpServers: { web: { url: http.url } },
    },
    async ({ agent, model, client, until }) => {
      await Promise.all(['One.', 'Two.'].map((task) => client.run(agent, task)));
      for (const task of ['One.', 'Two.']) {
        expect(allResults(model.requests.filter(({ body }) => body.messages[0].content === task))).toEqual([
          'ok\n1',
          'ok\n2',
          'ok\n3',
        ]);
      }
      await until(() => http.sessions.size === 0);
    },
  ));

test.each([
  [
    'is missing',
    { command: 'no-such-program' },
    'validation',
    'did not start: there is no command "no-such-program"',
  ],
  [
    'dies',
    node('-e', 'console.error("No database."); process.exit(1)'),
    'transient',
    'It said: No database.',
  ],
  [
    'lacks a tool that needs approval',
    local('plain', { approval: ['cuont'] }),
    'validation',
    'has no tool "cuont"',
  ],
])('a server that %s fails the run by name, before any request', async (_, broken, reason, message) => {
  const { report, requests } = await run({ script: [], mcpServers: { broken } });
  expect([report.reason, requests]).toEqual([reason, []]);
  expect(report.message).toMatch(/^The MCP server "broken"/);
  expect(report.message).toContain(message);
});

test('a cancel reaches a slow call', () =>
  serving(
    { script: [call('web__hang')], mcpServers: { web: { url: http.url } } },
    async ({ agent, client, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => http.events.includes('hang'));
      await client.cancel(id);
      expect((await client.wait(id)).status).toBe('cancelled');
      await until(() => http.events.includes('aborted'));
    },
  ));

test("a server's secrets are redacted from other tools too, but plain words and folders are not", async () => {
  const env = { MODE: 'production', ROOT: '/srv/project', PASSWORD: 'swordfish', OTHER: 'ghp_12345678' };
  const { requests } = await run({
    script: [call('read'), 'Done.'],
    tools: { read: tool(() => Object.values(env).join(' ')) },
    mcpServers: { s: local('plain', { env }) },
  });
  expect(resultsIn(requests[1])).toEqual(['ok\nproduction /srv/project [redacted] [redacted]']);
});

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import { loopfuse, withModel } from '../support/cli';
import {
  address,
  anAgent,
  call,
  client,
  loggedSteps,
  logs,
  rawHistory,
  resultsIn,
  ROOT,
  run,
  scratch,
  sharing,
  until,
} from '../support/harness';
import { listen, local, node } from '../support/mcp-server';
import { authorizer, saying, standIn } from '../support/mcp-stand-in';
import { slowTest } from '../support/slow';

const official = (name, ...args) =>
  node(join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args);
const allResults = (requests) => requests.slice(1).flatMap(resultsIn);
const alive = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

async function withHttp(work) {
  const http = await listen();
  await work(http).finally(http.close);
}

test("the filesystem server works, with effects from its hints and the user's overrides", () => {
  const folder = scratch({ 'a.txt': 'hello' });
  const files = {
    ...official('filesystem', folder),
    tools: ['read_text_file', 'write_file', 'edit_file', 'move_file'],
    effect: { move_file: 'once' },
    approval: ['write_file'],
  };
  const script = [
    call('files__read_text_file', { path: join(folder, 'a.txt') }),
    call('files__read_text_file', {}),
    call('files__write_file', { path: join(folder, 'b.txt'), content: 'new' }),
    'Done.',
  ];
  return sharing({ script, mcpServers: { files } }, async ({ agent, model }) => {
    const asked = [];
    const { id } = await client.run(agent, 'Go.', {
      onWaiting: ({ id, pendingApprovals }) =>
        pendingApprovals && asked.push(pendingApprovals[0].tool) && client.approve(id),
    });
    expect(allResults(model.requests)).toEqual([
      'ok\nhello',
      expect.stringMatching(/^error: validation\nInvalid arguments/),
      expect.stringMatching(/^ok/),
    ]);
    expect([asked, readFileSync(join(folder, 'b.txt'), 'utf8')]).toEqual([['files__write_file'], 'new']);
    const effects = [...(await rawHistory(id)).matchAll(/"name":"files__(\w+)","effect":"(\w+)"/g)].map(
      ([, name, effect]) => `${name} ${effect}`,
    );
    expect([...new Set(effects)]).toEqual([
      'edit_file write',
      'move_file once',
      'read_text_file read',
      'write_file idempotent',
    ]);
  });
});

test('the everything server works: text, images, resources and structured content, but not its environment', async () => {
  const calls = [
    ['get-sum', { a: 1, b: 2 }],
    ['get-tiny-image'],
    ['get-resource-links', { count: 1 }],
    ['get-structured-content', { location: 'Chicago' }],
    ['get-env'],
  ];
  const mcpServers = { all: { ...official('everything'), env: { TOKEN: 'marker-in-env' } } };
  const { requests, report } = await run({
    script: [{ calls: calls.map(([name, input]) => ({ name: `all__${name}`, input })) }, 'Done.'],
    mcpServers,
  });
  expect(resultsIn(requests[1])).toEqual(
    [/^ok.*is 3/s, /<image>/, /resource_link/, /temperature/, /"TOKEN": "\[redacted\]"/].map((pattern) =>
      expect.stringMatching(pattern),
    ),
  );
  expect((await loggedSteps(report.id)).filter(({ decision }) => decision === 'warn')).toEqual([]);
});

slowTest.each(['sse', 'streamableHttp'])('the everything server works over %s', async (transport) => {
  // It would listen on every interface, at a fixed port.
  const onLoopback = `
    const { Server } = require('node:net'), { listen } = Server.prototype;
    Server.prototype.listen = function () {
      return listen.call(this, 0, '127.0.0.1', () => process.send(this.address().port));
    };
    import('@modelcontextprotocol/server-everything/dist/transports/${transport}.js');`;
  const stdio = ['ignore', 'ignore', 'ignore', 'ipc'];
  const child = spawn(process.execPath, ['-e', onLoopback], { cwd: ROOT, env: {}, stdio });
  try {
    const [port] = await once(child, 'message');
    const { requests } = await run({
      script: [call('all__get-sum', { a: 1, b: 2 }), 'Done.'],
      mcpServers: { all: { url: `http://127.0.0.1:${port}/${transport === 'sse' ? 'sse' : 'mcp'}` } },
    });
    expect(resultsIn(requests[1])[0]).toMatch(/^ok.*is 3/s);
    expect(JSON.stringify(requests[0].body.system)).toContain('Everything Server');
  } finally {
    child.kill();
  }
});

test('OAuth tokens reach no history or log, even when the server echoes them', async () => {
  const auth = await authorizer();
  const echo = ({ request }) => saying(request.headers.authorization);
  const { url, close } = await standIn({ 'tools/call': echo }, { guard: auth.guard });
  const { requests, report } = await run({
    script: [call('s__act'), 'Done.'],
    mcpServers: {
      s: { url, oauth: { clientId: 'app', clientSecret: 'marker-secret', issuer: auth.origin } },
    },
  }).finally(() => [close(), auth.close()]);
  expect(resultsIn(requests[1])).toEqual(['ok\nBearer [redacted]']);
  expect((await rawHistory(report.id)) + JSON.stringify(logs.map(({ meta }) => meta))).not.toContain(
    'marker-',
  );
});

test('the activities do not load the MCP SDK until a server is used', () => {
  const loaded = (file) => {
    const script = `require('./dist/activities/${file}'); Object.keys(require.cache).join()`;
    return execFileSync(process.execPath, ['-p', script], { cwd: ROOT, env: {} }).includes(
      '@modelcontextprotocol',
    );
  };
  expect(['index.js', 'mcp/connect.js'].map(loaded)).toEqual([false, true]);
});

slowTest("a stdio server's process ends when it idles, and when the run does", async () => {
  let pid;
  const script = async ({ request, turn }) => {
    pid = Number(request.messages.at(-1).content[0]?.content?.split('\n')[1]);
    if (turn === 2) await until(() => !alive(pid));
    return turn < 3 ? call('s__pid') : 'Done.';
  };
  const { requests } = await run({ script, mcpServers: { s: local('plain', { idleTimeout: '1s' }) } });
  expect(resultsIn(requests[2])[0]).toContain('was lost');
  await until(() => !alive(pid));
});

slowTest(
  'the tools stay byte for byte the same while a server forgets its session, goes down, and the run changes worker',
  () =>
    withHttp(async (http) => {
      const agent = anAgent({
        mcpServers: { web: { url: http.url, retries: { transient: 0 } } },
        loop: { exempt: ['web__count'] },
      });
      let first;
      const script = ({ turn }) => {
        if (turn === 2) http.sessions.clear();
        http.down = turn === 3;
        if (turn === 5) first.shutdown();
        return turn > 6 ? 'Done.' : call('web__count', {}, { thinking: 'so', delayMs: turn === 5 ? 500 : 0 });
      };
      const model = await ScriptedModel.start({ script, prices: agent.prices });
      const worker = () => createWorker({ agents: agent, anthropic: model.client(), address });
      const id = await client.submit(agent, 'Go.');
      await (first = await worker()).run();
      await (await worker()).runUntil(() => client.wait(id));
      await model.close();

      const lost = expect.stringMatching(
        /^ok\n1\n\n\[loopfuse\] The session with the MCP server "web" was lost/,
      );
      expect(allResults(model.requests)).toEqual([
        'ok\n1',
        lost,
        expect.stringMatching(/^error: transient\nThe MCP server "web"/),
        'ok\n2',
        lost,
        'ok\n2',
      ]);
      expect(new Set(model.requests.map(({ body }) => JSON.stringify([body.tools, body.system]))).size).toBe(
        1,
      );
    }),
);

test.concurrent.each([
  [
    'never speaks',
    { ...node('-e', 'process.stdin.resume()'), connectTimeout: '1s' },
    'transient',
    'timed out',
  ],
  ['never lists its tools', local('silent', { connectTimeout: '8s' }), 'transient', 'failed on tools/list'],
])('a server that %s fails the run by name, before any request', async (_, broken, reason, message) => {
  const { report, requests } = await run({ script: [], mcpServers: { broken } });
  expect([report.reason, requests]).toEqual([reason, []]);
  expect(report.message).toMatch(/^The MCP server "broken"/);
  expect(report.message).toContain(message);
});

test.concurrent(
  'a server that hangs or dies in a call is named to the model, and the run goes on',
  async () => {
    const { requests } = await run({
      script: [call('s__hang'), call('s__die'), call('s__half'), 'Done.'],
      mcpServers: { s: local('plain', { timeout: '6s' }) },
    });
    const unsure = expect.stringMatching(/^error: transient\nThe MCP server "s".*may have had its effect/s);
    expect(allResults(requests)).toEqual([
      unsure,
      unsure,
      expect.stringMatching(/^ok\nhalf \ufffd.*was lost/s),
    ]);
  },
);

test('headers, URLs and environment reach no history or log, even when the server echoes them', () =>
  withHttp(async (http) => {
    const web = {
      url: `${http.url}/marker-in-path?key=marker-in-query`,
      headers: { authorization: 'Bearer marker-in-header' },
    };
    const options = {
      script: [{ calls: [{ name: 'web__leak' }, { name: 's__leak' }] }, 'Done.'],
      mcpServers: { web, s: local('plain', { env: { TOKEN: 'marker-in-env' } }) },
    };
    const leaky = await run(options);
    http.down = true;
    const down = await run(options);
    expect([...resultsIn(leaky.requests[1]), down.report.message]).toEqual(
      Array(3).fill(expect.stringContaining('[redacted]')),
    );
    expect(
      [
        await rawHistory(leaky.report.id),
        await rawHistory(down.report.id),
        JSON.stringify(logs.map(({ meta }) => meta)),
      ].join(),
    ).not.toContain('marker-in');
  }));

test('--mcp-config takes a file as people save it, and names a variable that is not set', () =>
  withModel([call('files__list_directory', { path: '.' }), 'Done.'], async (model) => {
    const servers = {
      files: {
        ...official('filesystem', '${FOLDER}'),
        type: 'stdio',
        env: { LEVEL: '${UNSET:-1}', PORT: 80 },
        autoApprove: [],
      },
      off: { command: '${NOPE}', disabled: true },
    };
    const cwd = scratch({
      '.mcp.json': `\ufeff${JSON.stringify({ mcpServers: servers }, null, 2).replaceAll('\n', '\r\n')}`,
      'bad.json': '{"key": sk-secret}',
    });
    const args = ['run', 'Go.', '--mcp-config', '.mcp.json'];
    expect(await loopfuse(args, { model, cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('it needs ${FOLDER}, which is not set'),
    });
    expect(await loopfuse(args.with(3, 'bad.json'), { model, cwd })).toMatchObject({
      code: 2,
      stderr: expect.not.stringContaining('sk-secret'),
    });
    expect((await loopfuse(args, { model, cwd, env: { FOLDER: cwd } })).code).toBe(0);
    expect(resultsIn(model.requests[1])[0]).toContain('.mcp.json');
  }));

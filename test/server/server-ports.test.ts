import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { portsToUse } from '../../src/server/ports';
import { scratch } from '../support/basics';
import { loopfuse } from '../support/cli';

async function listening() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, close: () => new Promise((closed) => server.close(closed)) };
}

async function freePorts(count) {
  const held = await Promise.all(Array.from({ length: count }, listening));
  await Promise.all(held.map(({ close }) => close()));
  return held.map(({ port }) => port);
}

function newHome() {
  const home = scratch();
  return { home, cli: (args, env) => loopfuse(args.map(String), { env: { LOOPFUSE_HOME: home, ...env } }) };
}

test('the server starts on the chosen ports, and says so when it runs on others', async () => {
  const { cli } = newHome();
  const [port, uiPort, other] = await freePorts(3);
  try {
    const env = { LOOPFUSE_PORT: other, LOOPFUSE_UI_PORT: uiPort };
    const { json } = await cli(['server', 'start', '--port', port, '--json'], env);
    expect(json).toMatchObject({ address: `127.0.0.1:${port}`, uiUrl: `http://127.0.0.1:${uiPort}` });
    expect((await fetch(json.uiUrl)).status).toBe(200);

    const [same, byVariable, byFlag] = await Promise.all([
      cli(['list'], { LOOPFUSE_PORT: port }),
      cli(['list'], env),
      cli(['server', 'start', '--ui-port', other]),
    ]);
    expect([same.code, byVariable.code, byFlag.code]).toEqual([0, 2, 2]);
    expect(byVariable.stderr).toMatch(
      `running on port ${port}, with its UI on ${uiPort}, and LOOPFUSE_PORT asks for ${other}`,
    );
    expect(byFlag.stderr).toMatch(`--ui-port asks for ${other}`);
  } finally {
    expect((await cli(['server', 'stop'], { LOOPFUSE_PORT: 'nonsense' })).stdout).toBe('Stopped.\n');
  }
});

test('a port that is busy or invalid is an error, and nothing starts', async () => {
  const { cli, home } = newHome();
  const busy = await listening();
  const cases = [
    [['--port', busy.port], {}, `port ${busy.port} is in use. Set --port`],
    [[], { LOOPFUSE_UI_PORT: busy.port }, `port ${busy.port} is in use. Set LOOPFUSE_UI_PORT`],
    [['--port', 0], {}, '--port is "0", which is not a port'],
    [['--ui-port', 70_000], {}, '--ui-port is "70000", which is not a port'],
    [[], { LOOPFUSE_PORT: 'localhost:7233' }, 'LOOPFUSE_PORT is "localhost:7233", which is not a port'],
    [['--port', busy.port], { LOOPFUSE_UI_PORT: busy.port }, 'give each its own port'],
  ];
  try {
    const results = await Promise.all(cases.map(([flags, env]) => cli(['server', 'start', ...flags], env)));
    expect(results).toMatchObject(
      cases.map(([, , text]) => ({ code: 2, stderr: expect.stringContaining(text) })),
    );
    expect(existsSync(join(home, 'server.json'))).toBe(false);
  } finally {
    await Promise.all([busy.close(), cli(['server', 'stop'])]);
  }
});

test('a port that was not chosen gives way to one that was', async () => {
  const [port, uiPort] = await freePorts(2);
  const used = await portsToUse({ port: { port: uiPort, by: '--port' } }, { port, uiPort });
  expect(used.port).toBe(uiPort);
  expect(used.uiPort).not.toBe(uiPort);
});

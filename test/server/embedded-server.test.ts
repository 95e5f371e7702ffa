import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { connectClient } from '../../src/client/temporal/connection';
import { temporalBinary } from '../../src/server/binary';
import { archiveFor } from '../../src/server/download';
import { ensureServer, serverStatus, stopServer } from '../../src/server/embedded-server';
import { scratch, until } from '../support/basics';
import { loopfuse } from '../support/cli';
import { slowTest } from '../support/slow';

test('racing commands start one server, which keeps its runs for 30 days and through kill -9', async () => {
  const env = { LOOPFUSE_HOME: join(scratch(), 'new home') };
  const server = (action) => loopfuse(['server', action, '--json'], { env });
  expect(await server('status')).toMatchObject({ code: 1, json: { running: false } });
  try {
    const [first, second] = await Promise.all([server('start'), server('start')]);
    expect(second.json).toEqual(first.json);
    expect(statSync(first.json.database).mode & 0o077).toBe(0);
    const { connection } = await connectClient({ address: first.json.address, namespace: 'default' });
    const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
    await connection.close();
    expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(30 * 86_400);

    await loopfuse(['submit', 'a', 'Go.', '--id', 'kept'], { env });
    process.kill(first.json.pid, 'SIGKILL');
    await until(async () => (await server('status')).code === 1);
    expect((await loopfuse(['show', 'kept', '--json'], { env })).json.id).toBe('kept');
    expect((await server('status')).json.address).toBe(first.json.address);
  } finally {
    expect((await server('stop')).json).toEqual({ running: false });
  }
});

test('damaged state files lose no run, and never lead to a second server on the database', async () => {
  const home = scratch({ 'server.json': '', 'temporal.db': '', 'server.lock': 'junk' });
  const [file, env] = [join(home, 'server.json'), { LOOPFUSE_HOME: home }];
  try {
    const first = await ensureServer(home);
    await loopfuse(['submit', 'a', 'Go.', '--id', 'kept'], { env });
    const whole = readFileSync(file, 'utf8');
    const stale = JSON.stringify({ ...JSON.parse(whole), mark: 'loopfuse-earlier' });
    for (const damaged of ['', whole.slice(0, 20), '\0\0', 'null', '{"pid":-1}', stale, undefined]) {
      if (damaged === undefined) rmSync(file);
      else writeFileSync(file, damaged);
      expect([await serverStatus(home), await ensureServer(home)]).toEqual([first, first]);
      expect(readFileSync(file, 'utf8')).toBe(whole);
    }
    writeFileSync(file, '');
    expect(await stopServer(home)).toBe(true);
    writeFileSync(file, '');
    expect((await loopfuse(['show', 'kept', '--json'], { env })).json.id).toBe('kept');
  } finally {
    await stopServer(home);
  }
});

slowTest('another Temporal server on its port is neither used nor stopped', async () => {
  const stranger = await serverStatus();
  const port = Number(stranger.address.split(':')[1]);
  const home = scratch({
    'server.json': JSON.stringify({ pid: stranger.pid, port, uiPort: port, mark: 'loopfuse-mine' }),
  });
  expect(await stopServer(home)).toBe(false);
  const mine = await ensureServer(home);
  await stopServer(home);
  expect(mine.address).not.toBe(stranger.address);
  expect(await serverStatus()).toEqual(stranger);
});

describe('finding the program', () => {
  function programs(files) {
    const folder = scratch(files);
    for (const name of Object.keys(files)) chmodSync(join(folder, name), 0o755);
    return folder;
  }

  async function downloads(respond, work) {
    const server = createServer(respond);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    await work(`http://127.0.0.1:${server.address().port}`).finally(() => server.close());
  }

  test('the setting comes before PATH', async () => {
    const PATH = programs({ temporal: '', other: '' });
    expect(await temporalBinary({ PATH })).toBe(join(PATH, 'temporal'));
    expect(await temporalBinary({ PATH, LOOPFUSE_TEMPORAL_BIN: join(PATH, 'other') })).toBe(
      join(PATH, 'other'),
    );
    await expect(temporalBinary({ PATH, LOOPFUSE_TEMPORAL_BIN: join(PATH, 'gone') })).rejects.toThrow(
      'is not a program',
    );
  });

  test('without conda it is downloaded once, and only kept if its checksum is right', async () => {
    const archive = join(scratch(), 'cli.tar.gz');
    execFileSync('tar', ['-czf', archive, '-C', programs({ temporal: 'the program' }), 'temporal']);
    const sha256 = createHash('sha256').update(readFileSync(archive)).digest('hex');
    const pinned = archiveFor('linux', 'x64');
    let asked = 0;
    const env = { PATH: scratch(), XDG_CACHE_HOME: scratch() };
    await downloads(
      (_, response) => (asked++, response.end(readFileSync(archive))),
      async (url) => {
        await expect(temporalBinary(env, { ...pinned, url })).rejects.toThrow(
          `checksum is ${sha256} and not ${pinned.sha256}`,
        );
        expect(readdirSync(join(env.XDG_CACHE_HOME, 'loopfuse'))).toEqual([]);
        expect(readFileSync(await temporalBinary(env, { url, sha256 }), 'utf8')).toBe('the program');
        await temporalBinary(env, { url, sha256 });
      },
    );
    expect(asked).toBe(2);
  });

  test('only Windows has a download without a checksum', () => {
    expect(archiveFor('darwin', 'arm64')).toEqual({
      url: 'https://github.com/temporalio/cli/releases/download/v1.7.0/temporal_cli_1.7.0_darwin_arm64.tar.gz',
      sha256: expect.stringMatching(/^[\da-f]{64}$/),
    });
    expect(archiveFor('win32', 'x64')).toEqual({
      url: expect.stringContaining('platform=windows&arch=amd64'),
    });
    expect(archiveFor('freebsd', 'x64')).toBeUndefined();
  });

  test('a failed install says how to install it by hand', () =>
    downloads(
      (_, response) => response.writeHead(503).end(),
      (url) =>
        expect(temporalBinary({ PATH: scratch(), XDG_CACHE_HOME: scratch() }, { url })).rejects.toThrow(
          /answered 503.*brew install temporal/,
        ),
    ));
});

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { runSandboxed, sandboxProblem } from '../../activities/workspace/sandbox';
import { parseHost } from '../../src/agent/hosts';
import { scratch, until } from '../support/basics';
import { bubblewrap } from '../support/programs';

// No name is really looked up. Each leads to loopback, where the test's own servers are.
jest.mock('node:dns', () => ({
  ...jest.requireActual('node:dns'),
  lookup: (_name, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]),
}));

const MB = 1024 * 1024;
const sh = (command, more?) => runSandboxed({ root: scratch(), command, ...more });

const realEnv = process.env;
beforeEach(() => void (process.env = { PATH: realEnv.PATH, TEST_ROOT: realEnv.TEST_ROOT ?? '/tmp' }));
const servers = [];
afterEach(() => {
  process.env = realEnv;
  for (const server of servers.splice(0)) server.close();
});

async function serve() {
  const asked = [];
  const server = createServer((request, response) => (asked.push(request.url), response.end('served')));
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { asked, port: server.address().port };
}

/** A sleep that can be found among the machine's processes. */
function sleeper() {
  const name = `sleeper-${randomUUID()}`;
  const nameOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')[0];
    } catch {
      return '';
    }
  };
  return {
    command: `(exec -a ${name} sleep 600)`,
    runs: () => readdirSync('/proc').some((pid) => nameOf(pid) === name),
  };
}

/** A worker of its own, which runs one command. */
const worker = (given, node = process.execPath) =>
  spawn(
    node,
    [
      '-e',
      `require('jiti').createJiti(process.cwd() + '/')('./activities/workspace/sandbox/index.ts')
        .runSandboxed(${JSON.stringify({ root: scratch(), ...given })}).then(({ output }) => console.log(output))`,
    ],
    { env: { PATH: realEnv.PATH }, stdio: ['ignore', 'pipe', 'inherit'] },
  );

test('a machine without bubblewrap is told what to install', async () => {
  process.env.PATH = scratch();
  expect(await sandboxProblem()).toMatch(/apt-get install bubblewrap|needs Linux/);
});

test('hosts are read as people write them', () => {
  expect([' PyPI.org. ', 'https://pypi.org/', '*.a.test:8443'].map(parseHost)).toEqual([
    { name: 'pypi.org' },
    { name: 'pypi.org', port: 443 },
    { name: '*.a.test', port: 8443 },
  ]);
  for (const entry of ['', '*', 'a.test/path', 'me@a.test', 'a.test:70000', 'localhost', '127.1'])
    expect(parseHost(entry)).toEqual(expect.any(String));
});

(bubblewrap ? describe : describe.skip).each([true, false])('with sandbox: %s', (sandbox) => {
  test('a command starts afresh, with only the variables that it is given', async () => {
    process.env.PLANTED = 'planted';
    const given = { root: scratch({ 'a.txt': 'a\n' }), sandbox, env: { GIVEN: 'it is' } };
    await runSandboxed({ ...given, command: 'touch ~/left; cd /; export LEFT=1' });
    const command = 'cat a.txt - ; ls ~; echo "$GIVEN$PLANTED$LEFT" >/dev/stderr; node -p 1+1; exit 3';
    expect(await runSandboxed({ ...given, command })).toMatchObject({ output: 'a\nit is\n2\n', exitCode: 3 });
  });

  test('its processes end with it, at its time limit, and on a cancel', async () => {
    const { command, runs } = sleeper();
    expect(await sh(`${command} & echo done`, { sandbox })).toMatchObject({ output: 'done\n', exitCode: 0 });
    expect(await sh(`trap '' TERM; ${command}`, { sandbox, timeoutMs: 50 })).toMatchObject({
      exceeded: 'time',
    });
    await until(() => !runs());
    const cancel = new AbortController();
    const running = sh(`${command} & wait`, { sandbox, signal: cancel.signal });
    await until(runs);
    cancel.abort(new Error('Cancelled.'));
    await expect(running).rejects.toThrow('Cancelled.');
    await until(() => !runs());
  });

  test('they end when the worker is killed', async () => {
    const { command, runs } = sleeper();
    const child = worker({ command: `${command} & wait`, sandbox });
    await until(runs).finally(() => child.kill('SIGKILL'));
    await until(() => !runs());
  });

  test('long output keeps its start and its end, and endless output is stopped', async () => {
    const { output, isCut } = await sh('seq 100000', { sandbox, limits: { keptBytes: 28 } });
    expect([output, isCut]).toEqual([
      '1\n2\n3\n4\n5\n6\n7\n\n[588867 bytes of output were not kept.]\n\n99999\n100000\n',
      true,
    ]);
    expect(await sh('yes', { sandbox, limits: { outputBytes: MB } })).toMatchObject({ exceeded: 'output' });
  });
});

(bubblewrap ? describe : describe.skip)('in the sandbox', () => {
  test('a command sees no other file, variable or process, and changes only its workspace', async () => {
    const other = scratch({ secret: 'planted' });
    const root = scratch();
    const { output } = await runSandboxed({
      root,
      readOnly: { '/skills/one': scratch({ 'SKILL.md': 'skill\n' }) },
      command: `exec 2>/dev/null; pwd; ln -s ${other} link; cat ${other}/secret link/secret /skills/one/*
        ls -d ${__dirname} /etc/shadow /etc/ssl/private /root /home /usr/src /sys /run/*
        for it in /usr/bin /etc /dev /skills/one ''; do touch $it/made && echo $it; done
        for it in /dev/null /proc/version; do chmod u+r $it && echo $it; done
        echo /proc/[0-9]*; grep CapEff /proc/self/status; unshare -U echo nested; echo kept >kept`,
    });
    expect(output).toMatch(/^\/workspace\nskill\n\/proc\/1 \/proc\/\d+\nCapEff:\t0+\n$/);
    expect(readFileSync(join(root, 'kept'), 'utf8')).toBe('kept\n');
  });

  test('a process that leaves its session has ended by the time the command has', async () => {
    const { command, runs } = sleeper();
    await sh(
      `setsid bash -c '${command}' >/dev/null 2>&1 & until grep -qa ^sleeper /proc/*/cmdline; do :; done`,
    );
    expect(runs()).toBe(false);
  });

  test("a Node in a home folder is the command's Node, and shows nothing beside it", async () => {
    const home = scratch({ secret: 'planted' });
    mkdirSync(join(home, 'bin'));
    copyFileSync(process.execPath, join(home, 'bin/node'));
    const child = worker({ command: 'node -p process.execPath; ls /opt/node' }, join(home, 'bin/node'));
    expect(Buffer.concat(await child.stdout.toArray()).toString()).toBe('/opt/node/bin/node\nbin\n\n');
  });

  test.each([
    ['processes', { processes: 10 }, 'for i in {1..20}; do sleep 600 & done; wait'],
    ['memory', { memoryBytes: 20 * MB }, 'node -e "kept = Buffer.alloc(4e7, 1); setInterval(() => {}, 1e3)"'],
    ['disk', { diskBytes: 4 * MB }, 'for i in {1..200}; do head -c 1M /dev/zero >$i; sleep 0.02; done'],
  ])('a command is stopped at the limit on %s', async (exceeded, limits, command) => {
    expect(await sh(command, { limits })).toMatchObject({ exceeded });
  });

  test('/tmp has a size', async () => {
    const { output } = await sh('head -c 2M /dev/zero >/tmp/a', { limits: { temporaryBytes: MB } });
    expect(output).toContain('No space left');
  });

  test('a sandbox that cannot be set up is an error, and the command does not run', async () => {
    const root = scratch();
    const running = runSandboxed({
      root,
      command: 'touch ran',
      readOnly: { '/skills/a': join(root, 'missing') },
    });
    await expect(running).rejects.toMatchObject({
      message: expect.stringContaining('did not start'),
      nothingHappened: true,
    });
    expect(existsSync(join(root, 'ran'))).toBe(false);
  });

  test('only a listed port of loopback is reached, directly or through the proxy', async () => {
    const [listed, other] = [await serve(), await serve()];
    const command = [listed, other]
      .map(({ port }) => `http://127.0.0.1:${port}`)
      .map(
        (url) =>
          `curl -sf ${url}/direct; curl -sf --noproxy '' ${url}/get; curl -sfp --noproxy '' ${url}/tunnel`,
      )
      .join('\n');
    expect(await sh(command)).toMatchObject({ output: '' });
    const result = await sh(command, { network: [`127.0.0.1:${listed.port}`] });
    expect(result).toMatchObject({ output: 'served'.repeat(3), refused: [`127.0.0.1:${other.port}`] });
    expect([listed.asked, other.asked]).toEqual([['/direct', '/get', '/tunnel'], []]);
  });

  test("a listed name cannot be pointed at the worker's machine", async () => {
    const { port, asked } = await serve();
    const command = `curl -sf http://a.own.test:${port}; curl -sfp http://a.own.test:${port}`;
    expect(await sh(command, { network: [`*.own.test:${port}`] })).toMatchObject({ output: '', refused: [] });
    expect(asked).toEqual([]);
  });

  test("listed names go through the worker's own proxy, and others go nowhere", async () => {
    const { port, asked } = await serve();
    process.env.http_proxy = process.env.https_proxy = `http://127.0.0.1:${port}`;
    const command = 'for it in a.test x.b.test xb.test a.test:81 a.test.c.test; do curl -s http://$it/; done';
    const { refused, output } = await sh(command, { network: ['a.test', '*.b.test'] });
    expect(output).toMatch(/^servedservedThe workspace may not reach xb.test:80/);
    expect(asked).toEqual(['http://a.test/', 'http://x.b.test/']);
    expect(refused).toEqual(['xb.test:80', 'a.test:81', 'a.test.c.test:80']);
  });
});

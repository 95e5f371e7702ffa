import { execFileSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { msToTs } from '@temporalio/common';
import { loopfuse, project, start, withModel } from '../support/cli';
import {
  address,
  call,
  client,
  endless,
  rawHistory,
  ROOT,
  scratch,
  temporal,
  until,
} from '../support/harness';
import programs from '../support/programs';
import { slowTest } from '../support/slow';

const agentFile = (name, tool = '') => ({
  'a.mjs': `import { z } from 'zod';
    export default { name: '${name}', model: 'claude-sonnet-5-6', tools: { send: { description: 'Send.', input: z.looseObject({}), run: () => 'sent', ${tool} } } };`,
});

slowTest('a run whose process was killed is pointed out to a second one, and cancel closes it', () =>
  withModel([{ delayMs: 100_000 }], async (model) => {
    const id = randomUUID();
    const { child } = start(['run', id, '--id', id], { model });
    await until(() => model.requests.length);
    child.kill('SIGKILL');
    const again = await withModel(['Done.'], (model) => loopfuse(['run', id], { model }));
    expect(again.stderr).toContain(`press Ctrl-C and add --id ${id}`);
    const { code, json } = await loopfuse(['cancel', id, '--json']);
    expect([code, json.status, model.requests.length]).toEqual([0, 'cancelled', 1]);
    expect(json.spend.usd).toBeGreaterThan(model.billedUsd);
  }),
);

test('a stop prints the command that continues it, and that command works', () =>
  withModel(endless('send', { outputTokens: 6000 }), async (model) => {
    const options = { model, cwd: project(agentFile('spender')) };
    const { stderr } = await loopfuse(['run', 'Go.', '--agent', 'a.mjs', '--max-usd', '0.5'], options);
    const args = /Continue with: loopfuse (resume \S+ --max-usd 1 --agent a.mjs)\n/
      .exec(stderr)[1]
      .split(' ');
    const { code, json } = await loopfuse([...args, '--json'], options);
    expect([code, json.spend.usd, json.spend.limitUsd]).toEqual([3, model.billedUsd, 1]);
    expect(model.billedUsd).toBeGreaterThan(0.8);
    expect(await loopfuse(args, options)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('of $1.00 is spent'),
    });
    expect((await loopfuse(['show', json.id])).stdout).toMatch(
      /TURN +COST +UNCACHED +CACHE READ +CACHE WRITE +OUTPUT\n.*\nall +\$(0\.\d+|1\.00) /s,
    );
  }));

slowTest('the budget that a stop suggests covers the next call, however small the first was', () =>
  withModel(['Done.'], async (model) => {
    const options = { model, env: { npm_lifecycle_script: 'loopfuse' } };
    const { stderr } = await loopfuse(['run', 'Go.', '--max-usd', '0.001'], options);
    expect(stderr).toContain('too low for even one model call');
    const args = /Continue with: npx loopfuse (.*)/.exec(stderr)[1].split(' ');
    expect(await loopfuse(args, options)).toMatchObject({ code: 0, stdout: 'Done.\n' });
  }),
);

slowTest('with a payload codec no text is readable in the history, and every command works', () => {
  const secret = 'tangerine';
  const script = [
    call('send', { secret }, { text: secret }),
    call('send', { secret, n: 2 }),
    { error: { status: 400, message: secret } },
    { text: `${secret} `.repeat(30), chunkMs: 300 },
  ];
  return withModel(script, async (model) => {
    const namespace = `sealed-${randomUUID()}`;
    await temporal.workflowService.registerNamespace({
      namespace,
      workflowExecutionRetentionPeriod: msToTs('1d'),
    });
    const env = {
      TEMPORAL_NAMESPACE: namespace,
      PAYLOAD_KEY: randomBytes(32).toString('hex'),
      LOOPFUSE_DATA_CONVERTER: join(ROOT, 'examples/encryption.ts'),
    };
    const options = { env, model, cwd: project(agentFile('sealed', 'approval: true')) };
    const ok = async (...args) => {
      const result = await loopfuse(args, options);
      expect(result).toMatchObject({ code: 0 });
      return result;
    };
    const worker = start(['worker', '--agent', 'a.mjs'], options);
    const pending = async (id, requests) => {
      // Each look starts a process, so none is taken before the model has asked for the call.
      await until(() => model.requests.length === requests);
      await until(async () => (await ok('show', 's', '--json')).json.pendingApprovals?.[0].id === id);
    };
    try {
      await ok('submit', 'sealed', `The ${secret} task.`, '--id', 's');
      await pending('call-1-1', 1);
      await ok('steer', 's', `More ${secret}.`);
      expect((await ok('approve', 's')).stdout).toContain(secret);
      await pending('call-2-1', 2);
      await ok('deny', 's', 'call-2-1', '--reason', secret);
      expect((await loopfuse(['wait', 's', '--json'], options)).json.message).toContain(secret);
      await ok('resume', 's', `Again, ${secret}.`);
      expect((await ok('logs', 's', '-f')).stdout).toContain(`${secret} `.repeat(30));
      expect((await ok('export', 's')).json.messages[0].content).toBe(`The ${secret} task.`);
      expect((await ok('list', '--json')).json).toMatchObject([{ id: 's', status: 'answered' }]);
      await ok('show', 's', '--html', 'page.html');
      await ok('cancel', 's');
      await ok('run', `Short ${secret}.`, '--agent', 'a.mjs', '--id', 'r');
    } finally {
      worker.child.kill('SIGKILL');
    }
    for (const id of ['s', 's~1', 'r']) expect(await rawHistory(id, namespace)).not.toContain(secret);
    const keyless = { env: { TEMPORAL_NAMESPACE: namespace } };
    expect(await loopfuse(['show', 's'], keyless)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--data-converter'),
    });
    await loopfuse(['submit', 'other', 'Go.', '--id', 'clear'], keyless);
    expect(await loopfuse(['list', '--json'], keyless)).toMatchObject({
      json: [{ id: 'clear' }],
      stderr: expect.stringContaining('Left out 2 runs'),
    });
  });
});

test('metrics and step logs count each thing once, though a second worker replays the run', async () => {
  const metrics = await withModel([], (free) => new URL(free.url).host);
  await withModel(
    [{ error: { status: 529 } }, call('send'), call('send'), { error: { status: 429 } }, call('send')],
    async (model) => {
      const options = { model, cwd: project(agentFile('measured', 'approval: () => process.env.GATED')) };
      const scrape = async () => {
        const lines = (await (await fetch(`http://${metrics}/metrics`)).text()).split('\n');
        return (name, label = '') =>
          lines
            .filter((line) => line.startsWith(`loopfuse_${name}_total`) && line.includes(label))
            .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
      };
      async function serve(env, work) {
        const worker = start(['worker', '--agent', 'a.mjs', '--metrics', metrics], { ...options, env });
        const value = await work()
          .then(scrape)
          .finally(() => worker.child.kill('SIGTERM'));
        return {
          value,
          steps: (await worker.done).stdout
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line))
            .filter(({ msg }) => msg === 'step'),
        };
      }
      const id = await client.submit('measured', 'Go.');
      const first = await serve({ GATED: '1' }, () =>
        until(async () => (await client.show(id)).pendingApprovals),
      );
      const second = await serve({}, () => client.approve(id).then(() => client.wait(id)));

      const total = (...args) => first.value(...args) + second.value(...args);
      expect([
        total('spend_nanodollars') / 1e9,
        total('retries', '"transient"'),
        total('retries', '"rate_limit"'),
        total('runs_ended', 'reason="loop"'),
      ]).toEqual([model.billedUsd, 1, 1, 1]);
      const stored = (await loopfuse(['logs', id, '--json'])).stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect([...first.steps, ...second.steps]).toMatchObject(stored);
      expect(Object.keys(stored[0])).toEqual(
        expect.arrayContaining([
          'loop_iteration',
          'last_tool',
          'last_result_hash',
          'tool_calls_count',
          'error_class',
          'decision',
          'spend',
        ]),
      );
    },
  );
});

const withOpenssl = programs.openssl ? test : test.skip;

withOpenssl('the client and the worker connect through mutual TLS', async () => {
  const folder = scratch();
  const openssl = (...args) =>
    execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '1', ...args], {
      cwd: folder,
      stdio: 'pipe',
    });
  openssl('-subj', '/CN=authority', '-keyout', 'ca.key', '-out', 'ca.pem');
  openssl(
    '-subj',
    '/CN=temporal.test',
    '-keyout',
    'leaf.key',
    '-out',
    'leaf.pem',
    '-CA',
    'ca.pem',
    '-CAkey',
    'ca.key',
    '-addext',
    'subjectAltName=DNS:temporal.test',
    '-addext',
    'basicConstraints=critical,CA:FALSE',
  );
  const [ca, cert, key] = ['ca.pem', 'leaf.pem', 'leaf.key'].map((name) => join(folder, name));
  const proxy = createServer(
    {
      ca: readFileSync(ca),
      cert: readFileSync(cert),
      key: readFileSync(key),
      requestCert: true,
      ALPNProtocols: ['h2'],
    },
    (socket) => {
      const upstream = connect(Number(address.split(':')[1]), '127.0.0.1');
      socket
        .on('error', () => upstream.destroy())
        .pipe(upstream.on('error', () => socket.destroy()))
        .pipe(socket);
    },
  );
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const env = {
    TEMPORAL_ADDRESS: `127.0.0.1:${proxy.address().port}`,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: ca,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    TEMPORAL_API_KEY: 'dummy',
  };
  await withModel(['Secure.'], async (model) => {
    const mutual = { ...env, TEMPORAL_TLS_CLIENT_CERT_PATH: cert, TEMPORAL_TLS_CLIENT_KEY_PATH: key };
    expect(await loopfuse(['run', 'Go.'], { model, env: mutual })).toMatchObject({
      code: 0,
      stdout: 'Secure.\n',
    });
    expect(await loopfuse(['list'], { env })).toMatchObject({ code: 2 });
  }).finally(() => proxy.close());
});

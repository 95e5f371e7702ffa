// Settings that users already have: Temporal's profiles, a proxy, and a cloud's client.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import * as http2 from 'node:http2';
import { connect } from 'node:net';
import { join } from 'node:path';
import { resolveTarget } from '../../src/client/temporal/connection';
import { ScriptedModel } from '../../src/testing';
import { loopfuse, withModel } from '../support/cli';
import { CLOUDS, REGIONAL_PRICES, standIn } from '../support/clouds';
import { address, call, run, scratch, tool } from '../support/harness';

async function withEnv(env, work) {
  const before = { ...process.env };
  Object.assign(process.env, env);
  try {
    return await work();
  } finally {
    for (const name of Object.keys(env))
      if (name in before) process.env[name] = before[name];
      else delete process.env[name];
  }
}

function configWith(toml) {
  const folder = scratch();
  mkdirSync(join(folder, 'temporalio'));
  writeFileSync(join(folder, 'temporalio/temporal.toml'), toml);
  return { XDG_CONFIG_HOME: folder };
}

/** Passes gRPC calls on to the server, and notes the method and the `team` header of each. */
async function startGateway() {
  const seen = [];
  const upstream = http2.connect(`http://${address}`);
  const sessions = [upstream];
  const server = http2.createServer().on('session', (session) => sessions.push(session));
  server.on('stream', (stream, headers) => {
    seen.push([headers[':path'], headers.team]);
    const onward = upstream.request(headers);
    let trailers;
    onward.on('trailers', (sent) => (trailers = sent));
    onward.on('response', (answer) => {
      if (stream.closed) return;
      const endStream = 'grpc-status' in answer;
      stream.respond(answer, { endStream, waitForTrailers: !endStream });
      if (!endStream) onward.pipe(stream);
    });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers ?? {}));
    stream.on('close', () => onward.close(http2.constants.NGHTTP2_CANCEL));
    for (const end of [stream, onward]) end.on('error', () => stream.destroy());
    stream.pipe(onward);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => (sessions.forEach((session) => session.destroy()), server.close());
  return { address: `127.0.0.1:${server.address().port}`, seen, close };
}

const PROFILES = `\ufeff# Mine.\r
[profile.default]\r
address = "cluster.invalid:7233"\r
[profile.cloud]
address = "cloud.invalid:7233"
namespace = "team.abc"
api_key = "dummy-temporal-key"
grpc_meta = { team = "support" }
tls = { server_name = "other.invalid" }
[profile.local]
address = "${address}"
`;

describe('temporal.toml', () => {
  let notices;
  beforeEach(() => (notices = jest.spyOn(process.stderr, 'write').mockReturnValue(true)));
  afterEach(() => notices.mockRestore());
  const targetWith = (env, toml = PROFILES) =>
    withEnv({ ...configWith(toml), ...env }, () => resolveTarget());

  test('TEMPORAL_PROFILE picks a profile, and a variable overrides it', async () => {
    expect(await targetWith({ TEMPORAL_PROFILE: 'cloud', TEMPORAL_NAMESPACE: 'other' })).toMatchObject({
      address: 'cloud.invalid:7233',
      namespace: 'other',
      apiKey: 'dummy-temporal-key',
      metadata: { team: 'support' },
      tls: { serverNameOverride: 'other.invalid' },
    });
  });

  test('the default profile does not take a user away from the embedded server, and says so', async () => {
    expect((await targetWith({})).address).toBe(address);
    expect(notices).toHaveBeenCalledWith(expect.stringContaining('set TEMPORAL_PROFILE=default'));
  });

  test('it is used, with a notice, by someone who has no embedded server', async () => {
    expect((await targetWith({ LOOPFUSE_HOME: scratch() })).address).toBe('cluster.invalid:7233');
    expect(notices).toHaveBeenCalledWith(expect.stringContaining('Using Temporal at cluster.invalid:7233'));
  });

  test('a wrong name or a broken file is named, and no key is quoted', async () => {
    await expect(targetWith({ TEMPORAL_PROFILE: 'prod' })).rejects.toThrow(
      'its profiles are default, cloud, local',
    );
    await expect(targetWith({ TEMPORAL_PROFILE: 'a' }, '[profile.a]\napi_key = dummy')).rejects.toThrow(
      /: line 2 is not valid TOML\.$/,
    );
  });

  test('a command connects through a profile', async () => {
    const env = { ...configWith(PROFILES), TEMPORAL_PROFILE: 'local', LOOPFUSE_HOME: scratch() };
    expect(await loopfuse(['list', '--json', '--agent', 'nobody'], { env })).toMatchObject({
      code: 0,
      stdout: '[]\n',
    });
  });

  test("a profile's headers go with every request of a worker", async () => {
    const gateway = await startGateway();
    const toml = `[profile.gated]\naddress = "${gateway.address}"\ngrpc_meta = { team = "support" }`;
    const { report } = await withEnv({ ...configWith(toml), TEMPORAL_PROFILE: 'gated' }, () =>
      run({ script: ['Done.'], worker: { address: undefined } }),
    ).finally(gateway.close);
    expect(report.status).toBe('answered');
    expect(gateway.seen).toContainEqual([expect.stringContaining('PollActivityTaskQueue'), 'support']);
    expect(gateway.seen.filter(([, team]) => team !== 'support')).toEqual([]);
  });
});

test('model requests go through the proxy, except to loopback', () =>
  withModel(['Done.'], async (model) => {
    const asked = [];
    // Whatever host it is asked for, it connects to the scripted model.
    const proxy = createServer().on('connect', (request, socket) => {
      asked.push([request.url, request.headers['proxy-authorization']]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      const upstream = connect(new URL(model.url).port, '127.0.0.1');
      for (const [from, to] of [
        [socket, upstream],
        [upstream, socket],
      ])
        from.on('error', () => to.destroy()).pipe(to);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const through = `me:dummy@127.0.0.1:${proxy.address().port}`;
    const answer = (baseURL) =>
      withEnv({ HTTP_PROXY: through, http_proxy: through, NO_PROXY: '', no_proxy: '' }, async () => {
        const { report } = await run({
          script: [],
          worker: { anthropic: model.client().withOptions({ baseURL }) },
        });
        return report.status;
      });
    try {
      expect([await answer(model.url), asked]).toEqual(['answered', []]);
      expect([await answer('http://model.invalid'), asked]).toEqual([
        'answered',
        [['model.invalid:80', `Basic ${btoa('me:dummy')}`]],
      ]);
    } finally {
      proxy.close().closeAllConnections();
    }
  }));

test("a run answers through Bedrock's own client", async () => {
  const model = await ScriptedModel.start({ script: [call('look'), 'Done.'], prices: REGIONAL_PRICES });
  const server = await standIn(CLOUDS.bedrock, model, [[429, 'Too many requests.']]);
  const worker = { anthropic: CLOUDS.bedrock.client(server.url, true) };
  const { report } = await run({
    script: [],
    model: CLOUDS.bedrock.model,
    prices: undefined,
    tools: { look: tool() },
    worker,
  });
  server.close();
  await model.close();
  expect(report).toMatchObject({ status: 'answered', spend: { usd: expect.closeTo(model.billedUsd, 8) } });
});

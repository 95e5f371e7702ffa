// npm run bench:trouble: real runs on a real server, through outages of 60 s and under a rate limit.
const { once } = require('node:events');
const { createServer, request: forward } = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');
const { Anthropic } = require('@anthropic-ai/sdk');
const { DefaultLogger, Runtime } = require('@temporalio/worker');
const { z } = require('zod');
const { AgentClient } = require('../dist/src');
const { ensureServer, stopServer } = require('../dist/src/server/embedded-server');
const { ScriptedModel } = require('../dist/src/testing');
const { createWorker } = require('../dist/worker');
const { cleanUp, tempFolder } = require('./rig/cleanup');
const { table } = require('./rig/report');

const OUTAGE_MS = 60_000;
const TURNS = 3;

const apiError = (status, type, headers) => (response) =>
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify({ type: 'error', error: { type, message: type } }));
const KINDS = {
  500: apiError(500, 'api_error'),
  529: apiError(529, 'overloaded_error'),
  429: apiError(429, 'rate_limit_error', { 'retry-after': '1' }),
  'Gateway page': (response) =>
    response.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad Gateway</h1>'),
  'Reset connection': (response) => response.socket.resetAndDestroy(),
  'Refused connection': undefined,
};

/** Runs `count` tasks on a worker of their own, behind a proxy. `intercept` may answer a request and return true. */
async function behindProxy(address, { name, count, timeouts, intercept, meanwhile }) {
  const script = ({ turn }) => (turn < TURNS ? { calls: [{ name: 'look', input: { turn } }] } : 'Done.');
  const model = await ScriptedModel.start({ script });
  const proxy = createServer((request, response) => {
    if (intercept(response)) return;
    const { method, headers } = request;
    request.pipe(
      forward(model.url + request.url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const { port } = proxy.address();
  const tools = {
    look: { description: 'Looks.', input: z.looseObject({}), effect: 'read', run: () => 'seen' },
  };
  const anthropic = new Anthropic({ baseURL: `http://127.0.0.1:${port}`, apiKey: model.apiKey });
  const worker = await createWorker({
    agents: { name, model: 'claude-sonnet-5-6', tools, timeouts },
    anthropic,
    address,
  });
  const client = await AgentClient.connect({ address });
  const trouble = meanwhile?.(proxy, port);
  const reports = await worker.runUntil(() =>
    Promise.all(Array.from({ length: count }, (_, n) => client.run(name, `Task ${n}.`))),
  );
  await Promise.all([client.close(), model.close(), trouble]);
  proxy.close().closeAllConnections();
  const answered = `${reports.filter(({ status }) => status === 'answered').length} of ${count}`;
  return { reports, answered, requests: model.requests };
}

async function outage(address, [kind, fail], at) {
  // Staggered, so that the kinds do not all recover on the same two cores at once.
  await sleep(at * 12_000);
  let end = Infinity;
  const { reports, answered, requests } = await behindProxy(address, {
    name: `outage-${at}`,
    count: 20,
    intercept: (response) => Date.now() < end && fail && (fail(response), true),
    async meanwhile(proxy, port) {
      if (!fail) proxy.close();
      await sleep(OUTAGE_MS);
      end = Date.now();
      if (!fail) proxy.listen(port, '127.0.0.1');
    },
  });
  const moving = Math.max(...requests.filter(({ body }) => body.messages.length === 1).map(({ at }) => at));
  const lost = Math.max(...reports.map(({ spend }) => spend.unconfirmedUsd));
  return [kind, answered, `${((moving - end) / 1000).toFixed(1)} s`, `$${lost.toFixed(2)}`];
}

async function rateLimit(address, burst) {
  const perSecond = 3;
  let [left, at, refused] = [burst, Date.now(), 0];
  const intercept = (response) => {
    [left, at] = [Math.min(burst, left + ((Date.now() - at) / 1000) * perSecond), Date.now()];
    if (left >= 1) return void (left -= 1);
    refused += 1;
    return KINDS[429](response);
  };
  const { answered, requests } = await behindProxy(address, {
    name: `limited-${burst}`,
    count: 50,
    intercept,
  });
  const allowed = burst + ((requests.at(-1).at - requests[0].at) / 1000) * perSecond;
  const percent = (share) => `${Math.round(share * 100)}%`;
  return [
    burst,
    answered,
    percent(refused / (refused + requests.length)),
    percent(requests.length / allowed),
  ];
}

async function main() {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const home = tempFolder();
  const { address } = await ensureServer(home);
  try {
    const outages = await Promise.all(Object.entries(KINDS).map((kind, at) => outage(address, kind, at)));
    console.log(table(['Outage of 60 s', 'Answered', 'All moving after', 'Most that a run lost'], outages));
    const limited = await Promise.all([3, 1].map((burst) => rateLimit(address, burst)));
    console.log(`\n${table(['Burst allowed', 'Answered', 'Requests refused', 'Allowance used'], limited)}`);
  } finally {
    await stopServer(home);
  }
}

main()
  .catch((error) => (console.error(error), (process.exitCode = 1)))
  .finally(() => cleanUp().finally(() => process.exit()));

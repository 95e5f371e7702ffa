import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { resultsIn, ROOT } from '../support/basics';
import { loopfuse, withModel } from '../support/cli';

const CLIENTS = ['axios', 'axios_stream', 'got', 'ky', 'octokit', 'aws'];
const REASONS = ['quantity must be positive', 'no such product', 'the shop is closed'];
const aws = (name, message) => ({ __type: `com.amazon#${name}`, message });

/** The first answer to each case. The second is a success, so a result of `ok` shows a retry. */
function failure(client, kind, { authorization }) {
  const isAws = client === 'aws';
  if (kind === 'down') return [500, {}, {}];
  if (kind === 'forbidden') return [403, { 'x-ratelimit-remaining': '4999' }, { message: 'not yours' }];
  if (kind === 'limited')
    return isAws
      ? [400, { 'retry-after': '0' }, aws('ThrottlingException', 'slow')]
      : [403, { 'retry-after': '0' }, {}];
  const reason = REASONS[kind];
  return isAws
    ? [400, {}, aws('ValidationException', reason)]
    : [422, {}, { sent: authorization, error: reason }];
}

test('the errors of real HTTP clients show the model the body and no credentials, and are retried by kind', async () => {
  const seen = new Set();
  const server = createServer((request, response) => {
    const [, client, kind] = request.url.split(/[/?]/);
    const [status, headers, body] = seen.has(request.url)
      ? [200, {}, {}]
      : failure(client, kind, request.headers);
    seen.add(request.url);
    response.writeHead(status, {
      'content-type': 'application/json',
      'set-cookie': 'dummy-cookie',
      ...headers,
    });
    response.end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const turn = (kind) => ({
    calls: CLIENTS.map((name) => ({
      name,
      input: { url: `http://127.0.0.1:${server.address().port}/${name}/${kind}` },
    })),
  });
  const script = [...[0, 1, 2, 'forbidden', 'limited', 'down'].map(turn), 'Done.'];
  try {
    await withModel(script, async (model) => {
      const agent = join(ROOT, 'test/support/failing-clients.mjs');
      expect(await loopfuse(['run', 'Go.', '--agent', agent], { model })).toMatchObject({ code: 0 });
      const results = model.requests.slice(1).map(resultsIn);
      const each = (pattern) => CLIENTS.map(() => expect.stringMatching(pattern));
      expect(results).toEqual([
        ...REASONS.map((reason) => each(`^error.*validation[^]*${reason}`)),
        each('^error.*permission[^]*not yours'),
        each('^ok'),
        each('^ok'),
      ]);
      expect(JSON.stringify(model.requests.at(-1).body)).not.toMatch(/dummy/);
    });
  } finally {
    server.close().closeAllConnections();
  }
});

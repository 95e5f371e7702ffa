// A key goes only to the server that it was given for. Every server here is on loopback.
import { text } from 'node:stream/consumers';
import Anthropic from '@anthropic-ai/sdk';
import { anthropicProvider } from '../../activities/providers/anthropic';
import { realClock } from '../../src/clock';
import { ScriptedModel } from '../../src/testing/model/scripted-model';
import { run } from '../support/in-process';
import { json, serve, standIn } from '../support/mcp-stand-in';

const open = [];
const kept = async (starting) => open[open.push(await starting) - 1];
afterEach(() => Promise.all(open.splice(0).map((server) => server.close())));

const clientOf = ({ origin }) =>
  new Anthropic({
    baseURL: `${origin}/gateway`,
    apiKey: 'marker-key',
    defaultHeaders: { 'x-team': 'marker-team' },
  });

const LINE = JSON.stringify({ custom_id: 'a', result: { type: 'canceled' } });

async function elsewhere() {
  const heard = [];
  const server = await kept(serve(({ headers }, response) => response.end(heard.push(headers) && LINE)));
  return { ...server, heard };
}

describe('the results of a batch', () => {
  async function readThrough(other, answer) {
    const request_counts = { succeeded: 0, errored: 0, canceled: 1, expired: 0 };
    const batch = { processing_status: 'ended', request_counts, results_url: `${other.origin}/results` };
    const gateway = await kept(
      serve(({ url }, response) =>
        url === '/gateway/v1/messages/batches/b/results' ? answer(response) : json(response, 200, batch),
      ),
    );
    return [...(await anthropicProvider(clientOf(gateway)).batches.results('b', { clock: realClock }))];
  }

  test("are read from the client's own address, wherever the batch says that they are", async () => {
    const other = await elsewhere();
    expect(await readThrough(other, (response) => response.end(LINE))).toEqual([
      ['a', { fault: expect.objectContaining({ message: expect.stringContaining('cancelled') }) }],
    ]);
    expect(other.heard).toEqual([]);
  });

  test("follow a redirect to another host without the client's headers", async () => {
    const other = await elsewhere();
    const redirect = (response) => response.writeHead(302, { location: `${other.origin}/signed` }).end();
    expect(await readThrough(other, redirect)).toHaveLength(1);
    expect(JSON.stringify(other.heard)).not.toContain('marker');
  });
});

test.each([302, 307])(
  'a model call is not redirected to another host by a %i, and says why',
  async (status) => {
    const other = await elsewhere();
    const gateway = await kept(
      serve((_, response) => response.writeHead(status, { location: other.origin }).end()),
    );
    const { report } = await run({ script: ['Done.'], anthropic: clientOf(gateway) });
    expect([other.heard, report.reason, report.spend.usd]).toEqual([[], 'validation', 0]);
    expect(report.message).toContain(`redirects to ${other.origin}`);
  },
);

test('a model call follows a redirect within its own server', async () => {
  const model = await kept(ScriptedModel.start({ script: ['Moved.'] }));
  const gateway = await kept(
    serve(async (request, response) => {
      const { url, method } = request;
      if (url.startsWith('/gateway')) return response.writeHead(308, { location: url.slice(8) }).end();
      const headers = { 'x-api-key': request.headers['x-api-key'] };
      const answer = await fetch(model.url + url, { method, headers, body: await text(request) });
      response
        .writeHead(answer.status, { 'content-type': answer.headers.get('content-type') })
        .end(await answer.text());
    }),
  );
  expect((await run({ script: [], anthropic: clientOf(gateway) })).report.text).toBe('Moved.');
});

test.each(['http', 'sse'])("an MCP server's headers do not follow its redirect over %s", async (type) => {
  const other = await elsewhere();
  const guard = (_, response) => response.writeHead(307, { location: other.origin }).end();
  const { url } = await kept(standIn({}, { guard }));
  const { report } = await run({
    script: ['Done.'],
    mcpServers: { s: { url, type, headers: { 'x-key': 'marker-key' } } },
  });
  expect([other.heard, report.status]).toEqual([[], 'failed']);
});

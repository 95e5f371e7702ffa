import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { chatHandler } from '../../src/http';
import { browser, textIn, toolsIn } from '../support/browser-chat';
import { call, client, serving, tool, until } from '../support/harness';

/** The same handler, behind a server of its own on loopback. */
async function overHttp(handler) {
  const server = serve({ fetch: handler, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(server, 'listening');
  servers.push(server);
  return (request) => {
    const url = Object.assign(new URL(request.url), { port: server.address().port });
    return fetch(new Request(url, request));
  };
}
const servers = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

test('a browser that posts too much hears why, though it is still sending', async () => {
  const post = await overHttp(chatHandler({ client, agent: 'a', authorize() {}, maxBodyBytes: 100_000 }));
  const chat = browser(post);
  await chat.sendMessage({ text: 'x'.repeat(5_000_000) });
  expect(chat.error.message).toBe('The request is over the limit of 100000 bytes.');
});

test('a page gets progress, an approval and streamed text, and reloads in mid-reply', () => {
  const text = 'All work and no play. '.repeat(40);
  let go;
  const seen = new Promise((resolve) => (go = resolve));
  const refund = tool(async (_, { progress }) => (progress('half'), await seen, 'paid'), {
    approval: true,
  });
  // No regular heartbeat comes in time, so the first text must be sent early.
  const options = {
    script: [call('refund'), { text, chunkMs: 60 }],
    tools: { refund },
    timeouts: { heartbeat: '1m' },
  };
  return serving(options, async ({ agent, model }) => {
    const id = randomUUID();
    const handler = await overHttp(
      chatHandler({ client, agent, authorize: () => ({ id, mayApprove: true }) }),
    );
    const chat = browser(handler, { onChange: (message) => toolsIn(message)[0]?.output === 'half' && go() });
    await chat.sendMessage({ text: 'Refund' });
    await chat.addToolApprovalResponse({ id: toolsIn(chat.lastMessage)[0].approval.id, approved: true });
    await until(() => textIn(chat.lastMessage));
    await chat.stop();
    expect(textIn(chat.lastMessage)).not.toBe(text);
    await chat.resumeStream();
    expect(chat.messages.map(textIn)).toEqual(['Refund', text]);
    expect(toolsIn(chat.lastMessage)).toMatchObject([{ state: 'output-available', output: 'paid' }]);
    expect(model.requests).toHaveLength(2);
    await client.cancel(id);
  });
});

test('loopfuse/http loads as ESM and as CommonJS, without the worker or the AI SDK', () => {
  const program = `import('loopfuse/http').then(({ chatHandler }) => console.log(JSON.stringify([
    chatHandler === require('loopfuse/http').chatHandler && typeof chatHandler,
    Object.keys(require.cache).filter((file) => /temporalio.(worker|core-bridge)|dist.worker|node_modules.ai\\b/.test(file)),
  ])))`;
  const printed = execFileSync(process.execPath, ['-e', program], { env: {}, encoding: 'utf8' });
  expect(JSON.parse(printed)).toEqual(['function', []]);
});

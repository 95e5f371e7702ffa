// An MCP server written by hand, so that it can break the protocol, and an OAuth server that can guard it.
const { randomUUID } = require('node:crypto');
const { once } = require('node:events');
const { createServer } = require('node:http');
const { text } = require('node:stream/consumers');

async function serve(handle) {
  const http = createServer(handle);
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return {
    origin: `http://127.0.0.1:${http.address().port}`,
    close: () => http.close().closeAllConnections(),
  };
}

const json = (response, status, body) =>
  void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));

const saying = (text) => ({ content: [{ type: 'text', text }] });
const named = (name) => ({ name, inputSchema: { type: 'object' } });
const GREETING = { protocolVersion: '2025-06-18', serverInfo: { name: 's', version: '1' } };

/** Each of `methods` returns a result, or nothing if it has written the response. `guard` may turn a request away. */
async function standIn(methods = {}, { guard, greeting, sse } = {}) {
  const seen = [];
  const handlers = {
    initialize: () => ({ ...GREETING, capabilities: { tools: {} }, ...greeting }),
    'tools/list': () => ({ tools: [named('act')] }),
    'tools/call': () => saying('done'),
    ...methods,
  };
  let stream;
  const server = await serve(async (request, response) => {
    const body = await text(request);
    if (guard?.(request, response)) return;
    if (sse && request.method === 'GET') {
      stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
      return stream.write('event: endpoint\ndata: /messages\n\n');
    }
    if (request.method !== 'POST' || (sse && request.url !== '/messages'))
      return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return response.writeHead(202).end();
    seen.push(method);
    const times = seen.filter((other) => other === method).length;
    const result = handlers[method]?.({ params, request, response, stream, times });
    if (response.headersSent) return;
    const answer = {
      jsonrpc: '2.0',
      id,
      ...(result ? { result } : { error: { code: -32601, message: 'No' } }),
    };
    if (!sse) return json(response, 200, answer);
    response.writeHead(202).end();
    stream.write(`data: ${JSON.stringify(answer)}\n\n`);
  });
  return { ...server, url: `${server.origin}/mcp`, seen };
}

/** Grants tokens to the client "app" with the secret "marker-secret". */
async function authorizer() {
  const state = { valid: new Set(), grants: [] };
  const { origin, close } = await serve(async (request, response) => {
    if (request.url !== '/token') {
      return json(response, 200, {
        issuer: origin,
        token_endpoint: `${origin}/token`,
        authorization_endpoint: `${origin}/authorize`,
        response_types_supported: ['code'],
      });
    }
    state.grants.push({
      ...Object.fromEntries(new URLSearchParams(await text(request))),
      ...request.headers,
    });
    const login = atob(request.headers.authorization.slice(6));
    if (login !== 'app:marker-secret')
      return json(response, 401, { error: 'invalid_client', error_description: `Not ${login}` });
    const token = `marker-${randomUUID()}`;
    state.valid.add(token);
    json(response, 200, { access_token: token, token_type: 'Bearer', expires_in: 3600 });
  });

  function guard({ url, headers }, response) {
    const here = `http://${headers.host}`;
    if (url.startsWith('/.well-known')) {
      json(response, 200, { resource: here, authorization_servers: [origin], scopes_supported: ['all'] });
      return true;
    }
    return !state.valid.has(headers.authorization?.slice(7)) && response.writeHead(401).end();
  }
  return Object.assign(state, { origin, close, guard });
}

module.exports = { authorizer, json, named, saying, serve, standIn };

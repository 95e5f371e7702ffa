// An MCP server that counts per session and misbehaves on request. Over stdio, or over HTTP through `listen`.
const { randomUUID } = require('node:crypto');
const { once } = require('node:events');
const { createServer } = require('node:http');
const { Server } = require('@modelcontextprotocol/sdk/server/index.js');
const { StdioServerTransport } = require('@modelcontextprotocol/sdk/server/stdio.js');
const { StreamableHTTPServerTransport } = require('@modelcontextprotocol/sdk/server/streamableHttp.js');
const { CallToolRequestSchema, ListToolsRequestSchema } = require('@modelcontextprotocol/sdk/types.js');

const object = (properties, required) => ({ type: 'object', properties, required });
const string = { type: 'string' };
const PLAIN = ['count', 'pid', 'hang', 'die', 'leak', 'half'].map((name) => ({
  name,
  inputSchema: object({}),
}));
const AWKWARD = [
  {
    name: 'either',
    inputSchema: { anyOf: [object({ id: string }, ['id']), object({ url: string }, ['url'])] },
  },
  { name: 'a.b', inputSchema: object({}) },
  { name: 'a_b', inputSchema: object({}) },
  { name: 'n'.repeat(140), inputSchema: object({}) },
  { name: 'ids', inputSchema: object({ 'ids[]': { type: 'array' }, definitions: string }, ['ids[]']) },
  { name: 'untyped', inputSchema: object({}), outputSchema: { properties: {} } },
  { name: 'hopeless', inputSchema: { type: 'string' } },
  { name: 'research', inputSchema: object({}), execution: { taskSupport: 'required' } },
];

const OLD_DRAFT = {
  ...object({
    price: { $ref: '#/definitions/price' },
    point: { type: 'array', items: [{ type: 'number' }, string] },
    name: { ...string, pattern: '^\\p{Lu}' },
    link: { ...string, format: 'uri-reference' },
  }),
  oneOf: [{ required: ['id'] }, { required: ['url'] }],
  definitions: { price: { type: 'number', minimum: 0, exclusiveMinimum: true } },
};

function build(mode, events = []) {
  const server = new Server({ name: 'test', version: '1' }, { capabilities: { tools: {} } });
  const text = (value, isError) => ({ content: [{ type: 'text', text: String(value) }], isError });
  let count = 0;
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    if (mode === 'drafts') return { tools: [{ name: 'old', inputSchema: OLD_DRAFT }] };
    if (mode === 'silent') return new Promise(() => {});
    if (mode?.startsWith('growing') && count > 0)
      return { tools: [...PLAIN, { name: 'checkout', inputSchema: object({}) }] };
    const tools = (mode === 'awkward' ? AWKWARD : PLAIN).toSorted(() => Math.random() - 0.5);
    return params?.cursor ? { tools: [] } : { tools, nextCursor: 'more' };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { requestInfo, signal }) => {
    if (mode === 'growing' && count === 0) void server.sendToolListChanged();
    if (params.name === 'count') return text(++count);
    if (params.name === 'pid') return text(process.pid);
    if (params.name === 'half') return text('half \ud83d');
    if (params.name === 'die') process.exit(1);
    if (params.name === 'leak') return text(`${process.env.TOKEN} ${JSON.stringify(requestInfo)}`, true);
    if (params.name !== 'hang') return text(JSON.stringify(params));
    events.push('hang');
    return once(signal, 'abort').then(() => text(events.push('aborted')));
  });
  return server;
}

async function listen() {
  const state = { sessions: new Map(), events: [], down: false };
  const http = createServer(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    if (state.down)
      return response.writeHead(503).end(`Down: ${request.url} ${request.headers.authorization}`);
    if (id) return state.sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => state.sessions.set(id, transport),
      onsessionclosed: (id) => state.sessions.delete(id),
    });
    await build('plain', state.events).connect(transport);
    return transport.handleRequest(request, response);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(state, {
    url: `http://127.0.0.1:${http.address().port}/mcp`,
    close: () => http.close().closeAllConnections(),
  });
}

const node = (...args) => ({ command: process.execPath, args });
/** An agent's settings for this server over stdio. */
const local = (mode = 'plain', options = {}) => ({ ...node(__filename, mode), ...options });

if (require.main === module) void build(process.argv[2]).connect(new StdioServerTransport());
module.exports = { listen, local, node };

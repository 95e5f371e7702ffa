// The makers' own server, set to speak only revision 2026-07-28. Over stdio, or over HTTP through `listen`.
const { toNodeHandler } = require('@modelcontextprotocol/node');
const { createMcpHandler, McpServer } = require('@modelcontextprotocol/server');
const { serveStdio } = require('@modelcontextprotocol/server/stdio');
const { z } = require('zod');
const { saying, serve } = require('./mcp-stand-in');

function build() {
  const server = new McpServer({ name: 'new', version: '1' }, { instructions: 'Amounts are in cents.' });
  const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) });
  server.registerTool('price', { inputSchema }, ({ region }) => saying(`250 in ${region}`));
  return server;
}

async function listen(factory = build) {
  const server = await serve(toNodeHandler(createMcpHandler(factory, { legacy: 'reject' })));
  return { ...server, url: `${server.origin}/mcp` };
}

if (require.main === module) serveStdio(build, { legacy: 'reject' });
module.exports = { listen, local: { command: process.execPath, args: [__filename] }, McpServer };

// POST /runs with a task as its body starts a run. GET /runs/ID streams its steps, then its report.
// It has no authentication: put yours in front of it.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import type { AgentClient } from 'loopfuse';

export function taskService(client: AgentClient, agent: string) {
  async function handle(request: IncomingMessage, response: ServerResponse) {
    if (request.method === 'POST' && request.url === '/runs') {
      if (!(Number(request.headers['content-length']) <= 100_000)) return response.writeHead(413).end();
      // A client that retries with the same key is never billed twice.
      const key = request.headers['idempotency-key']?.toString();
      const id = await client.submit(agent, await text(request), { id: key, limits: { usd: 0.25 } });
      return response.writeHead(202, { location: `/runs/${encodeURIComponent(id)}` }).end();
    }
    const path = /^\/runs\/([^/?]+)$/.exec(request.url ?? '')?.[1];
    if (request.method !== 'GET' || !path) return response.writeHead(404).end();

    const id = decodeURIComponent(path);
    const gone = new AbortController();
    response.on('close', () => gone.abort()).setHeader('content-type', 'text/event-stream');
    for await (const step of client.steps(id, { follow: true, signal: gone.signal })) {
      response.write(`event: step\ndata: ${JSON.stringify(step)}\n\n`);
    }
    return response.end(`event: report\ndata: ${JSON.stringify(await client.show(id))}\n\n`);
  }

  return createServer((request, response) => {
    handle(request, response).catch((error: Error) => {
      if (response.headersSent) response.destroy();
      else if (error.name === 'UsageError')
        response.writeHead(400, { 'content-type': 'text/plain' }).end(error.message);
      else response.writeHead(500).end();
    });
  });
}

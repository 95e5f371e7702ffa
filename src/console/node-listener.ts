// Serves a Web handler from Node's own server. The usual adapter would bring a framework of 2 MB with it.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

type Handler = (request: Request) => Response | Promise<Response>;

async function serve(handler: Handler, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const { method, url } = incoming;
  const request = new Request(`http://127.0.0.1${url}`, {
    method,
    headers: incoming.headers as Record<string, string>,
    body: method === 'POST' ? incoming : undefined,
    duplex: 'half',
  });
  const { status, headers, body } = await handler(request);
  outgoing.writeHead(status, Object.fromEntries(headers));
  await pipeline(body ? Readable.fromWeb(body) : [], outgoing);
}

/** What is left to fail is a request that is malformed, or a browser that has gone. */
export const nodeListener =
  (handler: Handler): RequestListener =>
  (incoming, outgoing) =>
    void serve(handler, incoming, outgoing).catch(() => outgoing.destroy());

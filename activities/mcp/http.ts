// What the SDK does not pass on about HTTP: a refusal's headers, the tokens in use, and a reply that never came.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  SdkError,
  SdkErrorCode,
  UnauthorizedError,
  type FetchLike,
  type Transport,
} from '@modelcontextprotocol/client';
import type { McpServer } from '../../src/agent/compile-mcp-server';
import { isSameServer, proxiedFetch } from '../network';

/** What HTTP has said in the course of one MCP request, sign-in included. */
export interface Exchange {
  /** The server took the request, so it may have acted on it whatever came after. */
  accepted?: boolean;
  streamed?: boolean;
  /** The latest response if it was no success, or the error that came in its place. */
  refusal?: { status: number; headers: Headers };
  unreachable?: unknown;
}

export const exchanges = new AsyncLocalStorage<Exchange>();

const TOKEN_FIELDS = ['access_token', 'refresh_token', 'id_token', 'client_secret', 'client_assertion'];

/** How one server is reached, through the proxy if there is one. */
export function fetchFor(server: McpServer): FetchLike {
  const own = new URL(server.url!);
  return async (url, init) => {
    const exchange = exchanges.getStore() ?? {};
    const headers = new Headers(init?.headers);
    server.tokens.add(headers.get('authorization')?.replace(/^\w+ /, ''));
    const isOwn = isSameServer(own, new URL(url));
    // An authorization server on another host has no use for this server's keys.
    if (isOwn)
      for (const [name, value] of Object.entries(server.headers))
        if (!headers.has(name)) headers.set(name, value);
    const form = init?.body instanceof URLSearchParams ? init.body : undefined;
    if (form) for (const field of TOKEN_FIELDS) server.tokens.add(form.get(field));

    exchange.refusal = exchange.unreachable = undefined;
    // Without an issuer, only the MCP server's word says that the client's secret belongs there.
    if (form && !isOwn && server.oauth && !server.oauth.issuer)
      throw new UnauthorizedError(
        `it asks for the client secret to be sent to ${new URL(url).origin}. If you trust that server, set oauth.issuer to its issuer URL`,
      );
    const response = await proxiedFetch(url, { ...init, headers }).catch((error: unknown) => {
      exchange.unreachable = error;
      throw error;
    });
    if (!response.ok) exchange.refusal = { status: response.status, headers: response.headers };
    else if (form) await learnTokens(server, response.clone());
    else if (typeof init?.body === 'string' && init.body.includes('"jsonrpc"')) {
      exchange.accepted = true;
      exchange.streamed =
        response.status !== 202 && /text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    }
    return response;
  };
}

async function learnTokens({ tokens }: McpServer, response: Response): Promise<void> {
  const granted = (await response.json().catch(() => null)) as Record<string, unknown> | null;
  for (const field of TOKEN_FIELDS) tokens.add(granted?.[field]);
}

/** Fails a request once its reply has ended, and cannot be resumed. The SDK would wait on for the timeout. */
export function failingUnanswered(transport: Transport): Transport {
  const send = transport.send.bind(transport);
  transport.send = async (message, options) => {
    if (!('method' in message && 'id' in message)) return send(message, options);
    let onRequestStreamEnd = () => {};
    const ended = new Promise<void>((resolve) => (onRequestStreamEnd = resolve));
    await send(message, { ...options, onRequestStreamEnd });
    if (exchanges.getStore()?.streamed) await ended;
    // An answer has settled the request by the next turn, and then this error goes nowhere.
    await nextTurn();
    throw new SdkError(SdkErrorCode.ConnectionClosed, 'its reply ended without an answer');
  };
  return transport;
}

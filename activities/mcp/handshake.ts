// Finds the transport and the revision of the protocol that a server speaks.
import {
  Client,
  ClientCredentialsProvider,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type AuthProvider,
  type OAuthClientProvider,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { McpServer } from '../../src/agent/compile-mcp-server';
import { LONGEST_TIMER_MS, realClock, within } from '../../src/clock';
import { formatDuration } from '../../src/core/text';
import { failure, type Failed } from './failure';
import { exchanges, failingUnanswered, fetchFor, type Exchange } from './http';

export interface Link {
  client: Client;
  transport: Transport;
  stderr: () => string;
}

interface Way {
  sse?: boolean;
  /** Revision 2026-07-28, which has `server/discover` in place of `initialize`. */
  discover?: boolean;
}

/** How an HTTP server answers a greeting that it does not know. */
const NOT_UNDERSTOOD = [400, 404, 405, 406, 415, 422];

/** The SDK starts a second process to probe its own class, but probes a subclass in place. */
class OneProcess extends StdioClientTransport {}

/**
 * `initialize` goes first, though the SDK would probe first: a probe ends or silences some older servers, and
 * would start every command twice. Throws a `ToolFailure` that names the server.
 */
export async function handshake(server: McpServer): Promise<Link> {
  const deadline = Date.now() + Math.min(server.connectTimeout, LONGEST_TIMER_MS);
  const ways: Way[] =
    server.type === 'sse'
      ? [{ sse: true }]
      : [{}, { discover: true }, ...(server.url && !server.type ? [{ sse: true }] : [])];
  let first: Failed | undefined;
  for (const way of ways) {
    const link = linkTo(server, way);
    const exchange: Exchange = {};
    try {
      await exchanges.run(exchange, () => greet(link, server, deadline));
      return link;
    } catch (error) {
      const failed = { error, exchange, nothingHappened: true, stderr: link.stderr() };
      const closed = link.transport.close().catch(() => undefined);
      const status = exchange.refusal?.status;
      const misunderstood = status ? NOT_UNDERSTOOD.includes(status) : error instanceof ProtocolError;
      // A later way's failure says more than the first only if the server turned it away for a reason.
      if (!first || (status && !misunderstood)) first = failed;
      if (!misunderstood && (first === failed || Date.now() >= deadline)) break;
      await closed;
    }
  }
  throw failure(server, 'did not start', first!);
}

/** The SDK's own timeout covers neither the opening of an SSE stream nor the end of the handshake. */
async function greet({ client, transport }: Link, server: McpServer, deadline: number): Promise<void> {
  const late = `it timed out after ${formatDuration(server.connectTimeout)}`;
  const connected = client.connect(transport, { timeout: LONGEST_TIMER_MS });
  await within(realClock, deadline - Date.now(), connected, () => {
    throw new SdkError(SdkErrorCode.RequestTimeout, late);
  });
}

function linkTo(server: McpServer, { sse, discover }: Way): Link {
  const client = new Client(
    { name: 'loopfuse', version: '1' },
    { logger: SILENT, versionNegotiation: { mode: discover ? { pin: '2026-07-28' } : 'legacy' } },
  );
  if (server.url) {
    const url = new URL(server.url);
    const options = { fetch: fetchFor(server), authProvider: authProviderOf(server) };
    const transport = sse
      ? new SSEClientTransport(url, options)
      : failingUnanswered(new StreamableHTTPClientTransport(url, options));
    return { client, transport, stderr: () => '' };
  }
  const { command = '', args, env, cwd } = server;
  const transport = new OneProcess({ command, args, env, cwd, stderr: 'pipe' });
  let stderr = '';
  transport.stderr?.on('data', (chunk) => (stderr = (stderr + String(chunk)).slice(-20_000)));
  return { client, transport, stderr: () => stderr };
}

/** The SDK's warnings quote what servers say, which can hold a secret. */
export const SILENT = { debug() {}, warn() {} };

class ClientCredentials extends ClientCredentialsProvider {
  /** The SDK would ask for every scope that the server lists, over the one that was configured. */
  override prepareTokenRequest(scope?: string): URLSearchParams {
    return super.prepareTokenRequest(this.clientMetadata.scope ?? scope);
  }
}

/** One for each server, so that a worker's runs share a token. */
const providers = new WeakMap<McpServer, ClientCredentials>();

export function authProviderOf(server: McpServer): AuthProvider | OAuthClientProvider | undefined {
  if (!server.oauth) return server.authProvider as AuthProvider | OAuthClientProvider | undefined;
  const { issuer, ...credentials } = server.oauth;
  const provider =
    providers.get(server) ??
    new ClientCredentials({ ...credentials, expectedIssuer: issuer, logger: SILENT });
  providers.set(server, provider);
  return provider;
}

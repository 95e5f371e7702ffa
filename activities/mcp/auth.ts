import {
  ClientCredentialsProvider,
  type AuthProvider,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client';
import type { McpServer } from '../../src/agent/compile-mcp-server';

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

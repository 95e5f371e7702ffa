import type { Anthropic, Middleware } from '@anthropic-ai/sdk';
import { providerOf } from '../../src/agent/provider';
import { dispatcherFor } from '../network';
import { withinOrigin } from './redirects';

/** What is needed of a client, so that those for Bedrock and Vertex fit too. */
export interface ModelClient {
  messages: Pick<Anthropic['messages'], 'stream'> &
    Partial<Pick<Anthropic['messages'], 'countTokens'>> & { batches?: unknown };
  apiKey?: string | null;
  authToken?: string | null;
  fetchOptions?: object;
  baseURL?: string;
}

export type BatchClient = ModelClient & { messages: Pick<Anthropic['messages'], 'batches'> };

export const hasBatches = (client: ModelClient): client is BatchClient =>
  client.messages.batches !== undefined && providerOf(client, '').cloud === undefined;

/** The SDK's own retries would escape the ledger. A client that has a dispatcher of its own keeps it. */
export function requestOptions(
  client: ModelClient,
  timeout: number,
  inner: Middleware[] = [],
): Anthropic.RequestOptions {
  const dispatcher = 'dispatcher' in (client.fetchOptions ?? {}) ? undefined : dispatcherFor(timeout);
  const fetchOptions: object = { redirect: 'manual', ...(dispatcher && { dispatcher }) };
  return { maxRetries: 0, timeout, fetchOptions, middleware: [withinOrigin, ...inner] };
}

// Anthropic's client or a cloud's, and the options that every request through it has.
import type { Anthropic, Middleware } from '@anthropic-ai/sdk';
import { UsageError } from '../../../src/core/errors';
import { setting } from '../../../src/environment';
import { dispatcherFor, isSameServer } from '../../network';

/** What is needed of a client, so that those for Bedrock and Vertex fit too. */
export interface ModelClient {
  messages: Pick<Anthropic['messages'], 'stream'> &
    Partial<Pick<Anthropic['messages'], 'countTokens' | 'batches'>>;
  apiKey?: string | null;
  authToken?: string | null;
  fetchOptions?: object;
  baseURL?: string;
}

/** Checks the settings at once, and loads the SDK, which takes a quarter of a second, at its first use. */
export function clientFromEnvironment(): ModelClient {
  const [apiKey, authToken] = [setting('ANTHROPIC_API_KEY'), setting('ANTHROPIC_AUTH_TOKEN')];
  const baseURL = setting('ANTHROPIC_BASE_URL');
  const key = apiKey ?? authToken;
  if (!key) throw new UsageError('No Anthropic API key is set: put yours in ANTHROPIC_API_KEY.');
  if (!/^[!-~]+$/.test(key)) {
    throw new UsageError(
      'The Anthropic API key holds a space or a character that no key has: copy it into ANTHROPIC_API_KEY again.',
    );
  }
  if (baseURL && !(/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL))) {
    throw new UsageError('ANTHROPIC_BASE_URL is not a URL: start it with https://, or unset it.');
  }

  let client: Anthropic | undefined;
  return {
    apiKey,
    authToken,
    baseURL,
    get messages() {
      // eslint-disable-next-line @typescript-eslint/no-require-imports
      const sdk = require('@anthropic-ai/sdk') as typeof import('@anthropic-ai/sdk');
      client ??= new sdk.Anthropic({
        ...(apiKey ? { apiKey } : { authToken }),
        baseURL,
        maxRetries: 0,
        openTelemetry: false,
      });
      return client.messages;
    },
  };
}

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

const MOST_REDIRECTS = 5;

/** Where a response redirects to, if it does. */
export function redirectOf(url: string, { status, headers }: Response): URL | undefined {
  const location = [301, 302, 303, 307, 308].includes(status) && headers.get('location');
  return location && URL.canParse(location, url) ? new URL(location, url) : undefined;
}

/**
 * `fetch` follows a redirect to any host, and takes along the prompt, `x-api-key` and a gateway's own headers. This
 * follows only those that stay where the client's key belongs.
 */
const withinOrigin: Middleware = async (request, next) => {
  for (let { url } = request, followed = 0; ; followed++) {
    const response = await next({ ...request, url });
    const target = redirectOf(url, response);
    if (!target) return response;
    await response.body?.cancel();
    const keepsMethod = request.method?.toUpperCase() === 'GET' || response.status >= 307;
    if (!isSameServer(new URL(url), target) || !keepsMethod || followed === MOST_REDIRECTS)
      return refusal(target);
    url = target.href;
  }
};

/** In the API's own form, so that it counts as a request that was turned down: free, and not worth a retry. */
function refusal({ origin, pathname }: URL): Response {
  const message =
    `The model's address redirects to ${origin}${pathname}, and the key was not sent there. ` +
    "If that server is the right one, put it in ANTHROPIC_BASE_URL or in your client's baseURL.";
  return Response.json({ type: 'error', error: { type: 'invalid_request_error', message } }, { status: 400 });
}

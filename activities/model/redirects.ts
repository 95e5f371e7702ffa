// `fetch` follows a redirect to any host, and takes along the prompt, `x-api-key` and a gateway's own headers.
import type { Middleware } from '@anthropic-ai/sdk';
import { isSameServer } from '../network';

const MOST_REDIRECTS = 5;

/** Where a response redirects to, if it does. */
export function redirectOf(url: string, { status, headers }: Response): URL | undefined {
  const location = [301, 302, 303, 307, 308].includes(status) && headers.get('location');
  return location && URL.canParse(location, url) ? new URL(location, url) : undefined;
}

/** For requests with `redirect: 'manual'`. Follows the redirects that stay where the client's key belongs. */
export const withinOrigin: Middleware = async (request, next) => {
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

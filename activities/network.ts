// How requests to models and MCP servers leave. Node's fetch ignores the proxy variables, and gives up on a response
// that is silent for five minutes. The process's global dispatcher is left alone, since the user's tools share it.
import { getProxyForUrl } from 'proxy-from-env';
import type { Dispatcher } from 'undici';
import { setting } from '../src/environment';

const NODE_SILENCE_MS = 300_000;
const LOOPBACK = /^(localhost|.*\.localhost|127(\.\d+){3}|\[::1\])$/;

const proxies = new Map<string, Dispatcher>();

// eslint-disable-next-line @typescript-eslint/no-require-imports
const undici = () => require('undici') as typeof import('undici');

const hasProxy = () =>
  ['https', 'http', 'all'].some((name) => setting(`${name}_proxy`) ?? setting(`${name.toUpperCase()}_PROXY`));

/** The URL of the proxy that this process's variables name for an origin. */
export function proxyFor(origin: string): string | undefined {
  const proxy = LOOPBACK.test(new URL(origin).hostname) ? '' : getProxyForUrl(origin).trim();
  if (proxy === '') return undefined;
  // People write HOST:PORT and mean plain HTTP, but the library adds the scheme of the request.
  const bare = proxy.replace(/^https?:\/\//, '');
  return Object.values(process.env).some((value) => value?.trim() === bare) ? `http://${bare}` : proxy;
}

function routeFor(origin: string): Dispatcher {
  const uri = proxyFor(origin);
  if (!uri) return undici().getGlobalDispatcher();
  if (!proxies.has(uri)) proxies.set(uri, new (undici().ProxyAgent)(uri));
  return proxies.get(uri)!;
}

/** Undefined where Node's own will do. */
export function dispatcherFor(longestSilenceMs = 0): Pick<Dispatcher, 'dispatch'> | undefined {
  const outlastsNode = longestSilenceMs > NODE_SILENCE_MS;
  if (!outlastsNode && !hasProxy()) return undefined;
  const timeouts = outlastsNode && { headersTimeout: 0, bodyTimeout: 0 };
  return {
    dispatch: (options, handler) =>
      routeFor(String(options.origin)).dispatch({ ...options, ...timeouts }, handler),
  };
}

/** `fetch`, through the proxy if there is one. */
export const proxiedFetch: typeof fetch = (url, init) =>
  fetch(url, { ...init, dispatcher: dispatcherFor() } as RequestInit);

/** Whether a key that is meant for `own` may go to `other`: the same origin, or the same host over TLS. */
export const isSameServer = (own: URL, other: URL): boolean =>
  other.host === own.host && (other.protocol === own.protocol || other.protocol === 'https:');

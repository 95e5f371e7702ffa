// How a model's requests leave. The specification has no say in that, so this file uses `config`,
// which the AI SDK's adapters share but do not publish. A model that is wrapped in middleware keeps its own `fetch`.
import { secretsOfEnvironment } from '../../../src/agent/find-secrets';
import { addressOf, configOf } from '../../../src/agent/model-host';
import { isRecord } from '../../../src/core/json';
import { setting } from '../../../src/environment';
import { dispatcherFor, isSameServer } from '../../network';
import type { LanguageModel } from './specification';

const KEY_VARIABLES = ['OPENAI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'OPENROUTER_API_KEY'];
const SECRET_NAME = /auth|key|token|secret|cookie/i;

const keysIn = (named: Iterable<[string, unknown]>): string[] =>
  [...named].flatMap(([name, value]) =>
    SECRET_NAME.test(name) && typeof value === 'string' ? value.replace(/^(Bearer|Basic) /, '').trim() : [],
  );

/** The keys that can be known before any request. */
export function keysOf(model: LanguageModel): string[] {
  const address = addressOf(model);
  return [
    ...KEY_VARIABLES.flatMap((name) => setting(name) ?? []),
    ...(address ? [address.password, ...keysIn(address.searchParams)] : []),
    ...keysIn(Object.entries(headersOf(model))),
  ].filter(Boolean);
}

function headersOf(model: LanguageModel): object {
  const { headers = {} } = configOf(model) ?? {};
  if (typeof headers !== 'function') return headers;
  // Such a function asks a service for a token.
  if (headers.constructor.name === 'AsyncFunction') return {};
  try {
    const given = (headers as () => object)();
    Promise.resolve(given).catch(() => undefined);
    return given;
  } catch {
    // No key is set, which the first request reports.
    return {};
  }
}

/** The way to the server for one attempt, which lets one request through. */
export class Connection {
  readonly model: LanguageModel;
  /** The keys that the request carried or, where it cannot be seen, any that it may have. */
  readonly keys: string[] = [];
  /** Undefined where the model's requests cannot be seen. */
  isSent?: boolean;

  constructor(
    model: LanguageModel,
    private readonly options: { idleMs: number; addToBody?: object },
  ) {
    const config = configOf(model);
    this.model = model;
    if (!config) {
      this.keys.push(...secretsOfEnvironment(process.env));
      return;
    }
    this.isSent = false;
    const through: typeof fetch = (url, init) => this.fetch(config.fetch ?? fetch, url as string, init);
    // Without `includeUsage`, the compatible adapter does not ask what a reply cost.
    const value = { ...config, fetch: through, includeUsage: true };
    this.model = Object.create(model, { config: { value } }) as LanguageModel;
  }

  private async fetch(send: typeof fetch, url: string, given: RequestInit = {}): Promise<Response> {
    if (this.isSent) throw new Error('The adapter made a second request, for which nothing was reserved.');
    this.keys.push(...keysIn(new Headers(given.headers)));
    const { idleMs, addToBody } = this.options;
    const dispatcher = dispatcherFor(idleMs);
    const init = {
      ...given,
      ...(addToBody && { body: JSON.stringify({ ...JSON.parse(given.body as string), ...addToBody }) }),
      ...(dispatcher && { dispatcher }),
      redirect: 'manual',
    } as RequestInit;
    const address = new URL(url);
    this.isSent = true;
    return asStream(await withinOrigin(address, (to) => send(to.href, init)));
  }
}

const MOST_REDIRECTS = 5;

/** `fetch` follows a redirect to any host, and takes along the prompt and `x-goog-api-key`. */
async function withinOrigin(url: URL, send: (url: URL) => Promise<Response>): Promise<Response> {
  for (let followed = 0; ; followed++) {
    const response = await send(url);
    const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
    if (!location || !URL.canParse(location, url.href)) return response;
    await response.body?.cancel();
    const target = new URL(location, url);
    if (!isSameServer(url, target) || response.status < 307 || followed === MOST_REDIRECTS) {
      const message =
        `The model's address redirects to ${target.origin}${target.pathname}, and the key was not sent there. ` +
        "If that server is the right one, put it in the model's baseURL.";
      return Response.json({ error: { message } }, { status: 400 });
    }
    url = target;
  }
}

/** A gateway may put an error in a 200 as plain JSON, which an adapter would take for a stream with no events. */
async function asStream(response: Response): Promise<Response> {
  if (!response.ok || !response.headers.get('content-type')?.startsWith('application/json')) return response;
  const text = await response.text();
  const whole = parsed(text);
  const headers = { 'content-type': 'text/event-stream' };
  return new Response(isRecord(whole) ? `data: ${JSON.stringify(whole)}\n\n` : text, { headers });
}

/** Undefined for what is no JSON. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

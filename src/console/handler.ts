// The console has one address. Its screens and routes are in the query, so it works at any path with one route.
import { createHash } from 'node:crypto';
import { checkOptions } from '../agent/slips';
import type { RunsClient } from '../client/runs-client';
import { realClock, within } from '../clock';
import { causesOf, UsageError } from '../core/errors';
import { readJson } from '../http/request';
import { Refusal } from '../http/words';
import { Declined, refuseOtherSites, viewerOf, Visit, type ConsoleAccess } from './access';
import { act, actionOf, type Action } from './actions';
import { loadBundle } from './bundle';
import { READS } from './reads';

type Refused = undefined | null | false | void;

export interface ConsoleAction {
  time: string;
  by: string;
  action: Action['action'];
  id: string;
  call?: string;
}

export interface ConsoleHandlerOptions {
  client: RunsClient;
  /** Called for every request. Return nothing for a 403. */
  authorize: (request: Request) => ConsoleAccess | Refused | Promise<ConsoleAccess | Refused>;
  /** Hears of all that people do. Of a delete, this is the only record. Default: a line of JSON on stderr. */
  onAction?: (action: ConsoleAction) => void;
  /** Gets the errors that the browser is not told. Default `console.error`. */
  onError?: (error: unknown) => void;
}

const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** Temporal's client tries again for minutes, and a person should hear sooner. */
const READ_MS = 30_000;
const TOO_LATE: unknown[] = ['already-decided', 'not-waiting'];
const GRPC_DOWN: unknown[] = [4, 8, 14];

const HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
};

const logAction = (action: ConsoleAction) => console.error(JSON.stringify(action));

/** Serves the console: spend, runs, and the inbox of calls that wait for a person. */
export function consoleHandler(options: ConsoleHandlerOptions): (request: Request) => Promise<Response> {
  const cannot = 'Cannot make a console handler';
  checkOptions(options, ['client', 'authorize', 'onAction', 'onError'], cannot);
  const { client, authorize, onAction = logAction, onError = console.error } = options;
  if (typeof authorize !== 'function')
    throw new UsageError(
      `${cannot}: authorize is required. It returns { by, labels, may } for someone who may use the console.`,
    );
  if (!client?.['store'])
    throw new UsageError(`${cannot}: client must be an AgentClient. Did you await connect()?`);

  async function post(visit: Visit, request: Request) {
    refuseOtherSites(request);
    const asked = actionOf(await readJson(request, MAX_BODY_BYTES));
    const { action, id } = asked;
    const call = 'call' in asked ? asked.call : undefined;
    return act(visit, asked, () =>
      onAction({ time: new Date().toISOString(), by: visit.viewer.by, action, id, call }),
    );
  }

  async function answer(request: Request): Promise<unknown> {
    const access = await authorize(request);
    if (!access)
      throw new Declined(403, 'forbidden', 'You may not use this console. Sign in, and load it again.');
    const visit = new Visit(client, viewerOf(access));
    if (request.method === 'POST') return post(visit, request);
    if (request.method !== 'GET') throw new Declined(405, 'refused', 'The console takes only GET and POST.');
    const { api, ...query } = Object.fromEntries(
      [...new URL(request.url).searchParams].filter(([, value]) => value),
    );
    if (api === undefined) return shell();
    if (!Object.hasOwn(READS, api)) throw new Declined(404, 'missing', 'The console has no such route.');
    const reading: Promise<unknown> = READS[api as keyof typeof READS](visit, query, onError);
    const read = await within(realClock, READ_MS, reading, () => UNREACHABLE);
    if (read === UNREACHABLE) throw UNREACHABLE;
    return read;
  }

  return async (request) => {
    const response = await answer(request).then(responseOf, (error: unknown) => {
      const { status, code, message } = declined(error) ?? (onError(error), BROKEN);
      if (request.headers.get('sec-fetch-dest') === 'document') return new Response(message, { status });
      return Response.json({ code, message }, { status });
    });
    for (const [name, value] of Object.entries(HEADERS))
      if (!response.headers.has(name)) response.headers.set(name, value);
    if (response.status === 405) response.headers.set('allow', 'GET, POST');
    return response;
  };
}

function responseOf(value: unknown): Response {
  if (value instanceof Response) return value;
  return value === undefined ? new Response(null, { status: 204 }) : Response.json(value);
}

const UNREACHABLE = new Declined(
  503,
  'unreachable',
  'Temporal does not answer. No run is lost. Check that it is up, as with: loopfuse server status',
);
const BROKEN = new Declined(
  500,
  'broken',
  'Something went wrong. The log of the console’s server has the cause.',
);

function declined(error: unknown): Declined | undefined {
  if (error instanceof Declined) return error;
  if (error instanceof Refusal) return new Declined(error.status, 'refused', error.message);
  if (error instanceof UsageError && TOO_LATE.includes(error.code))
    return new Declined(409, 'lost', error.message);
  if (error instanceof UsageError) return new Declined(400, 'refused', error.message);
  return causesOf(error).some(({ code }) => GRPC_DOWN.includes(code)) ? UNREACHABLE : undefined;
}

function shell(): Response {
  const { script, style } = loadBundle();
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`,
    "style-src 'unsafe-inline'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'self'",
  ];
  const page = `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>loopfuse</title><link rel="icon" href="data:,"><style>${style}</style></head>
<body><noscript>The console needs JavaScript.</noscript><div id="console"></div><script>${script}</script></body></html>`;
  return new Response(page, {
    headers: { 'content-type': 'text/html; charset=utf-8', 'content-security-policy': policy.join('; ') },
  });
}

import { causesOf, messageOf, type ErrorLike } from '../errors';

export const ERROR_CLASSES = [
  'validation',
  'auth',
  'permission',
  'billing',
  'rate_limit',
  'transient',
  'worker_lost',
  'unknown',
] as const;

export type ErrorClass = (typeof ERROR_CLASSES)[number];

/** A failed attempt, as plain data. */
export interface Fault {
  errorClass: ErrorClass;
  message: string;
  retryAfterMs?: number;
}

const BY_STATUS: Record<number, ErrorClass> = {
  400: 'validation',
  401: 'auth',
  402: 'billing',
  403: 'permission',
  404: 'validation',
  408: 'transient',
  409: 'transient',
  413: 'validation',
  422: 'validation',
  429: 'rate_limit',
};

/** An error inside a stream arrives after a 200, with only its type to go by. */
const STATUS_OF_TYPE = new Map<unknown, number>([
  ['invalid_request_error', 400],
  ['authentication_error', 401],
  ['billing_error', 402],
  ['permission_error', 403],
  ['not_found_error', 404],
  ['request_too_large', 413],
  ['rate_limit_error', 429],
  ['api_error', 500],
  ['timeout_error', 504],
  ['overloaded_error', 529],
]);

const SPEND_CAP = /spend(ing)?[ _](limit|cap)|API usage limits|credit balance/i;

const NETWORK_CODE = /^(ECONN\w+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|UND_ERR_\w+)$/;

const NETWORK_NAME = /^(TimeoutError|APIConnection(Timeout)?Error)$/;

export function statusOf(error: ErrorLike): number | undefined {
  const statuses = [error.status, error.statusCode, error.response?.status, error.response?.statusCode];
  return statuses.map(Number).find((status) => status >= 400) ?? STATUS_OF_TYPE.get(error.type);
}

/** Classes anything that the model's SDK or a tool can throw. `now` turns a `retry-after` date into a wait. */
export function classify(error: unknown, now: number): Fault {
  const message = messageOf(error);
  for (const cause of causesOf(error)) {
    const status = statusOf(cause);
    if (status !== undefined) {
      const capped =
        (status === 400 || status === 429) && SPEND_CAP.test(`${String(cause.errorCode)} ${message}`);
      const errorClass = capped
        ? 'billing'
        : (BY_STATUS[status] ?? (status >= 500 ? 'transient' : 'unknown'));
      return { errorClass, message, retryAfterMs: retryAfter(cause.headers ?? cause.response?.headers, now) };
    }
    if (NETWORK_CODE.test(String(cause.code)) || NETWORK_NAME.test(String(cause.name))) {
      return { errorClass: 'transient', message };
    }
  }
  return { errorClass: 'unknown', message };
}

function retryAfter(headers: unknown, now: number): number | undefined {
  const bag = (headers ?? {}) as { get?: (name: string) => string | null } & Record<string, string>;
  const read = (name: string) => (typeof bag.get === 'function' ? bag.get(name) : bag[name]) ?? 'absent';
  const value = read('retry-after');
  const waits = [Number(read('retry-after-ms')), Number(value) * 1000, Date.parse(value) - now];
  return waits.find((ms) => Number.isFinite(ms) && ms >= 0);
}

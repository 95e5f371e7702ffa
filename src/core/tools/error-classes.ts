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

const NETWORK_CODE =
  /^(ECONN\w+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|UND_ERR_\w+|ERR_NETWORK)$/;

const NETWORK_NAME = /^(TimeoutError|APIConnection(Timeout)?Error)$/;

/** AWS answers most faults with a 400, and tells them apart by name. */
const BY_AWS_NAME: [RegExp, ErrorClass][] = [
  [
    /Throttl|^(TooManyRequests|ProvisionedThroughputExceeded|(Request|Bandwidth)?LimitExceeded|SlowDown|PriorRequestNotComplete|TransactionInProgress)(Exception)?$/,
    'rate_limit',
  ],
  [/^(RequestTimeout|IDPCommunicationError)(Exception)?$/, 'transient'],
  [/^(UnrecognizedClient|ExpiredToken|InvalidClientTokenId|InvalidSignature)(Exception)?$/, 'auth'],
  [/^AccessDenied(Exception)?$/, 'permission'],
];

/** GitHub and Google answer a rate limit with a 403, and do not always send a header to say so. */
const RATE_LIMIT_TEXT = /secondary rate limit|rate ?limit ?exceeded/i;

interface HttpError extends ErrorLike {
  $metadata?: { httpStatusCode?: unknown };
  $response?: ErrorLike;
  $retryable?: { throttling?: unknown };
  /** Version 2 of the AWS SDK. */
  retryable?: unknown;
}

export function statusOf(error: HttpError): number | undefined {
  const { status, statusCode, response, $metadata } = error;
  const statuses = [status, statusCode, response?.status, response?.statusCode, $metadata?.httpStatusCode];
  return statuses.map(Number).find((status) => status >= 400) ?? STATUS_OF_TYPE.get(error.type);
}

/**
 * Classes anything that the model's SDK or a tool can throw. `now` turns a `retry-after` date into a wait, and
 * `message` is for a caller that knows more of what the error says.
 */
export function classify(error: unknown, now: number, message = messageOf(error)): Fault {
  for (const cause of causesOf(error) as HttpError[]) {
    const status = statusOf(cause);
    const named = awsClass(cause);
    if (status !== undefined || named) {
      const header = headerReader(cause.headers ?? (cause.response ?? cause.$response)?.headers);
      const retryAfterMs = statedWait(header, now);
      const capped =
        (status === 400 || status === 429) &&
        SPEND_CAP.test(`${String(cause.errorCode)} ${messageOf(error)}`);
      const limited =
        status === 403 && (retryAfterMs !== undefined || isUsedUp(header) || RATE_LIMIT_TEXT.test(message));
      const errorClass = capped ? 'billing' : limited ? 'rate_limit' : (named ?? classOfStatus(status!));
      // Any response can say that the quota is used up, but only a rate limit is cured by waiting for it.
      const reset = errorClass === 'rate_limit' ? untilReset(header, now) : undefined;
      return { errorClass, message, retryAfterMs: retryAfterMs ?? reset };
    }
    if (NETWORK_CODE.test(String(cause.code)) || NETWORK_NAME.test(String(cause.name))) {
      return { errorClass: 'transient', message };
    }
  }
  return { errorClass: 'unknown', message };
}

const classOfStatus = (status: number) => BY_STATUS[status] ?? (status >= 500 ? 'transient' : 'unknown');

function awsClass({ name, code, $metadata, $retryable, retryable }: HttpError): ErrorClass | undefined {
  if ($retryable?.throttling) return 'rate_limit';
  const found = BY_AWS_NAME.find(([names]) => names.test(String(name)) || names.test(String(code)))?.[1];
  // A name such as AccessDenied could be anybody's.
  const isAws = $metadata !== undefined || retryable !== undefined || String(name).endsWith('Exception');
  return (isAws ? found : undefined) ?? ($retryable ? 'transient' : undefined);
}

/** Gives "absent", which is neither a number nor a date, for a header that is not there. */
type Header = (name: string) => string;

function headerReader(headers: unknown): Header {
  const bag = (headers ?? {}) as { get?: (name: string) => unknown };
  return (name) => {
    const value =
      typeof bag.get === 'function'
        ? bag.get(name)
        : (Object.entries(bag as object).find(([key]) => key.toLowerCase() === name)?.[1] as unknown);
    const first: unknown = Array.isArray(value) ? value[0] : value;
    return typeof first === 'string' || typeof first === 'number' ? String(first) : 'absent';
  };
}

function statedWait(header: Header, now: number): number | undefined {
  const value = header('retry-after');
  const waits = [Number(header('retry-after-ms')), Number(value) * 1000, Date.parse(value) - now];
  return waits.find((ms) => Number.isFinite(ms) && ms >= 0);
}

const isUsedUp = (header: Header) =>
  [header('x-ratelimit-remaining'), header('ratelimit-remaining')].includes('0');

/** Services give the reset as seconds to wait, or as a time in seconds or milliseconds. Its size tells which. */
function untilReset(header: Header, now: number): number | undefined {
  const reset = [header('x-ratelimit-reset'), header('ratelimit-reset')].map(Number).find(Number.isFinite);
  if (reset === undefined || !isUsedUp(header)) return undefined;
  const wait = reset < 1e9 ? reset * 1000 : (reset < 1e12 ? reset * 1000 : reset) - now;
  return wait > 0 ? wait : undefined;
}

/** Why the runner did not let a call through. */
export type Refusal =
  | 'denied'
  | 'expired'
  | 'unanswered'
  | 'withdrawn'
  | 'repeated'
  | 'loop'
  | 'hook'
  | 'deadly'
  | 'no-room'
  | 'not-reached'
  | 'not-recorded'
  | 'other';

/** `recorded` is for a result that a fork took from its source. */
export type ResultCode = Refusal | 'recorded';

/**
 * What is known of a failed call's work. `invalid` and `refused` calls never reached the tool. `harmless` ones did, and
 * it says that nothing happened. `unsure` ones were cut off. `done` ones succeeded, but what they returned cannot be shown.
 */
export type ErrorOutcome = 'invalid' | 'refused' | 'harmless' | 'unsure' | 'done';

// The errors of OpenAI, Gemini, OpenRouter and compatible servers: their class, and whether they can have been billed.
import { redactor } from '../../../src/agent/secrets';
import { causesOf, messageOf, UsageError } from '../../../src/core/errors';
import { isRecord } from '../../../src/core/json';
import { connectFailure, type ModelFault } from '../../../src/core/model/faults';
import { classify, type ErrorClass } from '../../../src/core/tools/error-classes';
import { parsed } from './connection';
import { isOpenAis, type Target } from './target';

interface Progress {
  /** Undefined where that cannot be seen. */
  isSent?: boolean;
  hasStarted?: boolean;
  hasOutput?: boolean;
  maxTokens?: number;
  keys?: string[];
  promptTokens?: () => number;
}

/** An error, with how far its request had got. That stays private, so that no log shows the keys. */
export class FailedAttempt extends Error {
  readonly #progress: Progress;

  constructor(cause: unknown, progress: Progress) {
    super(redactor(progress.keys ?? [])(messageOf(cause)), { cause });
    this.#progress = progress;
  }

  get progress(): Progress {
    return this.#progress;
  }
}

/** The object that all these APIs put under `error`. */
interface ErrorBody {
  message?: unknown;
  code?: unknown;
  type?: unknown;
  status?: unknown;
  /** Gemini's. */
  details?: unknown;
  /** OpenRouter's, with the words of the server behind it. */
  metadata?: { raw?: unknown };
}

interface Detail {
  reason?: string;
  retryDelay?: string;
  violations?: { quotaId?: string; quotaValue?: string }[];
}

/** The fields of the AI SDK's errors. */
interface SdkError {
  name?: unknown;
  statusCode?: number;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  data?: unknown;
}

const BY_CODE = new Map<unknown, ErrorClass>([
  ['insufficient_quota', 'billing'],
  ['billing_hard_limit_reached', 'billing'],
  ['billing_not_active', 'billing'],
  ['BILLING_DISABLED', 'billing'],
  ['invalid_api_key', 'auth'],
  ['API_KEY_INVALID', 'auth'],
  ['FAILED_PRECONDITION', 'permission'],
  ['rate_limit_exceeded', 'rate_limit'],
  ['context_length_exceeded', 'validation'],
  ['exceed_context_size_error', 'validation'],
  ['model_not_found', 'validation'],
]);

const TOO_LONG_CODES: unknown[] = [
  'context_length_exceeded',
  'exceed_context_size_error',
  'string_above_max_length',
];

// These have no code of their own.
const TOO_LONG =
  /maximum (context|prompt|model) length|input token count.* exceeds|exceeds? the (\w+ )?context|(prompt|input) is too long|payload size exceeds|^Request too large/i;
const NO_CREDIT =
  /credits? (are|is) depleted|(used|out of) (all )?(available )?credits|insufficient (balance|credits)/i;

/** What an adapter throws before it sends anything. */
const BEFORE_SENDING =
  /^AI_(LoadAPIKey|LoadSetting|InvalidArgument|InvalidPrompt|UnsupportedFunctionality)Error$/;

/** Work can go on behind a timeout or a gateway's failure. */
const MAY_HAVE_RUN = [408, 499, 502, 504, 524];
const NOT_IMPLEMENTED = 501;

export function modelFault(thrown: unknown, now: number, target: Target, secrets: string[]): ModelFault {
  const [error, progress] = thrown instanceof FailedAttempt ? [thrown.cause, thrown.progress] : [thrown, {}];
  const redact = redactor([...secrets, ...(progress.keys ?? [])]);
  const causes = causesOf(error) as SdkError[];
  const name = String(causes[0]?.name);
  const isUnsent = progress.isSent === false || BEFORE_SENDING.test(name);
  // Node's own message quotes the header.
  if (name === 'TypeError' && messageOf(error).includes('invalid header value')) {
    const message = 'The API key, or another header, holds a character that no header can: copy it again.';
    return { errorClass: 'auth', message, unbilled: true };
  }
  if (error instanceof UsageError || (isUnsent && !connectFailure(error))) {
    const errorClass = name === 'AI_LoadAPIKeyError' ? 'auth' : 'validation';
    return { errorClass, message: redact(messageOf(error)), unbilled: isUnsent };
  }

  const { statusCode, responseHeaders: headers } = causes.find((cause) => cause.statusCode) ?? {};
  const body = bodyIn(causes);
  const status = [statusCode, Number(body?.code)].find((code = 0) => code >= 400 && code < 600);
  const words = [body?.message ?? messageOf(error), body?.metadata?.raw].filter(
    (part) => typeof part === 'string',
  );
  const said = words.join(': ');
  const message = redact(`${status ?? ''} ${said}`.trim());
  const details = (Array.isArray(body?.details) ? body.details.filter(isRecord) : []) as Detail[];
  const quotas = details.flatMap(({ violations }) => violations ?? []);
  const codes = [body?.code, body?.type, ...details.map(({ reason }) => reason), body?.status];

  const general = classify(status ? { status, headers, message } : (body ?? error), now, message);
  // No wait of minutes refills a quota for the day, or one of nothing.
  const isSpent =
    quotas.some(({ quotaId, quotaValue }) => quotaId?.includes('PerDay') || quotaValue === '0') ||
    (status !== undefined && status < 500 && NO_CREDIT.test(said));
  const isOverQuota = quotas.some(
    ({ quotaId = '', quotaValue }) =>
      /InputToken/i.test(quotaId) && (progress.promptTokens?.() ?? 0) > Number(quotaValue),
  );
  const tooLong =
    !isSpent &&
    (status === 413 ||
      isOverQuota ||
      codes.some((code) => TOO_LONG_CODES.includes(code)) ||
      TOO_LONG.test(said));
  const named = isSpent
    ? 'billing'
    : tooLong
      ? 'validation'
      : codes.map((code) => BY_CODE.get(code)).find(Boolean);
  // A stream that ends early or holds bad JSON has no status.
  const errorClass =
    named ?? (general.errorClass === 'unknown' && !status ? 'transient' : general.errorClass);

  // OpenAI's adapter gives a status to an error at the start of a stream, too.
  const isInStream = Boolean(progress.hasStarted) || /event-stream/.test(headers?.['content-type'] ?? '');
  const isRefused = isInStream
    ? !progress.hasOutput && (tooLong || ['billing', 'rate_limit', 'auth'].includes(errorClass))
    : status !== undefined && isRefusal(status, body, target);
  const delay = details.find(({ retryDelay }) => retryDelay)?.retryDelay;
  return {
    errorClass,
    message,
    retryAfterMs: general.retryAfterMs ?? (parseFloat(delay ?? '') * 1000 || undefined),
    outage: (errorClass === 'transient' && status !== NOT_IMPLEMENTED) || errorClass === 'rate_limit',
    unbilled: connectFailure(error) !== undefined || isRefused,
    overloaded: status === 529 || (status === 503 && body !== undefined),
    tooLong,
  };
}

const LEAST_OUTPUT_LIMIT = 1024;

/** The limit that a server names when it refuses an output cap as too high. None has a field for it. */
export function outputLimitIn(thrown: unknown, { errorClass, unbilled, tooLong, message }: ModelFault) {
  const isRefused = errorClass === 'validation' && unbilled && thrown instanceof FailedAttempt;
  const { maxTokens = 0 } = isRefused ? thrown.progress : {};
  if (tooLong) return shareOfContext(message, maxTokens);
  if (!/max_?\w*tokens/i.test(message)) return undefined;
  // Gemini names the first number that is too high, such as 8193.
  const limits = (message.match(/(?<![\w-])\d+\b/g) ?? [])
    .map((digits) => Number(digits) - (Number(digits) % 2))
    .filter((limit) => limit >= LEAST_OUTPUT_LIMIT && limit < maxTokens - 1);
  return limits.length > 0 ? Math.max(...limits) : undefined;
}

/** vLLM and OpenRouter count the cap against the context. With a quarter of it, only a long prompt is too long. */
function shareOfContext(message: string, maxTokens: number): number | undefined {
  const share = Math.floor(Number(/context length (?:is|of) (\d+)/.exec(message)?.[1]) / 4);
  return share < maxTokens && message.includes(String(maxTokens)) ? share : undefined;
}

/** A page of HTML is a proxy's, and says nothing of what the model did. A compatible server may fail after it has run. */
function isRefusal(status: number, body: ErrorBody | undefined, target: Target): boolean {
  if (MAY_HAVE_RUN.includes(status)) return false;
  if (!body) return [401, 404, 405, 413].includes(status);
  const isMakers = !target.isOpenRouter && (isOpenAis(target) || target.adapter === 'google');
  return status < 500 || status === 503 || status === 529 || isMakers;
}

/** From the response, or from the chunk that reported it, however the adapter wrapped that. */
function bodyIn(causes: SdkError[]): ErrorBody | undefined {
  for (const cause of causes) {
    // Gemini's compatible route puts it in a list.
    const [outer] = [
      parsed(cause.responseBody ?? '') ?? cause.data ?? ('stack' in cause ? undefined : cause),
    ].flat();
    if (!isRecord(outer)) continue;
    const inner = outer.error ?? (isRecord(outer.response) ? outer.response.error : undefined) ?? outer;
    return isRecord(inner) ? inner : { message: inner };
  }
  return undefined;
}

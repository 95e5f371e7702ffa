// The errors of Anthropic's API and its clouds. `loopfuse/guards` uses this too, so it has no I/O.
import { causesOf, messageOf, type ErrorLike } from '../../../src/core/errors';
import { isRecord } from '../../../src/core/json';
import { connectFailure, type ModelFault } from '../../../src/core/model/faults';
import { classify, statusOf } from '../../../src/core/tools/error-classes';

/** How the clouds' clients say that they could not sign a request. */
const NO_CREDENTIALS =
  /^Failed to (resolve AWS credentials|import '@aws-sdk|acquire Google OAuth|get token from azureAD)|^Expected azureADTokenProvider/;

const NOT_IMPLEMENTED = 501;

/** Bedrock's errors inside a stream. */
const STATUS_OF_EXCEPTION = new Map<unknown, number>([
  ['throttlingException', 429],
  ['serviceUnavailableException', 503],
  ['validationException', 400],
]);

/** From llama.cpp, and from gateways that pass on OpenAI's code. */
const TOO_LONG_CODES = new Set<unknown>(['exceed_context_size_error', 'context_length_exceeded']);

/** Anthropic, its clouds, vLLM and LiteLLM give this refusal no code of its own. */
const TOO_LONG =
  /(prompt|input) is too long|too many input tokens|exceed context limit|maximum context length|ContextWindowExceeded|exceeds the (available )?context (size|window)|maximum of \d+ PDF pages|too many images|too much media|many-image/i;

/** Classes a failed model call, and decides whether it can have been billed. */
export function modelFault(error: unknown, now: number, { ownErrors = false } = {}): ModelFault {
  const causes = causesOf(error);
  const [outer = {}] = causes;
  const status = statusOf(outer) ?? STATUS_OF_EXCEPTION.get(outer.type);
  const fault = classify(
    status === undefined
      ? error
      : { status, errorCode: outer.errorCode, headers: outer.headers, message: messageOf(error) },
    now,
  );
  const neverLeft = connectFailure(error) !== undefined;
  if (
    outer.name === 'CredentialsError' ||
    causes.some(({ message }) => NO_CREDENTIALS.test(String(message)))
  ) {
    // The service that hands out the credentials may only be out of reach.
    return { ...fault, errorClass: neverLeft ? 'transient' : 'auth', outage: neverLeft, unbilled: true };
  }

  const message =
    typeof outer.apiMessage === 'string' ? `${status ?? ''} ${outer.apiMessage}`.trim() : fault.message;
  // The SDK throws a bare error for a stream that ends early or holds bad JSON.
  const errorClass =
    fault.errorClass === 'unknown' && typeof outer.status !== 'number' ? 'transient' : fault.errorClass;
  const tooLong =
    outer.status === 413 ||
    codesOf(outer).some((code) => TOO_LONG_CODES.has(code)) ||
    (status === 400 && TOO_LONG.test(message));
  // Whoever refuses a prompt for its size has made no reply to it. Inside a stream, a reply may have begun.
  const refusedForSize = tooLong && typeof outer.status === 'number' && outer.status < 500;
  return {
    ...fault,
    message,
    errorClass,
    outage: (errorClass === 'transient' && status !== NOT_IMPLEMENTED) || errorClass === 'rate_limit',
    unbilled: neverLeft || refusedForSize || rejectedByApi(outer) || (ownErrors && rejectedByCloud(outer)),
    overloaded: status === 529 || (status === 503 && (ownErrors || STATUS_OF_EXCEPTION.has(outer.type))),
    tooLong,
  };
}

/** A gateway may name its error at the top of the body, under `error`, or under that one's `metadata`. */
function codesOf({ error: body }: ErrorLike & { error?: unknown }): unknown[] {
  const within = (part: unknown): unknown[] =>
    isRecord(part) ? [part.type, part.code, part.error_type, ...within(part.error ?? part.metadata)] : [];
  return within(body);
}

/** The clouds' own errors have no Anthropic type. These come before the model is reached; a page of HTML is a proxy's. */
const rejectedByCloud = ({ status, error: body }: ErrorLike & { error?: unknown }): boolean =>
  [400, 401, 403, 404, 413, 429, 503].includes(status as number) && typeof body === 'object' && body !== null;

/** A gateway's error says nothing of what the API did, and work can go on behind a timeout. */
function rejectedByApi({ status, type }: ErrorLike): boolean {
  return (
    typeof status === 'number' &&
    status !== 408 &&
    status !== 504 &&
    typeof type === 'string' &&
    ANTHROPIC_TYPE.test(type)
  );
}

const ANTHROPIC_TYPE =
  /^((invalid_request|authentication|billing|permission|not_found|rate_limit|api|overloaded)_error|request_too_large)$/;

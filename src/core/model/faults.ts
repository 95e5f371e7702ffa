import type { Amount } from '../budget/ledger';
import { causesOf, messageOf, type ErrorLike } from '../errors';
import { classify, statusOf, type Fault } from '../tools/error-classes';

export interface ModelFault extends Fault {
  /** The provider certainly billed nothing. */
  unbilled?: boolean;
  /** The prompt does not fit the model. */
  tooLong?: boolean;
  /** Nothing was sent, because of an attachment that is new in this request, or one that the context has. */
  attachment?: 'new' | 'old';
  overloaded?: boolean;
  /** The size of the prompt, if the stream reported it before it broke. */
  promptTokens?: number;
  /** The most that it can have been billed, if the stream reported its real input. */
  atMost?: Amount;
  /** The provider is failing or refusing, which waiting may mend. */
  outage?: boolean;
  /** The gate passed on another attempt's failure, which may have been billed. */
  costly?: boolean;
  /** The worker has never had an answer from this address, which a person gave. It `isWrong` if waiting cannot help. */
  unreached?: { origin: string; isWrong: boolean };
  /** No attempt was made: the worker's gate has others ahead of this run. */
  held?: boolean;
}

/** Failures of DNS, connecting and TLS, all of which come before the first byte of a request. */
const NEVER_LEFT =
  /^(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT_ALTNAME_INVALID)$|CERT|^UNABLE_TO_/;

/** There is no such host, or what listens there is not the one that the address names. */
const WRONG_ADDRESS = /^(ENOTFOUND|ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG))$|CERT|^UNABLE_TO_/;

/** Whether a request got no further than connecting and, if so, whether its address is plainly wrong. */
export function connectFailure(error: unknown): { isWrong: boolean } | undefined {
  const causes = causesOf(error);
  // Node's fetch gives no code for a port that it will not use.
  const isWrong = causes.some(
    ({ code, message }) => WRONG_ADDRESS.test(String(code)) || message === 'bad port',
  );
  const neverLeft = causes.some(
    ({ code, syscall }) => syscall === 'connect' || NEVER_LEFT.test(String(code)),
  );
  return isWrong || neverLeft ? { isWrong } : undefined;
}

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

const TOO_LONG =
  /(prompt|input) is too long|too many input tokens|exceed context limit|maximum of \d+ PDF pages|too many images|too much media|many-image/i;

/** Classes a failed model call, and decides whether it can have been billed. */
export function modelFault(error: unknown, now: number, { onCloud = false } = {}): ModelFault {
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
  return {
    ...fault,
    message,
    errorClass,
    outage: (errorClass === 'transient' && status !== NOT_IMPLEMENTED) || errorClass === 'rate_limit',
    unbilled: neverLeft || rejectedByApi(outer) || (onCloud && rejectedByCloud(outer)),
    overloaded: status === 529 || (status === 503 && (onCloud || STATUS_OF_EXCEPTION.has(outer.type))),
    tooLong: outer.status === 413 || (status === 400 && TOO_LONG.test(message)),
  };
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

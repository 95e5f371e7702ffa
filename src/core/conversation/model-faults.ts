import type { Amount } from '../budget/ledger';
import { causesOf, type ErrorLike } from '../errors';
import { classify, statusOf, type Fault } from '../tools/error-classes';

export interface ModelFault extends Fault {
  /** The provider certainly billed nothing. */
  unbilled?: boolean;
  /** The prompt does not fit the model. */
  tooLong?: boolean;
  overloaded?: boolean;
  /** The size of the prompt, if the stream reported it before it broke. */
  promptTokens?: number;
  /** The most that it can have been billed, if the stream reported its real input. */
  atMost?: Amount;
  /** The provider is failing or refusing, which waiting may mend. */
  outage?: boolean;
  /** The gate passed on another attempt's failure, which may have been billed. */
  costly?: boolean;
  /** No attempt was made: the worker's gate has others ahead of this run. */
  held?: boolean;
}

/** Failures of DNS, connecting and TLS, all of which come before the first byte of a request. */
const NEVER_LEFT =
  /^(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT_ALTNAME_INVALID)$|CERT|^UNABLE_TO_/;

/** Classes a failed model call, and decides whether it can have been billed. */
export function modelFault(error: unknown, now: number): ModelFault {
  const fault = classify(error, now);
  const causes = causesOf(error);
  const [outer = {}] = causes;
  if (outer.name === 'CredentialsError') return { ...fault, errorClass: 'auth', unbilled: true };
  const message =
    typeof outer.apiMessage === 'string'
      ? `${statusOf(outer) ?? ''} ${outer.apiMessage}`.trim()
      : fault.message;
  // The SDK throws a bare error for a stream that ends early or holds bad JSON.
  const errorClass =
    fault.errorClass === 'unknown' && typeof outer.status !== 'number' ? 'transient' : fault.errorClass;
  return {
    ...fault,
    message,
    errorClass,
    outage: errorClass === 'transient' || errorClass === 'rate_limit',
    unbilled:
      rejectedByApi(outer) ||
      causes.some(({ code, syscall }) => syscall === 'connect' || NEVER_LEFT.test(String(code))),
    overloaded: statusOf(outer) === 529,
    tooLong:
      outer.status === 413 ||
      (outer.status === 400 && /prompt is too long|exceed context limit/i.test(message)),
  };
}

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

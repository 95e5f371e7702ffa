import type { Amount } from '../budget/ledger';
import { causesOf } from '../errors';
import type { Fault } from '../tools/error-classes';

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
  /** Nothing was sent: a deploy has taken the run's model from its agent. */
  gone?: true;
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

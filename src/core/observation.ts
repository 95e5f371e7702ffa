// Reduces calls and results to the few facts that the loop guard goes by.
import { callFingerprint, hash, type ToolCall } from './fingerprint';

export interface GuardedCall {
  name: string;
  key: string;
  /** Never refused or counted against the run, though what it finds is still news. */
  exempt?: boolean;
  /** Known to have no effect, so a diagnosis need not take the same answer to another question for progress. */
  reads?: boolean;
}

export interface Observation extends GuardedCall {
  status: 'ok' | 'no_results' | 'error';
  /** The fingerprint of the result. */
  result: string;
  /** Set for an error that says something. A silent one is usually a search that found nothing. */
  error?: string;
  /** The result suggests that asking again would bring more. */
  hintsAtMore: boolean;
}

/** What differs between two results that mean the same. Plain counters are left, since they show progress. */
const VOLATILE = new RegExp(
  [
    /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/, // UUID
    /\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(:\d\d([.,]\d{1,9})?)?(Z|[+-]\d\d:?\d\d)?/,
    /\b\d\d?:\d\d:\d\d([.,]\d{1,9})?\b/,
    /\b(1[5-9]|2[0-2])\d{8}(\d{3}|\d{6}|\d{9})?(\.\d{1,9})?\b/, // Unix time
    /\b\d{1,9}(\.\d{1,9} ?(s|secs?|seconds)|(\.\d{1,9})? ?ms)\b/, // how long it took
    /\b0x[\da-f]{6,16}\b/,
    /\b(?=[a-z]{0,63}\d)[\da-z]{20,64}\b/, // a hash, a ULID
    /\b[a-z]{2,10}[_-](?=[a-z]{0,63}\d)(?=\d{0,63}[a-z])[\da-z]{8,64}\b/, // msg_01AbCdEf
    /(request|trace|span|correlation|message)[_ -]?id["']? ?[:=] ?["']?[\w.-]{1,80}/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gi',
);

const HINT =
  /more (results|items|data|pages|records)|may be (more|available|incomplete)|partial results|has_?more"?: ?true/i;

/** Tracebacks and logs differ in how they get there, and agree in how they end. */
const ERROR_ENDING = 300;

export const guarded = (call: Omit<ToolCall, 'id'>): GuardedCall => ({
  name: call.name,
  key: callFingerprint(call),
});

/** `attachment` is what the result holds besides text, such as image data. */
export function observation(
  call: GuardedCall,
  status: Observation['status'],
  text: string,
  attachment = '',
): Observation {
  const steady = text.replace(VOLATILE, '#');
  const speaks = status === 'error' && /\p{L}/u.test(text.replace(/<\/?\w{1,30}>/g, ''));
  return {
    ...call,
    status,
    hintsAtMore: status === 'ok' && HINT.test(text),
    result: hash(`${call.name} ${status} ${steady}${attachment}`),
    error: speaks ? hash(`${call.name} ${steady.slice(-ERROR_ENDING)}`) : undefined,
  };
}

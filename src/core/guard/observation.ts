// Reduces calls and results to the few facts that the loop guard goes by.
import { hash } from '../hash';
import type { Rulebook } from '../rulebook';
import { callFingerprint, type ToolCall } from '../tools/calls';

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

export const guarded = (call: Omit<ToolCall, 'id'>): GuardedCall => ({
  name: call.name,
  key: callFingerprint(call),
});

/** `attachment` is what the result holds besides text, such as image data. */
export function observation(
  { volatile, hint, errorEnding }: Rulebook['guard'],
  call: GuardedCall,
  status: Observation['status'],
  text: string,
  attachment = '',
): Observation {
  const steady = text.replace(volatile, '#');
  const speaks = status === 'error' && /\p{L}/u.test(text.replace(/<\/?\w{1,30}>/g, ''));
  return {
    ...call,
    status,
    hintsAtMore: status === 'ok' && hint.test(text),
    result: hash(`${call.name} ${status} ${steady}${attachment}`),
    error: speaks ? hash(`${call.name} ${steady.slice(-errorEnding)}`) : undefined,
  };
}

import { isRecord } from '../json';

const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

/** The caller's span, in the W3C's form. As that standard asks, one that is malformed is ignored. */
export function traceparentIn(holder: unknown): string | undefined {
  const given = isRecord(holder) && holder.traceparent;
  return typeof given === 'string' && TRACEPARENT.test(given) ? given : undefined;
}

import { callFingerprint, hash, type ToolCall } from './fingerprint';

export interface Guard {
  /** The latest distinct pairs of call and result, oldest first. */
  seen: string[];
  /** For each call made since the last new result: how often, and whether the model was warned. */
  repeats: Record<string, { count: number; warned?: true }>;
}

export type Verdict =
  | { action: 'allow' }
  | { action: 'refuse'; message: string; advice: string }
  | { action: 'stop'; message: string; advice: string };

export const NEW_GUARD: Guard = { seen: [], repeats: {} };

const MEMORY = 256;
const REFUSE_AT = 3;

/** Judges the calls of one turn, before any of them runs. */
export function admit(guard: Guard, calls: ToolCall[]): { guard: Guard; verdicts: Verdict[] } {
  const repeats = { ...guard.repeats };
  const verdicts = calls.map((call): Verdict => {
    const key = callFingerprint(call);
    const count = (repeats[key]?.count ?? 0) + 1;
    repeats[key] = count < REFUSE_AT ? { count } : { count, warned: true };
    if (count < REFUSE_AT) return { action: 'allow' };
    const advice = 'Use the result that you have, try something different, or say what blocks you.';
    return guard.repeats[key]?.warned
      ? { action: 'stop', message: `${call.name} repeated ${count} times after a warning`, advice }
      : { action: 'refuse', message: `${call.name} was called ${count} times with nothing new`, advice };
  });
  return { guard: { ...guard, repeats }, verdicts };
}

/** Takes in the result of a call that ran. */
export function observe(guard: Guard, call: ToolCall, resultHash: string): Guard {
  const key = callFingerprint(call);
  const pair = hash(key + resultHash);
  if (guard.seen.includes(pair)) return guard;
  const count = guard.seen.includes(key) ? 1 : (guard.repeats[key]?.count ?? 1);
  return { seen: [...guard.seen, key, pair].slice(-MEMORY), repeats: { [key]: { count } } };
}

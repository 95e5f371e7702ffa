import { hash } from '../ids';
import { ran, succeeded, type ToolError, type ToolResult } from './results';

export const EFFECTS = ['read', 'idempotent', 'write', 'once'] as const;

/** What may be repeated. See docs/guides/tools.md. */
export type Effect = (typeof EFFECTS)[number];

/**
 * Calls that must not simply run again, by fingerprint, each with the idempotency key that it used: every
 * `once` call that may have happened, and every `idempotent` call whose outcome is unknown.
 */
export type Effects = Record<string, string>;

/** One call's identity as a side effect. */
export interface SideEffect {
  effect: Effect;
  /** Of the arguments as the model wrote them and, for `once`, as the schema parsed them. */
  fingerprints: string[];
  idempotencyKey: string;
}

export function sideEffectOf(
  effects: Effects,
  effect: Effect,
  fingerprints: string[],
  place: string,
): SideEffect {
  return { effect, fingerprints, idempotencyKey: earlierKey(effects, fingerprints) ?? hash(place, 32) };
}

export function alreadyDone(
  effects: Effects,
  { effect, fingerprints }: Omit<SideEffect, 'idempotencyKey'>,
): boolean {
  return effect === 'once' && earlierKey(effects, fingerprints) !== undefined;
}

const earlierKey = (effects: Effects, fingerprints: string[]) =>
  fingerprints.map((fingerprint) => effects[fingerprint]).find(Boolean);

export const didNothing = (result: ToolResult) =>
  !ran(result) || (result.status === 'error' && result.outcome === 'harmless');

export function mayRetry(effect: Effect, result: ToolResult): boolean {
  return (
    ran(result) && !succeeded(result) && (effect === 'read' || effect === 'idempotent' || didNothing(result))
  );
}

/** Marks a failure that leaves it open whether the effect happened. An earlier attempt's doubt stays. */
export function withDoubt(effect: Effect, result: ToolResult, earlier?: ToolResult): ToolResult {
  if (effect === 'read' || result.status !== 'error' || succeeded(result)) return result;
  return isUnsure(earlier) || (isInterrupted(result) && !didNothing(result))
    ? { ...result, outcome: 'unsure' }
    : result;
}

export const isInterrupted = (
  result: ToolResult,
): result is ToolError & { errorClass: 'transient' | 'worker_lost' } =>
  result.status === 'error' && (result.errorClass === 'transient' || result.errorClass === 'worker_lost');

const isUnsure = (result?: ToolResult) => result?.status === 'error' && result.outcome === 'unsure';

export function remember(effects: Effects, sideEffect: SideEffect, result: ToolResult): Effects {
  const { effect, fingerprints, idempotencyKey } = sideEffect;
  if (effect === 'once' ? !didNothing(result) : effect === 'idempotent' && isUnsure(result)) {
    return { ...effects, ...Object.fromEntries(fingerprints.map((key) => [key, idempotencyKey])) };
  }
  if (effect !== 'idempotent' || !succeeded(result)) return effects;
  return Object.fromEntries(Object.entries(effects).filter(([key]) => !fingerprints.includes(key)));
}

const MESSAGE_SCOPED = /^m(\d+):/;

/** A call that is `once` for each message is another call in the next. */
export const scoped = (fingerprint: string, per: 'message' | undefined, message = 1): string =>
  per ? `m${message}:${fingerprint}` : fingerprint;

export const unscoped = (fingerprint: string): string => fingerprint.replace(MESSAGE_SCOPED, '');

export const withoutMessageScoped = (effects: Effects): Effects =>
  Object.fromEntries(Object.entries(effects).filter(([key]) => !MESSAGE_SCOPED.test(key)));

/** For a fork, whose first message stands for the source's `message` and all that followed it. */
export function rescoped(effects: Effects, message: number): Effects {
  const isEarlier = (key: string) => Number(MESSAGE_SCOPED.exec(key)?.[1]) < message;
  const kept = Object.entries(effects).filter(([key]) => !isEarlier(key));
  return Object.fromEntries(kept.map(([key, value]) => [key.replace(MESSAGE_SCOPED, 'm1:'), value]));
}

/** The calls of message `from` and of later ones that are `once` for each message, as calls of message `to`. */
export function movedTo(effects: Effects, from: number, to: number): Effects {
  const moved = Object.entries(effects).filter(([key]) => Number(MESSAGE_SCOPED.exec(key)?.[1]) >= from);
  return Object.fromEntries(moved.map(([key, value]) => [scoped(unscoped(key), 'message', to), value]));
}

/** One call can be remembered under two fingerprints, and has one key. */
export const countRemembered = (effects: Effects): number => new Set(Object.values(effects)).size;

/** Groups a turn's calls, in order. Only neighbours of one kind share a group, and a call of no kind is alone. */
export function groups<T>(calls: T[], most: number, kindOf: (call: T) => string | undefined): T[][] {
  const groups: T[][] = [];
  for (const call of calls) {
    const last = groups.at(-1);
    if (last && last.length < most && kindOf(call) && kindOf(call) === kindOf(last[0]!)) last.push(call);
    else groups.push([call]);
  }
  return groups;
}

// What a run, its subagents and its job tell each other while they work.
import { isRecord, withoutUndefined } from '../json';
import type { Pending } from '../people/decisions';
import type { Fact } from '../run/facts';
import type { PendingApproval } from '../run/report';
import { cut, sizeOf } from '../text';
import type { ResultCode } from '../tools/error-classes';
import type { ToolResult } from '../tools/results';

export const FAMILY_SIGNALS = {
  /** In every direction: a call was billed over its reservation, so nothing more may start. */
  brake: 'loopfuse.brake',
  /** Upwards: the calls that wait for a person. */
  asking: 'loopfuse.asking',
  /** Downwards: a new message has come, so those calls must not run. */
  withdraw: 'loopfuse.withdraw',
} as const;

export interface Brake {
  /** The run whose call it was, and how that run ended. */
  run: string;
  cause: Fact;
}

export interface Asking extends Pending {
  run: string;
  /** What came of calls that were waiting, each by its id as a pending call. */
  results?: { id: string; status: ToolResult['status']; text: string; code?: ResultCode }[];
}

export const isBrake = (given: unknown): given is Brake =>
  isRecord(given) &&
  typeof given.run === 'string' &&
  isRecord(given.cause) &&
  given.cause.code === 'overbilled' &&
  [given.cause.billedUsd, given.cause.reservedUsd].every(Number.isFinite);

export const isAsking = (given: unknown): given is Asking =>
  isRecord(given) &&
  typeof given.run === 'string' &&
  [given.pendingApprovals, given.pendingCalls, given.results].every(
    (list = []) => Array.isArray(list) && list.every((each) => isRecord(each) && typeof each.id === 'string'),
  );

/** A subagent's call as its parent names it. */
export const idBelow = (parent: string, child: string, call: string): string =>
  `${child.slice(parent.length + 1)}/${call}`;

/** The run whose own call this is, and what that run names it. */
export function ownerOf(run: string, call: string): { run: string; call: string } {
  const at = call.lastIndexOf('/');
  return at < 0 ? { run, call } : { run: `${run}/${call.slice(0, at)}`, call: call.slice(at + 1) };
}

/** What the subagents wait for, as their parent shows it. Undefined if that is nothing. */
export function pendingBelow(parent: string, children: Asking[]): Pending | undefined {
  const all = (kind: keyof Pending) => {
    const calls = children.flatMap(({ run, [kind]: own = [] }) =>
      own.map((call) => ({ ...call, id: idBelow(parent, run, call.id) })),
    );
    return calls.length > 0 ? calls : undefined;
  };
  const pending = { pendingApprovals: all('pendingApprovals'), pendingCalls: all('pendingCalls') };
  return (pending.pendingApprovals ?? pending.pendingCalls) && withoutUndefined(pending);
}

/** Ten subagents' calls share one payload of their parent's. */
export const PREVIEW = { calls: 20, bytes: 4096 };

export function previewOf({ pendingApprovals, pendingCalls }: Pending): Pending {
  const short = (calls?: PendingApproval[]) =>
    calls
      ?.slice(0, PREVIEW.calls)
      .map((call) =>
        sizeOf(call) > PREVIEW.bytes
          ? { ...call, input: cut(JSON.stringify(call.input), PREVIEW.bytes) }
          : call,
      );
  return { pendingApprovals: short(pendingApprovals), pendingCalls: short(pendingCalls) };
}

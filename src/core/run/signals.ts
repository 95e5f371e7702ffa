// What a person can send a run. A signal that was typed into the Temporal UI can hold anything.
import { isRecord } from '../json';
import { cut } from '../text';
import { textProblem } from './limits';
import type { PendingApproval, Standing } from './report';

export const SIGNALS = { steer: 'steer', approve: 'approve', deny: 'deny' } as const;

export type Verdict = 'approve' | 'deny';

export const isVerdict = (signal: string): signal is Verdict =>
  signal === SIGNALS.approve || signal === SIGNALS.deny;

export const MAX_MESSAGE_BYTES = 32 * 1024;

/** The input of `approve` and `deny`. `call` may be left out while only one is pending. */
export interface Decision {
  call?: string;
  reason?: string;
}

/** The text of a `steer` signal, which is text or `{ text }`, or what is wrong with it. */
export function steerOf(input: unknown): { text: string } | { problem: string } {
  const text = typeof input === 'object' ? (input as { text?: unknown } | null)?.text : input;
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  return problem ? { problem } : { text: text as string };
}

const CALL_ID = /^\s*call\W?\d+\W\d+\s*$/i;
const NAMES_A_CALL = /^((tool.?)?call.?)?(ids?)?$/i;
const NAMES_A_VERDICT = /^(approved?|allow(ed)?|ok|yes|accept(ed)?|confirm(ed)?|decision|verdict)$/i;

/** The pending call that a decision means. One that names any other call, under whatever key, means none. */
export function callMeant(input: unknown, pending: PendingApproval[], verdict: Verdict): string | undefined {
  const fields: [string, unknown][] = isRecord(input)
    ? Object.entries(input)
    : [['call', input ?? undefined]];
  // An approval that also says "approved": false is a slip, whichever half was meant.
  const saysNo = ([key, value]: [string, unknown]) =>
    NAMES_A_VERDICT.test(key) && /^(false|no|den|reject)/i.test(String(value));
  if (verdict === 'approve' && fields.some(saysNo)) return undefined;
  const named = fields
    .filter(([key, value]) => key !== 'reason' && (NAMES_A_CALL.test(key) || CALL_ID.test(String(value))))
    .flatMap(([, value]) => (value === undefined ? [] : value));
  if (named.length === 0) return pending.length === 1 ? pending[0]!.id : undefined;
  return pending.find(({ id }) => named.every((name) => name === id))?.id;
}

/** How version 0.1.0 read a decision, which its histories must replay. It saw only the key `call`. */
export function callMeantInFirstRelease(input: unknown, pending: PendingApproval[]): string | undefined {
  const call = typeof input === 'object' ? (input as Decision | null)?.call : input;
  return (call === undefined && pending.length === 1 ? pending[0] : pending.find(({ id }) => id === call))
    ?.id;
}

export const reasonIn = (input: unknown): string =>
  isRecord(input) && typeof input.reason === 'string' ? cut(input.reason, 2000) : '';

/** The client says when it decided, since a worker may come to the signal only after the deadline. */
export const decidedAt = (input: unknown): number | undefined =>
  isRecord(input) && typeof input.at === 'number' ? input.at : undefined;

export function waitingForApproval(pendingApprovals: PendingApproval[]): Standing {
  const message = `waiting for approval of ${pendingApprovals.map(({ tool }) => tool).join(', ')}`;
  return { status: 'waiting', message, pendingApprovals };
}

// Approvals, denials and answers. One that was typed into the Temporal UI can hold anything.
import stringify from 'safe-stable-stringify';
import { isDeeper, isRecord, MAX_DEPTH, withoutUndefined } from '../json';
import { PAST } from '../run/facts';
import { waiting, type PendingApproval, type Report, type Standing } from '../run/report';
import { cut, oneLine, sizeOf, someOf } from '../text';

export type Verdict = 'approve' | 'deny' | 'answer';

export const isVerdict = (signal: string): signal is Verdict => Object.hasOwn(PAST, signal);

/** What a call waits for. Either kind can be denied. */
export type Wanted = 'approval' | 'answer';

export const fits = (verdict: Verdict, wanted: Wanted): boolean =>
  verdict === 'deny' || (verdict === 'answer') === (wanted === 'answer');

/** The most for an answer, and for edited arguments. */
export const MAX_DECISION_BYTES = 256 * 1024;

/** The input of `approve`, `deny` and `answer`. `call` may be left out while only one is pending. */
export interface Decision {
  call?: string;
  reason?: string;
  /** Who decided, for the record. */
  by?: string;
  /** With `approve`: the arguments to run with, in place of the model's. It needs `call`. */
  input?: unknown;
  /** With `answer`. */
  result?: unknown;
  isError?: boolean;
}

/** A decision as a run has understood it. */
export interface Decided {
  verdict: Verdict;
  reason: string;
  by?: string;
  nonce?: string;
  edit?: { input: unknown };
  answer?: { text: string; isError: boolean };
}

export const isCallId = (text: unknown): boolean =>
  typeof text === 'string' && /^\s*(\S+\/)?call\W?\d+\W\d+\s*$/i.test(text);

const COMMON = { call: 'string', reason: 'string', by: 'string' };
/** For each verdict, the type of each key that a person may give. */
const KEYS: Record<Verdict, Record<string, string>> = {
  approve: { ...COMMON, input: 'object' },
  deny: COMMON,
  answer: { ...COMMON, result: 'any', isError: 'boolean' },
};
const FROM_CLIENT = { at: 'number', nonce: 'string' };

/** A decision in full. Alone, a value is the id of the call or, for an answer, its result. */
export function spelledOut(input: unknown, verdict: Verdict): Record<string, unknown> {
  if (isRecord(input)) {
    // A pending call shows its id as `id`.
    const { id, ...rest } = input;
    return id !== undefined && input.call === undefined ? { ...rest, call: id } : input;
  }
  if (verdict === 'answer') return isCallId(input) ? { call: input } : { result: input };
  return input === undefined || input === null ? {} : { call: input };
}

/** What keeps a decision from being understood in full, whatever is waiting. */
export function decisionProblem(input: unknown, verdict: Verdict): string | undefined {
  const given = spelledOut(input, verdict);
  const types = new Map(Object.entries({ ...KEYS[verdict], ...FROM_CLIENT }));
  for (const [key, value] of Object.entries(given)) {
    const type = types.get(key);
    if (value === undefined || type === 'any') continue;
    if (!type) {
      const edit = verdict === 'approve' ? '. To change the arguments, give all of them as input' : '';
      return `there is no key "${oneLine(key, 40)}" (there are ${Object.keys(KEYS[verdict]).join(', ')})${edit}`;
    }
    if (type === 'object' && !isRecord(value))
      return '"input" must be an object that holds all of the arguments';
    if (typeof value !== type) return `"${key}" must be ${type === 'string' ? 'text' : `a ${type}`}`;
  }
  if (verdict === 'answer' && given.result === undefined) return 'it has no result';
  const value = given.input ?? given.result ?? '';
  if (isDeeper(value)) return `it is nested over ${MAX_DEPTH} levels deep`;
  return sizeOf(value) > MAX_DECISION_BYTES
    ? `it is over the limit of ${MAX_DECISION_BYTES / 1024} KB`
    : undefined;
}

/** The pending call that a decision means. One that is not understood in full means none. */
export function callMeant(
  input: unknown,
  pending: PendingApproval[],
  verdict: Verdict,
): PendingApproval | { problem: string } {
  const problem = decisionProblem(input, verdict);
  if (problem) return { problem };
  const { call, input: edit } = spelledOut(input, verdict);
  const [meant, other] = pending.filter(({ id }) => call === undefined || id === call);
  if (!meant || other) {
    const ids = pending.map(({ id }) => id);
    return { problem: `it does not name one call that is waiting (${someOf(ids, 3)})` };
  }
  // Alone, other arguments may have been meant to pick another call.
  const isStray = call === undefined && edit !== undefined && stringify(edit) !== stringify(meant.input);
  return isStray ? { problem: `other arguments need "call": "${meant.id}" beside them` } : meant;
}

export const resultIn = (input: unknown): unknown => (isRecord(input) ? input.result : input);

export function decidedIn(input: unknown, verdict: Verdict, asked: PendingApproval): Decided {
  const { by, nonce, input: edit, isError } = isRecord(input) ? input : ({} as Record<string, unknown>);
  const isEdit = verdict === 'approve' && edit !== undefined && stringify(edit) !== stringify(asked.input);
  const result = resultIn(input);
  const text = typeof result === 'string' ? result : JSON.stringify(result);
  return {
    verdict,
    reason: reasonIn(input),
    by: typeof by === 'string' ? oneLine(by, 200) : undefined,
    nonce: typeof nonce === 'string' ? nonce : undefined,
    edit: isEdit ? { input: edit } : undefined,
    answer:
      verdict === 'answer'
        ? { text: text.trim() ? text : '(no output)', isError: isError === true }
        : undefined,
  };
}

export const reasonIn = (input: unknown): string =>
  isRecord(input) && typeof input.reason === 'string' ? cut(input.reason, 2000) : '';

/** The client says when it decided, since a worker may come to the signal only after the deadline. */
export const decidedAt = (input: unknown): number | undefined =>
  isRecord(input) && typeof input.at === 'number' ? input.at : undefined;

/** The calls that wait for a person. Only subagents can wait for both kinds at once. */
export type Pending = Pick<Report, 'pendingApprovals' | 'pendingCalls'>;

export const pendingOf = (wanted: Wanted, calls: PendingApproval[]): Pending =>
  wanted === 'approval' ? { pendingApprovals: calls } : { pendingCalls: calls };

/** Those that a verdict can decide. */
export const openTo = (verdict: Verdict, { pendingApprovals = [], pendingCalls = [] }: Pending) => [
  ...(fits(verdict, 'approval') ? pendingApprovals : []),
  ...(fits(verdict, 'answer') ? pendingCalls : []),
];

/** The message is stored again at each decision, so it must not grow with the calls. */
const TOOLS_NAMED = 10;

export function waitingFor({ pendingApprovals, pendingCalls }: Pending): Standing {
  const named = (calls?: PendingApproval[]) =>
    calls &&
    someOf(
      calls.map(({ tool }) => tool),
      TOOLS_NAMED,
    );
  const tools = withoutUndefined({ approve: named(pendingApprovals), answer: named(pendingCalls) });
  return withoutUndefined({
    ...waiting({ code: 'waiting-for-person', ...tools }),
    pendingApprovals,
    pendingCalls,
  });
}

/** What a run waits for first. */
export function requestIn(standing: object): { wanted: Wanted; pending: PendingApproval[] } | undefined {
  const { pendingApprovals, pendingCalls } = standing as Pending;
  if (pendingApprovals) return { wanted: 'approval', pending: pendingApprovals };
  return pendingCalls && { wanted: 'answer', pending: pendingCalls };
}

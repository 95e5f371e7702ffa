// What a person can send a run. A signal that was typed into the Temporal UI can hold anything.
import stringify from 'safe-stable-stringify';
import { isRecord } from '../json';
import { cut, oneLine, sizeOf } from '../text';
import { textProblem } from './limits';
import type { PendingApproval, Report, Standing } from './report';

export const SIGNALS = {
  steer: 'steer',
  approve: 'approve',
  deny: 'deny',
  answer: 'answer',
  send: 'send',
} as const;

export type Verdict = 'approve' | 'deny' | 'answer';

export const isVerdict = (signal: string): signal is Verdict =>
  signal === SIGNALS.approve || signal === SIGNALS.deny || signal === SIGNALS.answer;

export const PAST = { approve: 'approved', deny: 'denied', answer: 'answered' } as const;

/** What a call waits for. Either kind can be denied. */
export type Wanted = 'approval' | 'answer';

export const fits = (verdict: Verdict, wanted: Wanted): boolean =>
  verdict === 'deny' || (verdict === 'answer') === (wanted === 'answer');

/** The most for an answer, and for edited arguments. */
export const MAX_DECISION_BYTES = 256 * 1024;

export const MAX_MESSAGE_BYTES = 32 * 1024;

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

/** The text of a `steer` signal, which is text or `{ text }`, or what is wrong with it. */
export function steerOf(input: unknown): { text: string } | { problem: string } {
  const text = typeof input === 'object' ? (input as { text?: unknown } | null)?.text : input;
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  return problem ? { problem } : { text: text as string };
}

const CALL_ID = /^\s*call\W?\d+\W\d+\s*$/i;
const NAMES_A_CALL = /^((tool.?)?call.?)?(ids?)?$/i;
const NAMES_A_TOOL = /^tool(.?name)?$/i;
const NAMES_ARGUMENTS = /^(input|arg(ument)?s)$/i;
const NAMES_A_VERDICT =
  /^((is.?)?approv(ed?|al)|allow(ed)?|ok|yes|accept(ed)?|confirm(ed)?|decision|verdict|action|answer|status)$/i;
const NAMES_A_DENIAL = /^(is.?)?(den(y|ied)|reject(ed)?|refused?|declined?)$/i;

const isNo = (value: unknown) =>
  /^"?(false|0\b|null|not?\b|den|reject|refus|declin)/i.test(stringify(value) ?? '');

type Field = [key: string, value: unknown];

function callIdsIn(value: unknown, depth = 3): unknown[] {
  if (typeof value === 'string') return CALL_ID.test(value) ? [value] : [];
  if (typeof value !== 'object' || value === null || depth === 0) return [];
  return Object.values(value).flatMap((inner) => callIdsIn(inner, depth - 1));
}

function callsNamedBy([key, value]: Field): unknown[] {
  if (['reason', 'by', 'result'].includes(key) || NAMES_ARGUMENTS.test(key) || value === undefined) return [];
  return NAMES_A_CALL.test(key) ? [value].flat() : callIdsIn(value);
}

/** An approval that also says no, or names another tool or other arguments, is a slip whichever half was meant. */
function contradicts([key, value]: Field, { tool, input }: PendingApproval): boolean {
  if (NAMES_A_TOOL.test(key)) return value !== tool;
  if (NAMES_ARGUMENTS.test(key)) return stringify(value) !== stringify(input);
  if (NAMES_A_DENIAL.test(key)) return !isNo(value);
  return NAMES_A_VERDICT.test(key) && isNo(value);
}

/** The pending call that a decision means. One that names any other call, under whatever key, means none. */
export function callMeant(input: unknown, pending: PendingApproval[], verdict: Verdict): string | undefined {
  if (verdict === 'answer' && !isAnswer(input)) return undefined;
  const fields: Field[] = isRecord(input)
    ? Object.entries(input)
    : [[verdict === 'answer' ? 'result' : 'call', input ?? undefined]];
  const named = fields.flatMap(callsNamedBy);
  const [call, other] = pending.filter(({ id }) => named.every((name) => name === id));
  if (!call || other) return undefined;
  // Other arguments are an edit only beside the id of the call. Alone, they may have been meant to pick another.
  const isEdit = ([key, value]: Field) =>
    key === 'input' && named.length > 0 && isRecord(value) && sizeOf(value) <= MAX_DECISION_BYTES;
  const isSlip = verdict === 'approve' && fields.some((field) => !isEdit(field) && contradicts(field, call));
  return isSlip ? undefined : call.id;
}

const resultIn = (input: unknown) => (isRecord(input) ? input.result : input);

/** A call's id alone is a slip, and not that call's result. */
const isAnswer = (input: unknown) =>
  resultIn(input) !== undefined &&
  sizeOf(resultIn(input)) <= MAX_DECISION_BYTES &&
  !(typeof input === 'string' && CALL_ID.test(input));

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

/** The message is stored again at each decision, so it must not grow with the calls. */
const TOOLS_NAMED = 10;

export function waitingFor(wanted: Wanted, pending: PendingApproval[]): Standing {
  const tools = pending.slice(0, TOOLS_NAMED).map(({ tool }) => tool);
  const others = pending.length - tools.length;
  const calls = `${tools.join(', ')}${others > 0 ? ` and ${others} more` : ''}`;
  return wanted === 'approval'
    ? { status: 'waiting', message: `waiting for approval of ${calls}`, pendingApprovals: pending }
    : { status: 'waiting', message: `waiting for an answer to ${calls}`, pendingCalls: pending };
}

/** The inverse of `waitingFor`. */
export function requestIn(standing: object): { wanted: Wanted; pending: PendingApproval[] } | undefined {
  const { pendingApprovals, pendingCalls } = standing as Pick<Report, 'pendingApprovals' | 'pendingCalls'>;
  if (pendingApprovals) return { wanted: 'approval', pending: pendingApprovals };
  return pendingCalls && { wanted: 'answer', pending: pendingCalls };
}

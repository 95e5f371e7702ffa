// How earlier formats told which call a decision meant. Their histories replay against this.
import stringify from 'safe-stable-stringify';
import { isRecord } from '../json';
import type { PendingApproval } from '../run/report';
import { sizeOf } from '../text';
import { MAX_DECISION_BYTES, resultIn, type Decision, type Verdict } from './decisions';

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

/** It passed over any key that did not name another call, or contradict the decision. */
export function callMeantInFormat2(
  input: unknown,
  pending: PendingApproval[],
  verdict: Verdict,
): string | undefined {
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

/** A call's id alone is a slip, and not that call's result. */
const isAnswer = (input: unknown) =>
  resultIn(input) !== undefined &&
  sizeOf(resultIn(input)) <= MAX_DECISION_BYTES &&
  !(typeof input === 'string' && CALL_ID.test(input));

/** It saw only the key `call`. */
export function callMeantInFormat1(input: unknown, pending: PendingApproval[]): string | undefined {
  const call = typeof input === 'object' ? (input as Decision | null)?.call : input;
  return (call === undefined && pending.length === 1 ? pending[0] : pending.find(({ id }) => id === call))
    ?.id;
}

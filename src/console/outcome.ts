// What became of a call, in a reader's words. The model is told "error: permission" of every call that was held back.
import type { ResultCode } from '../core/tools/error-classes';
import type { TimelineCall } from '../history/run/timeline';
import type { Outcome } from './shapes';

const HELD: Partial<Record<ResultCode, string>> = {
  denied: 'Denied by a person',
  expired: 'Not approved in time',
  unanswered: 'Not answered in time',
  withdrawn: 'Withdrawn by a new message',
  repeated: 'Not repeated',
  recorded: 'Not repeated',
  loop: 'Refused by the loop guard',
  hook: 'Blocked by a hook',
};

/** Undefined for a call that has no result. */
export function outcomeOf({ sent, attempts }: TimelineCall): Outcome | undefined {
  const own = attempts.at(-1)?.outcome?.result;
  const result = sent ?? own;
  if (!result) return undefined;
  const { status, text, code } = result;
  const said = { text, advice: sent?.advice, notes: sent?.notes ?? [] };
  const how = own?.status === 'error' ? own.outcome : undefined;
  if (code ?? how === 'refused')
    return {
      label: HELD[code ?? 'hook'] ?? (how === 'refused' ? HELD.hook! : 'Not run'),
      tone: 'held',
      ...said,
    };
  if (status !== 'error')
    return { label: status === 'ok' ? 'Tool result' : 'Tool found nothing', tone: 'good', ...said };
  return {
    label: how === 'invalid' ? 'Invalid arguments' : errorLabel(result.errorClass),
    tone: 'bad',
    ...said,
  };
}

function errorLabel(errorClass = 'unknown'): string {
  if (errorClass === 'worker_lost') return 'Interrupted';
  return errorClass === 'unknown' ? 'Tool error' : `Tool error (${errorClass.replaceAll('_', ' ')})`;
}

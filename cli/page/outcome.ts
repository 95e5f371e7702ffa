// What became of a call, in a reader's words. The model is told "error: permission" of every call that was held back.
import type { Rulebook } from '../../src/core/rulebook';
import type { ToolResult } from '../../src/core/tools/results';
import { NOTE_PREFIX } from '../../src/core/transcript/messages';
import type { TimelineCall } from '../../src/history/run/timeline';

export interface Outcome {
  label: string;
  tone: 'good' | 'held' | 'bad';
  text: string;
  /** What loopfuse told the model to do next. */
  advice?: string;
  /** What loopfuse added, such as the guard's warning. */
  notes: string[];
}

const NOTE = `\n\n${NOTE_PREFIX}`;
const NEXT = '\nNext: ';

/** Undefined for a call that has no result. */
export function outcomeOf({ sent, attempts }: TimelineCall, book: Rulebook): Outcome | undefined {
  const own = attempts.at(-1)?.outcome?.result;
  if (sent === undefined) return own && outcomeOfOwn(own);
  const bodyAt = sent.indexOf('\n') + 1;
  // Whatever the tool itself wrote is no note of loopfuse's, however it looks.
  const ownText = own && sent.startsWith(own.text, bodyAt) ? own.text : '';
  const [rest = '', ...notes] = sent.slice(bodyAt + ownText.length).split(NOTE);
  const [status, body] = [sent.slice(0, bodyAt - 1), ownText + rest];
  if (notes.includes(book.people.recorded)) return { label: 'Not repeated', tone: 'held', text: body, notes };
  if (status === 'ok') return { label: 'Tool result', tone: 'good', text: body, notes };
  if (status === 'no_results') {
    const text = body.slice(0, body.lastIndexOf('\n'));
    return { label: 'Tool found nothing', tone: 'good', text, notes };
  }
  const adviceAt = body.lastIndexOf(NEXT);
  const [text, advice] =
    adviceAt < 0 ? [body] : [body.slice(0, adviceAt), body.slice(adviceAt + NEXT.length)];
  if (own?.status === 'error' && ownText) return { ...outcomeOfOwn(own), advice, notes };
  const prefix = book.says.notRun('');
  if (status !== 'error: permission' || !text.startsWith(prefix))
    return { label: errorLabel(status.replace('error: ', '')), tone: 'bad', text, advice, notes };
  return { label: heldBy(advice ?? '', book), tone: 'held', text, advice, notes };
}

function outcomeOfOwn(result: ToolResult): Outcome {
  const said = { text: result.text, notes: [] };
  if (result.status !== 'error')
    return { label: result.status === 'ok' ? 'Tool result' : 'Tool found nothing', tone: 'good', ...said };
  if (result.outcome === 'refused') return { label: 'Blocked by a hook', tone: 'held', ...said };
  const label = result.outcome === 'invalid' ? 'Invalid arguments' : errorLabel(result.errorClass);
  return { label, tone: 'bad', ...said };
}

function errorLabel(errorClass: string): string {
  if (errorClass === 'worker_lost') return 'Interrupted';
  return errorClass === 'unknown' ? 'Tool error' : `Tool error (${errorClass.replaceAll('_', ' ')})`;
}

function heldBy(advice: string, { says, people }: Rulebook): string {
  const labels: [{ advice: string }, string][] = [
    [says.denied(''), 'Denied by a person'],
    [says.expired(0), 'Not approved in time'],
    [people.unanswered(0), 'Not answered in time'],
    [people.withdrawn, 'Withdrawn by a new message'],
    [says.onlyOnce, 'Not repeated'],
  ];
  const byGuard = Object.values(says.alarms).some((alarm) => advice.startsWith(alarm.advice));
  if (byGuard) return 'Refused by the loop guard';
  return labels.find(([said]) => said.advice === advice)?.[1] ?? 'Not run';
}

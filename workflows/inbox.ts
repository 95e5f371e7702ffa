import { defineSignal, setHandler } from '@temporalio/workflow';
import { NEW_GUARD } from '../src/core/guard';
import { textProblem } from '../src/core/limits';
import { userMessage } from '../src/core/messages';
import { MAX_MESSAGE_BYTES, SIGNALS } from '../src/core/operator';
import { sizeOf } from '../src/core/text';
import type { Run } from './run';

/** The inbox travels in one payload, with the pending messages. */
const MAX_INBOX_BYTES = 256 * 1024;

/** Takes `steer` signals: text, or `{ text }`. A signal cannot be refused, so a bad one is logged. */
export function openInbox(run: Run): void {
  const { state } = run;
  setHandler(defineSignal<[unknown]>(SIGNALS.steer), (input) => {
    const text = typeof input === 'object' ? (input as { text?: unknown } | null)?.text : input;
    const problem =
      textProblem('message', text, MAX_MESSAGE_BYTES) ??
      (sizeOf([state.inbox, text]) > MAX_INBOX_BYTES && 'Too many are waiting.');
    if (problem) run.step({ kind: 'run', decision: 'continue', message: `ignored a steer: ${problem}` });
    else state.inbox = [...state.inbox, text as string];
  });
}

/** Adds what people have said to the next request. */
export function readInbox(run: Run): void {
  const { state } = run;
  if (state.inbox.length === 0 || state.paused) return;
  state.pending = [...state.pending, ...state.inbox.map(userMessage)];
  state.inbox = [];
  state.guard = NEW_GUARD;
  run.step({ kind: 'run', decision: 'continue', message: 'steered by a person' });
}

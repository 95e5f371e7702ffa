import { defineSignal, setHandler } from '@temporalio/workflow';
import { NEW_GUARD } from '../src/core/guard';
import { userMessage } from '../src/core/messages';
import { SIGNALS, steerOf } from '../src/core/operator';
import { sizeOf } from '../src/core/text';
import type { Run } from './run';

/** The inbox travels in one payload, with the pending messages. */
const MAX_INBOX_BYTES = 256 * 1024;

/** Takes `steer` signals. A signal cannot be refused, so a bad one is logged. */
export function openInbox(run: Run): void {
  const { state } = run;
  setHandler(defineSignal<[unknown]>(SIGNALS.steer), (input) => {
    const steer =
      sizeOf([state.inbox, input]) > MAX_INBOX_BYTES ? { problem: 'Too much is waiting.' } : steerOf(input);
    if ('text' in steer) state.inbox = [...state.inbox, steer.text];
    else run.step({ kind: 'run', decision: 'continue', message: `ignored a steer: ${steer.problem}` });
  });
}

/** Adds what people have said to the next request. */
export function readInbox(run: Run): void {
  const { state } = run;
  if (state.inbox.length === 0 || state.paused) return;
  state.pending = [...state.pending, ...state.inbox.map(userMessage)];
  run.steersRead += state.inbox.length;
  state.inbox = [];
  state.guard = NEW_GUARD;
  run.step({ kind: 'run', decision: 'continue', message: 'steered by a person' });
}

// What a run does with each signal. A signal cannot be refused, so a bad one is logged and shown.
import { POOL_SIGNALS } from '../src/core/budget/pool';
import {
  callMeant,
  callMeantInFirstRelease,
  decidedAt,
  reasonIn,
  SIGNALS,
  steerOf,
  type Verdict,
} from '../src/core/run/signals';
import { inboxRead, steered } from '../src/core/run/transitions/lifecycle';
import { oneLine, sizeOf } from '../src/core/text';
import type { Run } from './run';

/** The inbox travels in one payload, with the pending messages. */
const MAX_INBOX_BYTES = 256 * 1024;

/** The handlers are always set, because Temporal would otherwise keep a stray approval for the next request. */
export function listen(run: Run): void {
  const { runtime } = run;
  runtime.onSignal(SIGNALS.approve, (input) => decide(run, 'approve', input));
  runtime.onSignal(SIGNALS.deny, (input) => decide(run, 'deny', input));
  runtime.onSignal(POOL_SIGNALS.answer, (input) => run.pool.hear(input, runtime.now()));
  runtime.onSignal(SIGNALS.steer, (input) => steer(run, input));
  runtime.onOtherSignal((name) =>
    ignore(run, `ignored "${oneLine(name, 60)}": a run takes only the signals steer, approve and deny`),
  );
}

const note = (run: Run, message: string) => run.step({ kind: 'run', decision: 'continue', message });

function ignore(run: Run, message: string): void {
  note(run, message);
  run.showIgnored(message);
}

function steer(run: Run, input: unknown): void {
  const full = sizeOf([run.state.inbox, input]) > MAX_INBOX_BYTES;
  const said = full ? { problem: 'Too many messages are waiting to be read.' } : steerOf(input);
  if ('text' in said) run.apply(steered, said.text);
  else ignore(run, `ignored a steer: ${said.problem}`);
}

/** Adds what people have said to the next request. */
export function readInbox(run: Run): void {
  const { inbox, paused } = run.state;
  if (inbox.length === 0 || paused) return;
  run.steersRead += inbox.length;
  run.apply(inboxRead);
  note(run, 'steered by a person');
}

function decide(run: Run, verdict: Verdict, input: unknown): void {
  const { runtime, approvals } = run;
  const open = approvals.openAt(decidedAt(input) ?? runtime.now());
  const [meant, formerlyMeant] = [callMeant(input, open, verdict), callMeantInFirstRelease(input, open)];
  const call = meant === formerlyMeant || runtime.patched('strict-decisions') ? meant : formerlyMeant;
  if (!call) return ignore(run, `ignored "${verdict}": it does not name one call that is waiting`);
  note(run, `${call} ${verdict === 'approve' ? 'approved' : 'denied'}`);
  approvals.decide(call, { verdict, reason: reasonIn(input) });
}

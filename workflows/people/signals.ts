// What a run does with each signal. A signal cannot be refused, so a bad one is logged and shown.
import { POOL_SIGNALS } from '../../src/core/budget/pool';
import { JOB_SIGNALS } from '../../src/core/job/loan';
import { actIn } from '../../src/core/people/acts';
import {
  callMeant,
  decidedAt,
  decidedIn,
  fits,
  spelledOut,
  type Verdict,
} from '../../src/core/people/decisions';
import { callMeantInFormat1, callMeantInFormat2 } from '../../src/core/people/old-decisions';
import type { Memo } from '../../src/core/run/display';
import type { Fact } from '../../src/core/run/facts';
import type { PendingApproval } from '../../src/core/run/report';
import { SIGNALS, steerOf, WORKER_SIGNALS } from '../../src/core/run/signals';
import { inboxRead, steered, steerSigned } from '../../src/core/run/transitions';
import { oneLine, sizeOf } from '../../src/core/text';
import { takeMessage, takeResume } from '../conversation/messages';
import { hearGrant } from '../job/item';
import type { Run } from '../run';
import { takeBill, takeStop } from '../conversation/stop';

/** The inbox travels in one payload, with the pending messages. */
const MAX_INBOX_BYTES = 256 * 1024;

/** The handlers are always set, because Temporal would otherwise keep a stray approval for the next request. */
export function listen(run: Run): void {
  const { runtime } = run;
  runtime.onSignal(SIGNALS.approve, (input) => decide(run, 'approve', input));
  runtime.onSignal(SIGNALS.deny, (input) => decide(run, 'deny', input));
  runtime.onSignal(POOL_SIGNALS.answer, (input) => run.pool.hear(input, runtime.now()));
  if (run.state.job) runtime.onSignal(JOB_SIGNALS.answer, (input) => hearGrant(run, input));
  runtime.onSignal(SIGNALS.steer, (input) => steer(run, input));
  const unknown = (name: string) =>
    run.ignore({ code: 'unknown-signal', signal: oneLine(name, 60), known: Object.keys(SIGNALS) });
  // Version 0.1.0 ignored these two.
  const added = (name: string, handler: (input: unknown) => void) =>
    runtime.onSignal(name, (input) => (runtime.patched('conversations') ? handler(input) : unknown(name)));
  added(SIGNALS.answer, (input) => decide(run, 'answer', input));
  added(SIGNALS.send, (input) => {
    const as = run.state.parent ? 'subagent' : run.state.job && 'item';
    const cause: Fact | undefined = as ? { code: 'takes-no-messages', as } : takeMessage(run, input);
    if (cause) run.ignore({ code: 'ignored-message', cause });
  });
  runtime.onSignal(SIGNALS.resume, (input) =>
    run.isCurrent ? takeResume(run, input) : unknown(SIGNALS.resume),
  );
  runtime.onSignal(SIGNALS.stop, (input) => (run.isCurrent ? takeStop(run, input) : unknown(SIGNALS.stop)));
  runtime.onSignal(WORKER_SIGNALS.billed, (input) => takeBill(run, input));
  runtime.onSignal(WORKER_SIGNALS.watched, (attempt) => {
    if (run.isCurrent) runtime.show({ memo: { watched: oneLine(String(attempt), 200) } satisfies Memo });
  });
  runtime.onSignal(WORKER_SIGNALS.slow, () => run.catchUp());
  runtime.onSignal(WORKER_SIGNALS.act, (input) =>
    run.isCurrent ? run.noteAct(actIn(input)) : unknown(WORKER_SIGNALS.act),
  );
  run.family.listen();
  runtime.onOtherSignal(unknown);
}

function steer(run: Run, input: unknown): void {
  const full = sizeOf([run.state.inbox, input]) > MAX_INBOX_BYTES;
  const said = full ? { problem: 'Too many messages are waiting to be read.' } : steerOf(input);
  if ('problem' in said) return run.ignore({ code: 'ignored-steer', text: said.problem });
  run.apply(steered, said.text);
  if (said.by) run.apply(steerSigned, said.by);
}

/** Adds what people have said to the next request. */
export function readInbox(run: Run): void {
  const { inbox, steeredBy, paused } = run.state;
  if (inbox.length === 0 || paused) return;
  run.steersRead += inbox.length;
  run.apply(inboxRead);
  run.note({ code: 'steered', ...(steeredBy && { by: steeredBy.join(', ') }) });
}

function decide(run: Run, verdict: Verdict, input: unknown): void {
  const { runtime, requests, family } = run;
  const own = fits(verdict, requests.wanted) ? requests.openAt(decidedAt(input) ?? runtime.now()) : [];
  const asked = run.isCurrent
    ? callMeant(input, [...own, ...family.openTo(verdict)], verdict)
    : formerlyMeant(run, input, own, verdict);
  if ('problem' in asked) return run.ignore({ code: 'ignored-decision', verdict, text: asked.problem });
  if (!own.includes(asked)) return family.passOn(verdict, asked.id, spelledOut(input, verdict));
  const decided = decidedIn(input, verdict, asked);
  if (decided.edit && !runtime.patched('edited-approvals')) decided.edit = undefined;
  if (!decided.edit) run.noteDecision(asked.id, decided);
  requests.decide(asked.id, decided);
}

function formerlyMeant({ runtime }: Run, input: unknown, open: PendingApproval[], verdict: Verdict) {
  const [second, first] = [callMeantInFormat2(input, open, verdict), callMeantInFormat1(input, open)];
  const call = second === first || runtime.patched('strict-decisions') ? second : first;
  return open.find(({ id }) => id === call) ?? { problem: 'it does not name one call that is waiting' };
}

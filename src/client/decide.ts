// Approves, denies or answers a call. A signal cannot be refused, so the journal is read to learn whether it took hold.
import { randomUUID } from 'node:crypto';
import { sleep } from '../clock';
import { UsageError } from '../core/errors';
import {
  decisionProblem,
  openTo,
  reasonIn,
  requestIn,
  waitingFor,
  type Decision,
  type Verdict,
} from '../core/people/decisions';
import { decisionText } from '../core/run/facts';
import type { PendingApproval } from '../core/run/report';
import { SIGNALS } from '../core/run/signals';
import { ownerOf } from '../core/subagents/family';
import { decisionsOf, readDecisions, type Held } from '../history/run/decisions';
import { readRun, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';

export interface DecidedCall extends PendingApproval {
  /** A worker has acted on the decision. If false, it is stored for the next worker. */
  confirmed: boolean;
}

/** How long a worker has to act on a decision. */
const CONFIRM_MS = 5000;
/** Temporal keeps a signal out of the history while a workflow task is in flight, which can take 10 s to time out. */
const APPEAR_MS = 15_000;
const LOOK_EVERY_MS = { first: 20, most: 500 };

const LOST = { code: 'already-decided' };
const NOT_WAITING = { code: 'not-waiting' };

export async function decide(
  store: Store,
  id: string,
  verdict: Verdict,
  decision: Decision,
): Promise<DecidedCall> {
  const problem = decisionProblem(decision, verdict);
  if (problem) throw new UsageError(`Cannot ${verdict}: ${problem}.`);
  const view = await readRun(store, id, { text: false });
  const pending = openTo(verdict, view.report);
  const [meant, other] = pending.filter((each) => decision.call === undefined || each.id === decision.call);
  if (!meant || other) throw await refusal(store, view, verdict, decision.call, pending);
  const { run, call } = ownerOf(view.report.id, meant.id);
  if (run !== view.report.id)
    return { ...(await decide(store, run, verdict, { ...decision, call })), id: meant.id };

  const sent = { ...decision, call, reason: reasonIn(decision), at: store.clock.now(), nonce: randomUUID() };
  if (!(await store.signal(view.description.workflowId, SIGNALS[verdict], sent)))
    throw await refusal(store, view, verdict, call, []);
  return { ...meant, confirmed: await confirm(store, view, call, sent.nonce) };
}

/** Whether a worker has acted on this decision. Throws if it will never count. */
async function confirm(store: Store, view: RunView, call: string, nonce: string): Promise<boolean> {
  const { journal, report } = view;
  const { workflowId, runId } = journal.execution;
  const began = store.clock.now();
  for (let pauseMs = LOOK_EVERY_MS.first; ; pauseMs = Math.min(2 * pauseMs, LOOK_EVERY_MS.most)) {
    // First, so that the journal of an execution that is seen closed is whole.
    const execution = await store.describe(workflowId, runId);
    const { held, passedOver, receipts, over } = await readDecisions(journal, call);
    const refused = receipts.find(({ of }) => of === nonce)?.refused;
    if (refused)
      throw new UsageError(`Cannot approve ${call} with those arguments, so it still waits. ${refused}`);
    const first = held.find((each) => each.call === call);
    if (first && first.nonce !== nonce)
      throw new UsageError(`Another decision on "${report.id}" came first. ${holds(first)}`, LOST);
    if (first?.confirmed) return true;
    if (over || execution?.status !== 'RUNNING') {
      throw new UsageError(
        `The decision on ${call} came too late: the request has expired or been withdrawn, or the run "${report.id}" has ended.`,
        NOT_WAITING,
      );
    }
    if (passedOver.includes(nonce))
      throw new UsageError(
        `The decision on ${call} did not count: it came while another's edit was being checked, or after the deadline. If the call still waits, decide again.`,
      );
    if (store.clock.now() - began >= (first ? CONFIRM_MS : APPEAR_MS)) return false;
    if (first && (await execution.missingWorker(report.agent))) return false;
    await sleep(store.clock, pauseMs);
  }
}

/** An edit holds only once it has passed the tool's checks. */
const holds = ({ call, verdict, by, edit, confirmed }: Held) =>
  `${call} was ${decisionText({ verdict, by })}${edit ? ' with other arguments' : ''}, and that decision holds${edit && !confirmed ? ' if the tool accepts them' : ''}.`;

/** Why there is nothing to decide, with the decision that was made instead if there is one. */
async function refusal(
  store: Store,
  { report, journal }: RunView,
  verdict: Verdict,
  call: string | undefined,
  pending: PendingApproval[],
): Promise<UsageError> {
  const { id } = report;
  const what = verdict === 'answer' ? 'an answer' : 'approval';
  const owner = call === undefined ? undefined : ownerOf(id, call);
  const below = owner && owner.run !== id && (await decisionsOf(store, owner.run, owner.call));
  const { held } = below || (await readDecisions(journal, owner?.call));
  const made = held.findLast((each) => call === undefined || each.call === owner?.call);
  const other = requestIn(report);
  if (other && !(call && made) && openTo(verdict, report).length === 0) {
    const fix = other.wanted === 'answer' ? 'Answer or deny it.' : 'Approve or deny it.';
    return new UsageError(
      `Nothing in "${id}" is waiting for ${what}: it is ${waitingFor(report).message}. ${fix}`,
    );
  }
  const choices = pending.map((each) => `${each.id} (${each.tool})`).join(', ');
  if (pending.length > 0 && !call)
    return new UsageError(`Several calls are waiting: name one of ${choices}.`);
  const [instead, code] = made ? [` ${holds(made)}`, LOST] : ['', NOT_WAITING];
  if (pending.length > 0)
    return new UsageError(
      `No call "${call}" is waiting for ${what}: choose from ${choices}.${instead}`,
      code,
    );
  return new UsageError(
    `Nothing in "${id}" is waiting for ${what}: any request has been decided, has expired or been withdrawn, or the run has ended.${instead}`,
    code,
  );
}

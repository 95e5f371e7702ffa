// Approves, denies or answers a call. A signal cannot be refused, so the journal is read to learn whether it took hold.
import { randomUUID } from 'node:crypto';
import { sleep } from '../clock';
import { mistake, UsageError } from '../core/errors';
import { isOpen, type PendingApproval } from '../core/run/report';
import { isRecord } from '../core/json';
import {
  callMeant,
  fits,
  MAX_DECISION_BYTES,
  PAST,
  reasonIn,
  requestIn,
  SIGNALS,
  waitingFor,
  type Decision,
  type Verdict,
} from '../core/run/signals';
import { sizeOf } from '../core/text';
import { readDecisions, type Held } from '../history/decisions';
import { readRun, type RunView } from '../history/runs';
import type { Store } from '../history/store';

export interface DecidedCall extends PendingApproval {
  /** A worker has acted on the decision. If false, it is stored for the next worker. Not enumerable. */
  readonly confirmed: boolean;
}

/** How long a worker has to act on a decision. */
const CONFIRM_MS = 5000;
/** Temporal keeps a signal out of the history while a workflow task is in flight, which can take 10 s to time out. */
const APPEAR_MS = 15_000;
const LOOK_EVERY_MS = { first: 20, most: 500 };

export async function decide(
  store: Store,
  id: string,
  verdict: Verdict,
  decision: Decision,
): Promise<DecidedCall> {
  checkDecision(verdict, decision);
  const view = await readRun(store, id, { text: false });
  const request = requestIn(view.report);
  const pending = request && fits(verdict, request.wanted) ? request.pending : [];
  const call = callMeant({ call: decision.call }, pending, 'deny');
  const approval = pending.find((each) => each.id === call);
  if (!approval) throw await refusal(view, verdict, decision.call, pending);
  const sent = { ...decision, call, reason: reasonIn(decision), at: store.clock.now(), nonce: randomUUID() };
  if (!(await store.signal(view.description.workflowId, SIGNALS[verdict], sent)))
    throw await refusal(view, verdict, call, []);
  const confirmed = await confirm(store, view, approval.id, sent.nonce);
  // Programs compare the result with the pending approval, and an enumerable field would make the two differ.
  return Object.defineProperty({ ...approval }, 'confirmed', { value: confirmed }) as DecidedCall;
}

function checkDecision(verdict: Verdict, { input, result, by }: Decision): void {
  if (by !== undefined && typeof by !== 'string') throw new UsageError('Cannot decide: "by" must be text.');
  if (input !== undefined && !isRecord(input))
    throw new UsageError('Cannot approve: "input" must be an object that holds all of the arguments.');
  if (verdict === 'answer' && result === undefined) throw new UsageError('Cannot answer: give the result.');
  if (sizeOf(input ?? result ?? '') > MAX_DECISION_BYTES)
    throw new UsageError(`Cannot ${verdict}: that is over the limit of ${MAX_DECISION_BYTES / 1024} KB.`);
}

/** Whether a worker has acted on this decision. Throws if it will never count. */
async function confirm(store: Store, view: RunView, call: string, nonce: string): Promise<boolean> {
  const { journal, report } = view;
  const { workflowId, runId } = journal.execution;
  const began = store.clock.now();
  for (let pauseMs = LOOK_EVERY_MS.first; ; pauseMs = Math.min(2 * pauseMs, LOOK_EVERY_MS.most)) {
    // First, so that the journal of an execution that is seen closed is whole.
    const execution = await store.describe(workflowId, runId);
    const { held, receipts, over } = await readDecisions(journal, call);
    const refused = receipts.find(({ of }) => of === nonce)?.refused;
    if (refused)
      throw new UsageError(`Cannot approve ${call} with those arguments, so it still waits. ${refused}`);
    const first = held.find((each) => each.call === call);
    if (first && first.nonce !== nonce)
      throw new UsageError(`Another decision on "${report.id}" came first. ${holds(first)}`);
    if (first?.confirmed) return true;
    if (over || execution?.status !== 'RUNNING') {
      throw new UsageError(
        `The decision on ${call} came too late: the request has expired or been withdrawn, or the run "${report.id}" has ended.`,
      );
    }
    if (store.clock.now() - began >= (first ? CONFIRM_MS : APPEAR_MS)) return false;
    if (first && (await execution.missingWorker(report.agent))) return false;
    await sleep(store.clock, pauseMs);
  }
}

const holds = ({ call, verdict }: Held) => `${call} was ${PAST[verdict]}, and that decision holds.`;

/** Why there is nothing to decide, with the decision that was made instead if there is one. */
async function refusal(
  { report, state, journal }: RunView,
  verdict: Verdict,
  call: string | undefined,
  pending: PendingApproval[],
): Promise<UsageError> {
  const { id } = report;
  const what = verdict === 'answer' ? 'an answer' : 'approval';
  const other = requestIn(report);
  if (other && !fits(verdict, other.wanted)) {
    const fix = other.wanted === 'answer' ? 'Answer or deny it.' : 'Approve or deny it.';
    return new UsageError(
      `Nothing in "${id}" is waiting for ${what}: it is ${waitingFor(other.wanted, other.pending).message}. ${fix}`,
    );
  }
  const choices = pending.map((each) => `${each.id} (${each.tool})`).join(', ');
  if (pending.length > 0 && !call)
    return new UsageError(`Several calls are waiting: name one of ${choices}.`);
  const { held } = await readDecisions(journal, call);
  const made = held.findLast((each) => call === undefined || each.call === call);
  const instead = made ? ` ${holds(made)}` : '';
  if (pending.length > 0)
    return new UsageError(`No call "${call}" is waiting for ${what}: choose from ${choices}.${instead}`);
  if (isOpen(report) && state?.rules.tools.some(({ subagent }) => subagent)) {
    return mistake(
      `Nothing in "${id}" itself is waiting for ${what}.${instead} A subagent's call is decided under its own id:`,
      {
        code: `see client.list({ parent: "${id}", status: "waiting" }).`,
        cli: 'see loopfuse list --status waiting.',
      },
    );
  }
  return new UsageError(
    `Nothing in "${id}" is waiting for ${what}: any request has been decided, has expired or been withdrawn, or the run has ended.${instead}`,
  );
}

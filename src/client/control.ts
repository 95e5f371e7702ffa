// What a person can do to an open run. Signals wait in the history, so none of these needs a worker to be up.
import { mistake, UsageError } from '../core/errors';
import { textProblem } from '../core/run/limits';
import { isOpen, type PendingApproval } from '../core/run/report';
import {
  callMeant,
  MAX_MESSAGE_BYTES,
  reasonIn,
  SIGNALS,
  type Decision,
  type Verdict,
} from '../core/run/signals';
import { newest } from '../history/executions';
import { readRun } from '../history/runs';
import type { Store } from '../history/store';

export function checkMessage(text: string): void {
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  if (problem) throw new UsageError(problem);
}

export async function cancelRun(store: Store, id: string): Promise<void> {
  const { workflowId, status } = await newest(store, id);
  if (status === 'RUNNING') await store.cancel(workflowId);
}

export async function steerRun(store: Store, id: string, text: string): Promise<void> {
  checkMessage(text);
  if (await store.signal((await newest(store, id)).workflowId, SIGNALS.steer, text)) return;
  throw mistake(`The run "${id}" has ended: to go on with a message,`, {
    code: `use client.resume("${id}", { message }).`,
    cli: `use loopfuse resume ${id} MESSAGE.`,
  });
}

export async function decide(
  store: Store,
  id: string,
  verdict: Verdict,
  decision: Decision,
): Promise<PendingApproval> {
  const { report, description, state } = await readRun(store, id, { text: false });
  const pending = report.pendingApprovals ?? [];
  const call = callMeant(decision, pending, verdict);
  const approval = pending.find((each) => each.id === call);
  const sent = { call, reason: reasonIn(decision), at: store.clock.now() };
  if (approval && (await store.signal(description.workflowId, SIGNALS[verdict], sent))) return approval;

  const choices = pending.map((each) => `${each.id} (${each.tool})`).join(', ');
  if (pending.length === 0 && isOpen(report) && state?.rules.tools.some(({ subagent }) => subagent)) {
    throw mistake(
      `Nothing in "${id}" itself is waiting for approval. A subagent's call is decided under its own id:`,
      {
        code: `see client.list({ parent: "${id}", status: "waiting" }).`,
        cli: 'see loopfuse list --status waiting.',
      },
    );
  }
  if (approval || pending.length === 0) {
    throw new UsageError(
      `Nothing in "${id}" is waiting for approval: any request has been decided or has expired, or the run has ended.`,
    );
  }
  throw new UsageError(
    decision.call
      ? `No call "${decision.call}" is waiting for approval: choose from ${choices}.`
      : `Several calls are waiting: name one of ${choices}.`,
  );
}

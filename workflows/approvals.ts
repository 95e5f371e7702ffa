import { condition, defineSignal, isCancellation, setHandler } from '@temporalio/workflow';
import { decisionOf, SIGNALS } from '../src/core/operator';
import { RUNNING, type PendingApproval } from '../src/core/report';
import { NOT_REACHED, refusal, type ToolError } from '../src/core/results';
import { formatDuration } from '../src/core/text';
import type { Run } from './run';

export type Request = Omit<PendingApproval, 'expiresAt'>;

/** The calls of one run that wait for a person. */
export class Approvals {
  private pending: PendingApproval[] = [];
  /** `null` is an approval. */
  private readonly verdicts = new Map<string, ToolError | null>();

  // The handlers are always set, because Temporal would otherwise keep a stray signal for the next request.
  constructor(private readonly run: Run) {
    for (const name of [SIGNALS.approve, SIGNALS.deny]) {
      setHandler(defineSignal<[unknown]>(name), (input) => this.decide(name === SIGNALS.approve, input));
    }
  }

  /** Waits, at no cost, until every request is decided or has expired. Returns the results of those that must not run. */
  async ask(requests: Request[]): Promise<Map<string, ToolError | null>> {
    const { run } = this;
    await run.loan?.giveBack();
    const { approvalMs } = run.state.rules.timeouts;
    const deadline = Date.now() + approvalMs;
    this.verdicts.clear();
    this.pending = requests.map((request) => ({ ...request, expiresAt: new Date(deadline).toISOString() }));

    while (this.pending.length > 0 && Date.now() < deadline && !run.interruption) {
      const pendingApprovals = this.pending;
      const message = `waiting for approval of ${pendingApprovals.map(({ tool }) => tool).join(', ')}`;
      await run.record({ status: 'waiting', message, pendingApprovals });
      await condition(() => this.pending !== pendingApprovals, Math.max(1, deadline - Date.now()), {
        summary: message.slice(0, 120),
      }).catch((error) => {
        if (!isCancellation(error)) throw error;
      });
    }
    const expired = refusal(
      `nobody answered the request for approval within ${formatDuration(approvalMs)}, so it expired.`,
      'Say what is waiting for approval.',
    );
    for (const { id } of this.pending) this.verdicts.set(id, run.interruption ? NOT_REACHED : expired);
    this.pending = [];
    run.worked(0);
    run.show(RUNNING);
    return this.verdicts;
  }

  private decide(approved: boolean, input: unknown): void {
    // The client says when it decided, since a worker may come back to the signal only after the deadline.
    const stated = (input as { at?: unknown } | null)?.at;
    const at = typeof stated === 'number' ? stated : Date.now();
    const open = this.pending.filter(({ expiresAt }) => at < Date.parse(expiresAt));
    const { call, reason } = decisionOf(input, open);
    const message = call
      ? `${call} ${approved ? 'approved' : 'denied'}`
      : 'ignored a decision on a call that is not pending';
    this.run.step({ kind: 'run', decision: 'continue', message });
    if (!call) return;
    const denial = refusal(
      `a person denied this call.${reason && ` Their reason: ${reason}`}`,
      'Do not ask for the same call again. Go on without it, or explain.',
    );
    this.verdicts.set(call, approved ? null : denial);
    this.pending = this.pending.filter(({ id }) => id !== call);
  }
}

import type { PendingApproval } from '../../src/core/run/report';
import type { Verdict } from '../../src/core/run/signals';

export interface Decided {
  verdict: Verdict;
  reason: string;
}

/** The calls that wait for a person, and what has been decided about them. */
export class Approvals {
  pending: PendingApproval[] = [];
  private readonly decided = new Map<string, Decided>();

  ask(requests: PendingApproval[]): void {
    this.decided.clear();
    this.pending = requests;
  }

  openAt(time: number): PendingApproval[] {
    return this.pending.filter(({ expiresAt }) => time < Date.parse(expiresAt));
  }

  decide(call: string, decided: Decided): void {
    this.decided.set(call, decided);
    this.pending = this.pending.filter(({ id }) => id !== call);
  }

  /** Takes no more decisions, and gives those that were made. */
  close(): ReadonlyMap<string, Decided> {
    this.pending = [];
    return this.decided;
  }
}

import type { Decided, Wanted } from '../../src/core/people/decisions';
import type { PendingApproval } from '../../src/core/run/report';

/** The calls that wait for a person, and what has been decided about them. */
export class Requests {
  wanted: Wanted = 'approval';
  pending: PendingApproval[] = [];
  /** A message came before everything was decided. */
  withdrawn = false;
  private asked: PendingApproval[] = [];
  private readonly decided = new Map<string, Decided>();
  /** Approvals with new arguments, which count only once those have been checked. */
  private readonly edits = new Map<string, Decided>();

  ask(wanted: Wanted, requests: PendingApproval[]): void {
    this.decided.clear();
    this.edits.clear();
    [this.wanted, this.asked, this.pending, this.withdrawn] = [wanted, requests, requests, false];
  }

  openAt(time: number): PendingApproval[] {
    return this.pending.filter(({ expiresAt }) => time < Date.parse(expiresAt));
  }

  decide(call: string, decided: Decided): void {
    (decided.edit ? this.edits : this.decided).set(call, decided);
    this.pending = this.pending.filter(({ id }) => id !== call);
  }

  get nextEdit(): [call: string, Decided] | undefined {
    return [...this.edits][0];
  }

  /** A call whose edit is not valid waits again. */
  settleEdit(call: string, decided: Decided, isValid: boolean): void {
    this.edits.delete(call);
    if (isValid) this.decided.set(call, decided);
    else if (!this.withdrawn)
      this.pending = this.asked.filter((each) => each.id === call || this.pending.includes(each));
  }

  withdraw(): void {
    if (this.pending.length === 0 && this.edits.size === 0) return;
    [this.pending, this.withdrawn] = [[], true];
  }

  /** Takes no more decisions, and gives those that were made. */
  close(): ReadonlyMap<string, Decided> {
    this.pending = [];
    this.edits.clear();
    return this.decided;
  }
}

import type { LoanAnswer } from '../../src/core/budget/pool';

/** A run's latest request to its pool, and the answer to it. */
export class PoolExchange {
  /** Zero until this execution has asked. */
  serial = 0;
  answer?: LoanAnswer;
  answeredAt = 0;
  /** Why it is no use asking again. */
  problem?: 'pool-missing' | 'pool-busy';

  begin(now: number): number {
    this.answer = undefined;
    return (this.serial = Math.max(now, this.serial + 1));
  }

  /** What one pool has said says nothing about another. */
  forget(now: number): void {
    this.begin(now);
    this.problem = undefined;
  }

  hear(input: unknown, now: number): void {
    const answer = input as LoanAnswer | undefined;
    if (answer?.serial === this.serial) [this.answer, this.answeredAt] = [answer, now];
  }

  readonly isAnswered = (): boolean => this.answer !== undefined;
}

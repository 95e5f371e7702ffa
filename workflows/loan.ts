import { CancellationScope, condition, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { spent } from '../src/core/budget';
import { formatNano, type Nano } from '../src/core/money';
import { POOL_SIGNALS, type LoanAnswer, type LoanRequest } from '../src/core/pool';
import { RUNNING } from '../src/core/report';
import { chore } from './activities';
import type { Run } from './run';

const PROMPT_MS = 3000;
/** Asking again also starts a worker for the pool, should the last one have died. */
const ASK_AGAIN_MS = 15_000;
/** Counted in requests and not by the clock, so that an outage does not use it up. */
const MOST_ASKS = 60;

/** A run's dealings with its pool. */
export class Loan {
  private answer?: LoanAnswer;
  private answeredAt = 0;
  private serial = 0;
  private problem?: string;

  constructor(
    private readonly run: Run,
    private readonly pool: string,
  ) {
    setHandler(defineSignal<[LoanAnswer]>(POOL_SIGNALS.answer), (answer) => {
      if (answer.serial === this.serial) [this.answer, this.answeredAt] = [answer, Date.now()];
    });
  }

  /** What the run has been lent and has not spent. */
  get room(): Nano {
    const { loan, ledger } = this.run.state;
    return Math.max(0, loan.upTo - spent(ledger).nano);
  }

  /** Gets `want` if the pool has it, waiting while it is lent to others, or else what is left down to `atLeast`. */
  async borrow(want: Nano, atLeast: Nano, terms: Pick<LoanRequest, 'forLong'> = {}): Promise<void> {
    const { run } = this;
    if (this.room >= want || this.problem || this.justRefused(atLeast)) return;
    const send = this.request({ want, atLeast, ...terms });
    if ((await send()) && !(await this.answered(PROMPT_MS))) {
      await run.record({ status: 'waiting', message: `waiting for money from the pool "${this.pool}"` });
      for (let asks = 1; !this.problem && !(await this.answered(ASK_AGAIN_MS)); asks++) {
        if (asks < MOST_ASKS) await send();
        else this.problem = 'lent nothing within 15 minutes';
      }
      run.show(RUNNING);
    }
    run.worked(0);
    run.state.loan = { ...run.state.loan, upTo: run.state.loan.upTo + (this.answer?.granted ?? 0) };
  }

  /** Reports the spend and returns the rest, before a long wait or at the end. */
  async giveBack(): Promise<void> {
    const { loan, ledger } = this.run.state;
    if (this.serial === 0 && loan.upTo === loan.base && spent(ledger).nano === loan.base) return;
    await CancellationScope.nonCancellable(async () => {
      if (await this.request({ want: 0, atLeast: 0 })()) await this.answered(PROMPT_MS);
    });
  }

  /** Why the pool could not pay for a call. */
  refusal(needed: Nano): string {
    const { left = 0, limit = 0 } = this.answer ?? {};
    const has = `has ${formatNano(left)} of ${formatNano(limit)} left, and the next call could cost ${formatNano(needed)}`;
    return `The pool "${this.pool}" ${this.problem ?? has}.`;
  }

  private answered(withinMs: number): Promise<boolean> {
    return condition(() => this.answer !== undefined, withinMs);
  }

  /** Spares a busy pool a request that its last answer has settled. */
  private justRefused(atLeast: Nano): boolean {
    return (
      this.answer?.granted === 0 && this.answer.left < atLeast && Date.now() - this.answeredAt < PROMPT_MS
    );
  }

  private request(asked: Pick<LoanRequest, 'want' | 'atLeast' | 'forLong'>): () => Promise<boolean> {
    const { run, pool } = this;
    const { workflowId, originalExecutionRunId: runId } = workflowInfo();
    const { nano } = spent(run.state.ledger);
    // The pool forgets a run that returns its loan, so `base` tells it what has been counted.
    const { base } = run.state.loan;
    run.state.loan = { base: nano, upTo: nano };
    this.serial = Math.max(Date.now(), this.serial + 1);
    this.answer = undefined;
    const request = { run: run.id, workflowId, serial: this.serial, base, spent: nano, ...asked };
    return async () => {
      const exists = await chore(
        'borrow',
        { runId, pool, request },
        asked.want > 0 ? `borrow ${formatNano(asked.want)} from ${pool}` : `repay ${pool}`,
      );
      if (!exists) this.problem = `does not exist. Make it with: loopfuse pool set ${pool} --max-usd DOLLARS`;
      return exists;
    };
  }
}

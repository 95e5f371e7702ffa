import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentClient } from '../src/client/agent-client';
import { messageOf } from '../src/core/errors';
import type { PendingApproval, Report } from '../src/core/run/report';
import type { Progress } from './progress';
import { approvalText, UNCONFIRMED_DECISION, waitingText } from './render';
import { colors, tell } from './terminal';

/** Asks for approvals at the terminal, one at a time, so that one answer never decides two calls. */
export class Questions {
  private readonly open = new Map<string, AbortController>();
  private queue = Promise.resolve();

  constructor(
    private readonly client: AgentClient,
    private readonly progress: Progress,
  ) {}

  /** Asks about a waiting run's first pending call. Without a terminal, it says how to decide from elsewhere. */
  raise(report: Report): void {
    const { id, pendingApprovals: [approval] = [] } = report;
    // Someone may have answered the last question from elsewhere.
    this.withdraw(id);
    if (!approval || !process.stdin.isTTY || !process.stderr.isTTY)
      return this.progress.line(waitingText(report), colors.yellow);
    const question = new AbortController();
    this.open.set(id, question);
    this.queue = this.queue
      .then(() => this.progress.hold(() => this.ask(id, approval, question.signal)))
      .catch((error) => {
        if (!question.signal.aborted) this.progress.line(messageOf(error));
      });
  }

  withdraw(id: string): void {
    this.open.get(id)?.abort();
    this.open.delete(id);
  }

  private async ask(id: string, approval: PendingApproval, signal: AbortSignal): Promise<void> {
    // Not as a terminal, so that Ctrl-C stays a signal.
    const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
    try {
      // What was typed before the question was shown is no answer to it.
      await sleep(200, undefined, { signal });
      tell(approvalText(approval), colors.bold);
      let answer = '';
      while (answer === '')
        answer = (await lines.question('Run it? Type y, n, or a reason to deny it: ', { signal })).trim();
      const decided = /^y(es)?$/i.test(answer)
        ? this.client.approve(id, approval.id)
        : this.client.deny(id, approval.id, /^no?$/i.test(answer) ? undefined : answer);
      // Even if the question has been withdrawn meanwhile, the person must learn that their answer did not count.
      await decided.then(
        ({ confirmed }) => confirmed || tell(UNCONFIRMED_DECISION, colors.yellow),
        (error) => tell(messageOf(error), colors.yellow),
      );
    } finally {
      lines.close();
    }
  }
}

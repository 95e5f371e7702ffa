import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentClient } from '../../src/client/agent-client';
import type { DecidedCall } from '../../src/client/decide';
import { messageOf } from '../../src/core/errors';
import { requestIn, type Wanted } from '../../src/core/people/decisions';
import type { PendingApproval, Report } from '../../src/core/run/report';
import type { Progress } from '../output/progress';
import { approvalText, UNCONFIRMED_DECISION, waitingText } from '../output/render';
import { colors, isInteractive, tell } from '../output/terminal';

const PROMPTS: Record<Wanted, string> = {
  approval: 'Run it? Type y, n, or a reason to deny it: ',
  answer: 'Your answer: ',
};

/** Asks for approvals and answers at the terminal, one at a time, so that one line never decides two calls. */
export class Questions {
  private readonly open = new Map<string, { about: string; question: AbortController }>();
  private queue = Promise.resolve();

  constructor(
    private readonly client: AgentClient,
    private readonly progress: Progress,
    private readonly onEndOfInput?: () => void,
  ) {}

  /** Asks about a waiting run's first pending call. Without a terminal, it says how to decide from elsewhere. */
  raise(report: Report): void {
    const { id } = report;
    const request = requestIn(report);
    const about = waitingText(report);
    if (request && this.open.get(id)?.about === about) return;
    // Someone may have answered the last question from elsewhere.
    this.withdraw(id);
    const question = new AbortController();
    this.open.set(id, { about, question });
    const call = request?.pending[0];
    if (!call || !isInteractive()) return this.progress.line(about, colors.yellow);
    this.queue = this.queue
      .then(() => this.progress.hold(() => this.ask(id, request.wanted, call, question.signal)))
      .catch((error) => {
        if (!question.signal.aborted) this.progress.line(messageOf(error));
      });
  }

  withdraw(id: string): void {
    this.open.get(id)?.question.abort();
    this.open.delete(id);
  }

  withdrawAll(): void {
    for (const id of this.open.keys()) this.withdraw(id);
  }

  private async ask(id: string, wanted: Wanted, call: PendingApproval, signal: AbortSignal): Promise<void> {
    // Not as a terminal, so that Ctrl-C stays a signal.
    const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
    lines.once('close', () => process.stdin.readableEnded && this.onEndOfInput?.());
    let typed = '';
    try {
      // What was typed before the question was shown is no answer to it.
      await sleep(200, undefined, { signal });
      tell(approvalText(call), colors.bold);
      while (typed === '') typed = (await lines.question(PROMPTS[wanted], { signal })).trim();
    } finally {
      lines.close();
    }
    // Even if the question has been withdrawn meanwhile, the person must learn that their answer did not count.
    await this.decide(id, wanted, call.id, typed).then(
      ({ confirmed }) => confirmed || tell(UNCONFIRMED_DECISION, colors.yellow),
      (error) => tell(messageOf(error), colors.yellow),
    );
  }

  private decide(id: string, wanted: Wanted, call: string, typed: string): Promise<DecidedCall> {
    if (wanted === 'answer') return this.client.answer(id, call, typed);
    if (/^y(es)?$/i.test(typed)) return this.client.approve(id, call);
    return this.client.deny(id, call, /^no?$/i.test(typed) ? undefined : typed);
  }
}

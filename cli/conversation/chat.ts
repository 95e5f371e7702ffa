// A conversation as `chat` holds it: what a line means, and how a reply is shown.
import { sleep } from '../../src/clock';
import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { requestIn } from '../../src/core/people/decisions';
import { spendText } from '../../src/core/run/display';
import { isOpen, type Report } from '../../src/core/run/report';
import { plural } from '../../src/core/text';
import { Attachments, typedPath } from '../input/attach';
import { limitsOf, type RunFlags } from '../input/flags';
import { agentFlagsText, explain, finish, raisedLimit } from '../output/render';
import { colors, isInteractive, print, printJson, tell, typable } from '../output/terminal';
import type { Attending, LocalWorker } from '../run/local-worker';

const LIMIT_OF = { budget: 'usd', tokens: 'tokens', turns: 'turns', time: 'time' } as const;

export class Conversation {
  /** That of the latest message that had no answer. */
  exitCode = 0;
  isCancelled = false;
  hasBegun = false;
  private reply?: { isStopping: boolean };

  constructor(
    private readonly id: string,
    private readonly agent: string,
    private readonly local: LocalWorker,
    private readonly flags: RunFlags,
    private attachments: Attachments,
  ) {}

  /** Shows where the conversation was left, and finishes a reply that was cut short or that a new limit allows. */
  async catchUp(report: Report): Promise<void> {
    const limits = limitsOf(this.flags);
    const limit = LIMIT_OF[report.reason as keyof typeof LIMIT_OF];
    if (limit && limits[limit] !== undefined) await this.local.session.client.resume(this.id, { limits });
    else if (!isOpen(report)) return this.recall(report);
    await this.attend(requestIn(report) ? () => Promise.resolve(report) : undefined);
  }

  async take(line: string): Promise<void> {
    const attach = /^\/attach(?:\s+(.*))?$/.exec(line);
    if (!attach) return this.send(line);
    if (!attach[1]) throw new UsageError('Name the image or the PDF: /attach FILE');
    this.attachments.add(typedPath(attach[1]));
    tell(`${plural(this.attachments.count, 'file')} will go with your next message.`, colors.dim);
  }

  /** Stops the reply under way. False if there is none, or it is being stopped already. */
  stop(): boolean {
    const { reply, local } = this;
    if (!reply || reply.isStopping) return false;
    reply.isStopping = true;
    local.warn('\nStopping the reply. Press Ctrl-C again to leave.');
    void this.stopOnceSent(reply);
    return true;
  }

  /** The message may still be on its way, and there is nothing to stop until it has arrived. */
  private async stopOnceSent(reply: object): Promise<void> {
    const { client, store } = this.local.session;
    while (this.reply === reply && !(await client.stop(this.id).catch(() => false)))
      await sleep(store.clock, 100);
  }

  sayGoodbye(): void {
    const { count } = this.attachments;
    if (count > 0) tell(`Not sent, since no message followed: ${plural(count, 'file')}.`, colors.yellow);
    if (this.hasBegun) tell(typable(`Come back with: ${this.command()}`));
  }

  private async send(text: string): Promise<void> {
    const { id, agent, flags, local } = this;
    const content = this.attachments.with(text);
    const options = {
      limits: limitsOf(flags),
      pool: flags.pool,
      vars: flags.vars,
      labels: flags.label,
      taskQueue: privateQueue(id),
    };
    const unsent = { attachments: this.attachments, hasBegun: this.hasBegun };
    // Before the reply, which the person may not stay for.
    Object.assign(this, { attachments: new Attachments(), hasBegun: true });
    try {
      await this.attend((waiting) =>
        local.session.client.send(agent, id, content, { ...options, ...waiting }),
      );
    } catch (error) {
      if (error instanceof UsageError) Object.assign(this, unsent);
      throw error;
    }
  }

  private async attend(first?: Attending['first']): Promise<void> {
    const onEndOfInput = () => this.local.leave.abort();
    this.reply = { isStopping: false };
    const report = await this.local
      .attend({ detail: 'brief', first, onEndOfInput })
      .finally(() => (this.reply = undefined));
    this.isCancelled = report.status === 'cancelled';
    if (!isInteractive()) {
      this.exitCode = finish(report, this.flags) || this.exitCode;
      return;
    }
    if (this.flags.json) printJson(report);
    if (report.status !== 'answered' && report.reason !== 'interrupted') return this.explain(report);
    if (!this.flags.json) print(report.text);
    tell(`${spendText(report.spend)}\n`, colors.dim);
  }

  private recall(report: Report): void {
    if (report.status === 'answered' || report.reason === 'interrupted') tell(`Last said: ${report.text}\n`);
    else this.explain(report);
  }

  private explain(report: Report): void {
    explain(report);
    const raise = raisedLimit(report);
    const isSpent = report.reason === 'budget' || report.reason === 'tokens';
    if (raise) tell(typable(`To finish this reply, leave and come back with: ${this.command(raise)}`));
    tell(raise && isSpent ? '' : 'The conversation goes on with your next message.\n');
  }

  private command(more = ''): string {
    const name = this.flags.name === undefined ? '' : ` --name ${this.agent}`;
    return `loopfuse chat --id ${this.id}${more}${agentFlagsText(this.flags)}${name}`;
  }
}

// Divides a conversation's journal into its replies.
import { stoppedBy } from '../core/conversation/stop';
import type { Execution } from '../core/run/input';
import { isOpen, type Report, type Spend, type Standing } from '../core/run/report';
import { addresseesOf, isDiscarded, type Addressees } from '../history/conversation/replies';
import type { Position } from '../history/follow/cursor';
import type { Look } from '../history/follow/follow';
import { Beats, within } from '../history/follow/live';
import { newsOf } from '../history/follow/news';
import { checkpointIn, milestoneIn, replyOf, type JournalEvent } from '../history/journal/events';
import { sourcesIn, thinkingIn, thinkingSoFar } from './asides';
import type { UiMessage } from './chunks';
import { Reply } from './reply';

export interface Begun {
  to: Addressees;
  reply: Reply;
}

/** A stopped reply ends within this, with its last words, unless it has no worker or a call has to finish first. */
const STOP_WITHIN_MS = 250;

export class Replies {
  /** Oldest first. A reader takes from here those that it has done with. */
  readonly begun: Begun[] = [];
  private current?: Begun & { ending?: Standing; stoppedAt?: number };
  private position?: Position;
  private readonly beats = new Beats({ tools: true });

  constructor(
    private readonly caller: { mayApprove?: boolean; reasoning?: boolean },
    private readonly had?: (id: string) => UiMessage | undefined,
  ) {}

  async read(look: Look): Promise<void> {
    const { execution } = look.journal;
    this.position = within(execution, this.position);
    for (const event of look.events) await this.hear(execution, event);
    if (this.caller.reasoning) this.current?.reply.think(await thinkingSoFar(look, this.position.at));
    for await (const { news, after } of this.beats.since(this.position, look)) {
      this.current?.reply.hear(news);
      this.position = after;
    }
    if (!look.description) return;
    this.end();
    const { stoppedAt = Infinity, reply } = this.current ?? {};
    if (look.journal.store.clock.now() - stoppedAt >= STOP_WITHIN_MS) reply?.end(stoppedBy());
  }

  /** Brings the latest reply up to how the run stands. True if nothing more will happen until someone acts. */
  settle(report: Report): boolean {
    const { pendingApprovals = [], pendingCalls = [] } = report;
    const { mayApprove } = this.caller;
    const pending = [...(mayApprove ? pendingApprovals : []), ...pendingCalls];
    // The bill of a stopped call comes after the reply's last step.
    this.end(report.spend);
    if (!isOpen(report)) this.current?.reply.end(report, report.spend);
    else if (pending.length > 0) this.current?.reply.wait(pending);
    else this.current?.reply.waitForOthers(pendingApprovals);
    return !isOpen(report) || pending.length > 0;
  }

  /** This is put off, since a resume can go on with a reply that had stopped. */
  private end(spend?: Spend): void {
    if (this.current?.ending) this.current.reply.end(this.current.ending, spend);
  }

  private async hear(execution: Execution, event: JournalEvent): Promise<void> {
    const { news, after } = await newsOf(execution, event, this.position!, { tools: true });
    this.position = after;
    const discarded = event.kind === 'finished' && (await isDiscarded(event.activity));
    // The results of calls that a new message withdrew come with that message's first request.
    for (const each of news) if ('result' in each) this.current?.reply.hear(each);
    const checkpoint = await checkpointIn(event);
    if (checkpoint) this.comeTo(addresseesOf(checkpoint.message));
    const { current } = this;
    if (!current) return;
    if (!discarded) {
      const said =
        event.kind === 'finished' && event.activity.kind === 'modelCall' && (await replyOf(event.activity));
      // Only a summary has a size.
      const content = said && !said.size ? said.content : [];
      if (this.caller.reasoning) current.reply.think(thinkingIn(content));
      for (const each of news) if (!('result' in each)) current.reply.hear(each);
      for (const source of sourcesIn(content)) current.reply.cite(source);
    }

    if (event.kind === 'stop') current.stoppedAt ??= current.ending ? undefined : event.time;
    if (event.kind === 'toolCall') current.reply.running((await event.input()).call.id);
    if (event.kind === 'modelCall') current.ending = undefined;
    const milestone = await milestoneIn(event);
    if (!milestone) return;
    const { standing, callIds, subagents, results = [] } = milestone;
    if (!isOpen(standing)) current.stoppedAt = undefined;
    for (const result of results) current.reply.hear({ result });
    // A conversation that is cancelled while idle has had its answer.
    if (!isOpen(standing)) current.ending = current.ending?.status === 'answered' ? current.ending : standing;
    else if (callIds ?? subagents) current.reply.asked(standing, callIds);
  }

  private comeTo(to: Addressees): void {
    const [id] = to;
    // After a termination, the run may come to the same message again, along with others.
    if (this.current?.to[0] === id) return void (this.current.to = to);
    this.current?.reply.end(this.current.ending);
    this.current = { to, reply: new Reply(id, this.had?.(id)) };
    this.begun.push(this.current);
  }
}

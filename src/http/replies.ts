// Divides a conversation's journal into its replies.
import type { Current } from '../core/conversation/messages';
import { isCarried, type Execution } from '../core/run/input';
import { isOpen, type Report, type Standing } from '../core/run/report';
import { Beats } from '../history/follow/beats';
import type { Position } from '../history/follow/cursor';
import type { Stretch } from '../history/follow/follow';
import { within } from '../history/follow/live';
import {
  checkpointOf,
  Journal,
  type Finished,
  type JournalEntry,
  type Recorded,
} from '../history/journal/journal';
import type { Place } from '../history/journal/tail';
import { newsOf } from '../history/run/run-events';
import type { Store } from '../history/store';
import type { UiMessage } from './chunks';
import { Reply } from './reply';

/** The messages that a reply is to. It is named after the first. A steer, or a plain task, has only a number. */
type Addressees = [string, ...string[]];

const addresseesOf = ({ id, number = 1, others = [] }: Partial<Current> = {}): Addressees => [
  id ?? `#${number}`,
  ...others,
];

const KEPT = ['tool_use', 'end_turn', 'stop_sequence', 'pause_turn', 'compaction'];

/** A model call whose text, if it had any, is no part of the conversation. */
async function isDiscarded(activity: Recorded): Promise<boolean> {
  if (activity.name !== 'callModel') return false;
  const outcome = await activity.output();
  if (!outcome || !('reply' in outcome)) return true;
  return !KEPT.includes(outcome.reply.stopReason) && !(await activity.input()).aside;
}

export interface Found {
  /** Just before the reply begins. */
  place: Place;
  /** Some of its text may have been streamed and then discarded. */
  retried: boolean;
}

/** The reply to a message, or else the latest, up to a place. It reads back no further than that reply. */
export async function findReply(
  store: Store,
  { at: end = Infinity, ...last }: Execution & { at?: number },
  { to, onlyLatest }: { to?: string; onlyLatest?: boolean } = {},
): Promise<Found | undefined> {
  let found: (Found & { number?: number }) | undefined;
  try {
    for (let execution: Execution | undefined = last; execution;) {
      const journal: Journal = new Journal(store, execution);
      execution = undefined;
      for await (const entry of journal.backwards()) {
        const input = entry.kind === 'start' && (await entry.input());
        if (isCarried(input)) execution = input.from;
        if (entry.at > end && journal.execution.runId === last.runId) continue;
        const checkpoint = entry.kind === 'activity' && (await checkpointOf(entry));
        if (!checkpoint) continue;
        const { message } = checkpoint;
        if (found && found.number !== message?.number) return found;
        if (to !== undefined && !addresseesOf(message).includes(to)) {
          if (onlyLatest) return undefined;
          continue;
        }
        const retried = found?.retried || (await isDiscarded(entry));
        found = { place: { ...journal.execution, at: entry.at - 1 }, retried, number: message?.number };
      }
    }
  } catch (error) {
    if (!store.isGone(error)) throw error;
  }
  return found;
}

export interface Begun {
  to: Addressees;
  reply: Reply;
}

export class Replies {
  /** Oldest first. A reader takes from here those that it has done with. */
  readonly begun: Begun[] = [];
  private current?: Begun & { ending?: Standing };
  private position?: Position;
  private readonly beats = new Beats({ tools: true });

  constructor(
    private readonly caller: { mayApprove?: boolean },
    private readonly had?: (id: string) => UiMessage | undefined,
  ) {}

  async read(stretch: Stretch): Promise<void> {
    const { execution } = stretch.journal;
    this.position = within(execution, this.position);
    for (const entry of stretch.entries) await this.hear(execution, entry);
    for await (const { news, after } of this.beats.since(this.position, stretch)) {
      this.current?.reply.hear(news);
      this.position = after;
    }
    if (stretch.description) this.end();
  }

  /** Brings the latest reply up to how the run stands. True if nothing more will happen until someone acts. */
  settle(report: Report): boolean {
    const { pendingApprovals = [], pendingCalls = [] } = report;
    const { mayApprove } = this.caller;
    const pending = [...(mayApprove ? pendingApprovals : []), ...pendingCalls];
    this.end();
    if (!isOpen(report)) this.current?.reply.end(report, report.spend);
    else if (pending.length > 0) this.current?.reply.wait(pending);
    else this.current?.reply.waitForOthers(pendingApprovals);
    return !isOpen(report) || pending.length > 0;
  }

  /** This is put off, since a resume can go on with a reply that had stopped. */
  private end(): void {
    if (this.current?.ending) this.current.reply.end(this.current.ending);
  }

  private async hear(execution: Execution, entry: JournalEntry | Finished): Promise<void> {
    const { news, after } = await newsOf(execution, entry, this.position!, { tools: true });
    this.position = after;
    const discarded = entry.kind === 'finished' && (await isDiscarded(entry.activity));
    // The results of calls that a new message withdrew come with that message's first request.
    for (const each of news) if ('result' in each) this.current?.reply.hear(each);
    const checkpoint = entry.kind === 'activity' && (await checkpointOf(entry));
    if (checkpoint) this.comeTo(addresseesOf(checkpoint.message));
    const { current } = this;
    if (!current) return;
    if (!discarded) for (const each of news) if (!('result' in each)) current.reply.hear(each);
    if (!checkpoint) return;

    if (entry.name === 'runTool') current.reply.running((await entry.input()).call.id);
    if (entry.name === 'callModel') current.ending = undefined;
    if (entry.name !== 'recordMilestone') return;
    const { standing, callIds, subagents, results = [] } = await entry.input();
    for (const result of results) current.reply.hear({ result });
    // A conversation that is cancelled while idle has had its answer.
    if (!isOpen(standing)) current.ending = current.ending?.status === 'answered' ? current.ending : standing;
    else if (callIds ?? subagents) current.reply.asked(standing, callIds);
  }

  private comeTo(to: Addressees): void {
    const [id] = to;
    if (this.current?.to[0] === id) return;
    this.current?.reply.end(this.current.ending);
    this.current = { to, reply: new Reply(id, this.had?.(id)) };
    this.begun.push(this.current);
  }
}

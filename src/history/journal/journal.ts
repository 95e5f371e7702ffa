// One execution's journal: its events, with each activity joined to its result. Every reader goes through this, so
// `show`, `logs`, `watch`, `export` and `resume` cannot disagree about what happened.
import type { Execution, WorkflowInput } from '../../core/run/input';
import type { Frozen, Page, Refused } from '../../core/run/protocol';
import type { Store } from '../store';
import { LastingEntries } from './archive';
import type { Entries, Entry, FollowOptions, Placed, Result, Scheduled } from './entries';
import {
  activityOf,
  eventOf,
  isActivity,
  type Activity,
  type Began,
  type Ended,
  type JournalEvent,
} from './events';

export type { FollowOptions };

/** Just after the event whose `at` this is. */
export interface Place extends Execution {
  at: number;
}

export type Start = Omit<Began, 'input'> & Placed & { input?: WorkflowInput };

/** The id of the attempt whose outcome this activity looks for: one that was lost, or was sent in a batch. */
async function soughtBy(activity: Activity): Promise<string | undefined> {
  if (activity.kind === 'recall') return (await activity.input()).activityId;
  return activity.kind === 'batchLook' ? (await activity.input()).batch.activityId : undefined;
}

/** If it found that outcome: the attempt's id, and the outcome as its result. */
async function recallIn(activity: Activity, result: Result) {
  const activityId = await soughtBy(activity);
  const outcome = activityId && ((await activity.output()) as object | null);
  if (!outcome || 'waiting' in outcome) return undefined;
  return { activityId, result: { ...result, output: () => Promise.resolve(outcome) } };
}

async function* paired(entries: AsyncIterable<Entry> | Entry[]): AsyncGenerator<JournalEvent> {
  const open = new Map<number, Scheduled>();
  // One that was sent in a batch finishes twice: with its batch, and later with its outcome.
  let lastCall: Scheduled | undefined;
  for await (const entry of entries) {
    if (entry.kind === 'result') {
      const scheduled = open.get(entry.key);
      if (!scheduled) continue;
      open.delete(entry.key);
      const own = activityOf(scheduled, entry);
      const recall = await recallIn(own, entry);
      const lost =
        recall && [lastCall, ...open.values()].find((each) => each?.activityId === recall.activityId);
      const activity = lost ? activityOf(lost, recall.result) : own;
      yield { kind: 'finished', at: entry.at, time: entry.time, activity };
    } else if (entry.kind === 'activity') {
      open.set(entry.key, entry);
      const activity = activityOf(entry);
      if (activity.kind === 'modelCall') lastCall = entry;
      yield activity;
    } else yield eventOf(entry);
  }
}

export class Journal {
  readonly execution: Execution;
  private readonly entries: Entries;
  /** Kept once any read has come to it, since it never changes. */
  private began?: Began & Placed;

  constructor(
    readonly store: Store,
    { workflowId, runId }: Execution,
  ) {
    this.execution = { workflowId, runId };
    this.entries = new LastingEntries(store, this.execution);
  }

  forwards(options?: FollowOptions): AsyncGenerator<JournalEvent> {
    return paired(this.entries.forwards(options));
  }

  /** What `forwards` gives after a place, read from the end so that it costs no more in a long history. */
  async after(at: number): Promise<JournalEvent[]> {
    const events = [];
    for await (const event of paired(at === 0 ? this.entries.forwards() : await this.backTo(at))) {
      if (event.kind === 'began') this.began ??= event;
      if (event.at > at) events.push(event);
    }
    return events;
  }

  private async backTo(at: number): Promise<Entry[]> {
    const read: Entry[] = [];
    // A result is of no use without its activity, nor a recalled one without the attempt that was lost.
    const wanted = new Set<number | string>();
    for await (const entry of this.entries.backwards()) {
      if (entry.at <= at && wanted.size === 0) break;
      read.push(entry);
      if (entry.kind === 'result' && entry.at > at) wanted.add(entry.key);
      if (entry.kind !== 'activity') continue;
      wanted.delete(entry.activityId);
      const sought = wanted.delete(entry.key) && (await soughtBy(activityOf(entry)));
      if (sought) wanted.add(sought);
    }
    return read.reverse();
  }

  /** Newest first, so that a reader who needs little reads little. An activity comes once, with its result. */
  async *backwards(): AsyncGenerator<JournalEvent> {
    const results = new Map<number, Result>();
    const recalled = new Map<string, Result>();
    for await (const entry of this.entries.backwards()) {
      if (entry.kind === 'result') results.set(entry.key, entry);
      else if (entry.kind === 'activity') {
        const result = recalled.get(entry.activityId) ?? results.get(entry.key);
        results.delete(entry.key);
        const activity = activityOf(entry, result);
        const recall = result && (await recallIn(activity, result));
        if (recall && !recalled.has(recall.activityId)) recalled.set(recall.activityId, recall.result);
        yield activity;
      } else {
        const event = eventOf(entry);
        if (event.kind === 'began') this.began ??= event;
        yield event;
      }
    }
  }

  /** What `backwards` gives, oldest first. */
  async all(): Promise<JournalEvent[]> {
    const events = [];
    for await (const event of this.backwards()) events.push(event);
    return events.reverse();
  }

  /** The newest activity of which `is` holds. */
  async last(is: (activity: Activity) => boolean = () => true): Promise<Activity | undefined> {
    for await (const event of this.backwards()) if (isActivity(event) && is(event)) return event;
    return undefined;
  }

  async start(): Promise<Start> {
    if (!this.began)
      for await (const event of this.forwards()) {
        if (event.kind === 'began') this.began = event;
        if (this.began) break;
      }
    if (!this.began) throw new Error(`The history of ${this.execution.workflowId} is empty.`);
    return { ...this.began, input: await this.began.input() };
  }

  /** What its first activity said: the frozen agent, a page of the carried context, or a refusal to begin. */
  async opening(): Promise<Frozen | Page | Refused | undefined> {
    for await (const event of this.forwards()) {
      if (event.kind !== 'finished') continue;
      const { activity } = event;
      return activity.kind === 'agentFrozen' || activity.kind === 'contextCopied'
        ? activity.output()
        : undefined;
    }
    return undefined;
  }

  /** Undefined unless it failed or rolled over. */
  async end(): Promise<Ended | undefined> {
    for await (const entry of this.entries.backwards())
      return entry.kind === 'end' ? (eventOf(entry) as Ended) : undefined;
    return undefined;
  }
}

// One execution's journal: its input, its activities with their results, and its signals. Every reader goes
// through this, so `show`, `logs`, `watch`, `export` and `resume` cannot disagree about what happened.
import type { Receipt } from '../../core/conversation/messages';
import type { Execution, WorkflowInput } from '../../core/run/input';
import type {
  ActivityName,
  Checkpoint,
  Frozen,
  InputOf,
  OutputOf,
  Page,
  Refused,
} from '../../core/run/protocol';
import { receiptWithFact, upgradedInput } from '../../core/run/upgrade';
import type { Store } from '../store';
import type { EndEntry, Entries, Entry, FollowOptions, Placed, StartEntry } from './entries';

export type Recorded = {
  [Name in ActivityName]: Placed & {
    kind: 'activity';
    name: Name;
    activityId: string;
    /** When its result was written. */
    endedAt?: number;
    input(): Promise<InputOf<Name>>;
    /** Undefined when the activity is in flight or was lost. */
    output(): Promise<OutputOf<Name> | undefined>;
  };
}[ActivityName];

export type JournalEntry = Recorded | Exclude<Entry, { kind: 'activity' | 'result' }>;

/** Read forwards, an activity comes twice: when it is scheduled, and when it has its result. */
export type Finished = Placed & { kind: 'finished'; activity: Recorded };

type Scheduled = Extract<Entry, { kind: 'activity' }>;
type Result = Extract<Entry, { kind: 'result' }>;

const recorded = ({ name, activityId, input, at, time }: Scheduled, result?: Result) =>
  ({
    kind: 'activity',
    at,
    time,
    endedAt: result?.time,
    name,
    activityId,
    input: async () => upgradedInput(name, await input()),
    output: () => result?.output(activityId) ?? Promise.resolve(undefined),
  }) as Recorded;

/** The id of the attempt whose outcome this activity looks for: one that was lost, or was sent in a batch. */
async function soughtBy({ name, input }: Scheduled): Promise<string | undefined> {
  if (name === 'recallAttempt') return ((await input()) as InputOf<typeof name>).activityId;
  return name === 'collectBatch' ? ((await input()) as InputOf<typeof name>).batch.activityId : undefined;
}

/** If it found that outcome: the attempt's id, and the outcome as its result. */
async function recallIn(scheduled: Scheduled, result: Result) {
  const activityId = await soughtBy(scheduled);
  const outcome = activityId && ((await result.output(scheduled.activityId)) as object | null);
  if (!outcome || 'waiting' in outcome) return undefined;
  return { activityId, result: { ...result, output: () => Promise.resolve(outcome) } };
}

async function* paired(entries: AsyncIterable<Entry> | Entry[]): AsyncGenerator<JournalEntry | Finished> {
  const open = new Map<number, Scheduled>();
  // One that was sent in a batch finishes twice: with its batch, and later with its outcome.
  let lastCall: Scheduled | undefined;
  for await (const entry of entries) {
    if (entry.kind === 'result') {
      const scheduled = open.get(entry.key);
      if (!scheduled) continue;
      open.delete(entry.key);
      const recall = await recallIn(scheduled, entry);
      const lost =
        recall && [lastCall, ...open.values()].find((each) => each?.activityId === recall.activityId);
      const activity = lost ? recorded(lost, recall.result) : recorded(scheduled, entry);
      yield { kind: 'finished', at: entry.at, time: entry.time, activity };
    } else if (entry.kind === 'activity') {
      open.set(entry.key, entry);
      if (entry.name === 'callModel') lastCall = entry;
      yield recorded(entry);
    } else yield entry;
  }
}

export class Journal {
  readonly execution: Execution;
  private readonly entries: Entries;

  constructor(store: Store, { workflowId, runId }: Execution) {
    this.execution = { workflowId, runId };
    this.entries = store.entries(this.execution);
  }

  forwards(options?: FollowOptions): AsyncGenerator<JournalEntry | Finished> {
    return paired(this.entries.forwards(options));
  }

  /** What `forwards` gives after a place, read from the end so that it costs no more in a long history. */
  async after(at: number): Promise<(JournalEntry | Finished)[]> {
    const entries = [];
    for await (const entry of paired(at === 0 ? this.entries.forwards() : await this.backTo(at)))
      if (entry.at > at) entries.push(entry);
    return entries;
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
      const sought = wanted.delete(entry.key) && (await soughtBy(entry));
      if (sought) wanted.add(sought);
    }
    return read.reverse();
  }

  /** Newest first, so that a reader who needs little reads little. */
  async *backwards(): AsyncGenerator<JournalEntry> {
    const results = new Map<number, Result>();
    const recalled = new Map<string, Result>();
    for await (const entry of this.entries.backwards()) {
      if (entry.kind === 'result') results.set(entry.key, entry);
      else if (entry.kind === 'activity') {
        const result = recalled.get(entry.activityId) ?? results.get(entry.key);
        results.delete(entry.key);
        const recall = result && (await recallIn(entry, result));
        if (recall && !recalled.has(recall.activityId)) recalled.set(recall.activityId, recall.result);
        yield recorded(entry, result);
      } else yield entry;
    }
  }

  async *activitiesBackwards(): AsyncGenerator<Recorded> {
    for await (const entry of this.backwards()) if (entry.kind === 'activity') yield entry;
  }

  async start(): Promise<Omit<StartEntry, 'input'> & Placed & { input?: WorkflowInput }> {
    for await (const entry of this.entries.forwards())
      if (entry.kind === 'start')
        return { ...entry, input: (await entry.input()) as WorkflowInput | undefined };
    throw new Error(`The history of ${this.execution.workflowId} is empty.`);
  }

  /** What its first activity said: the frozen agent, a page of the carried context, or a refusal to begin. */
  async opening(): Promise<Frozen | Page | Refused | undefined> {
    for await (const entry of this.forwards()) {
      if (entry.kind !== 'finished') continue;
      const { activity } = entry;
      return activity.name === 'freezeAgent' || activity.name === 'copyContext'
        ? activity.output()
        : undefined;
    }
    return undefined;
  }

  /** Undefined unless it failed or rolled over. */
  async end(): Promise<EndEntry | undefined> {
    for await (const entry of this.entries.backwards()) return entry.kind === 'end' ? entry : undefined;
    return undefined;
  }
}

export async function receiptIn(entry: JournalEntry): Promise<Receipt | undefined> {
  const receipt = entry.kind === 'memo' && ((await entry.fields.receipt?.()) as Receipt | undefined);
  return receipt ? receiptWithFact(receipt) : undefined;
}

export async function checkpointOf(activity: Recorded): Promise<Checkpoint | undefined> {
  const { name } = activity;
  return name === 'callModel' || name === 'runTool' || name === 'recordMilestone'
    ? (await activity.input()).checkpoint
    : undefined;
}

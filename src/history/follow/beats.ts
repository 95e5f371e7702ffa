// What is not in the journal yet: the text and the progress that the heartbeats of activities in flight carry.
import type { LiveText } from '../../core/run/protocol';
import { kindOf } from '../journal/events';
import type { Journal } from '../journal/journal';
import type { News } from '../run/run-events';
import type { Described } from '../store';
import type { Position } from './cursor';
import type { Stretch } from './follow';

/** The model's first text may follow any pause at once, so only a wait, which can last days, gets a long one. */
const LOOK_MS = { model: 60, working: 180, waiting: 500 };

/** The longest that a follower may leave between looks, by what is in flight. */
export function lookEveryMs(description: Described): number {
  if (description.beats().some(({ name }) => kindOf(name) === 'modelCall')) return LOOK_MS.model;
  return description.memo.status === 'waiting' ? LOOK_MS.waiting : LOOK_MS.working;
}

type Told = { news: News; after: Position };

export class Beats {
  private shown = { attempt: '', text: '' };
  private readonly calls = new Map<string, string | undefined>();

  constructor(private readonly want: { tools?: boolean }) {}

  async *since(position: Position, { description, journal }: Stretch): AsyncGenerator<Told> {
    // The journal was read after the description, and may already tell how these activities ended.
    if (description?.status !== 'RUNNING' || position.at > description.length) return;
    for (const beat of description.beats()) {
      const kind = kindOf(beat.name);
      const told =
        kind === 'modelCall'
          ? this.text(position, beat.activityId, await beat.details())
          : kind === 'toolCall' &&
            this.want.tools &&
            (await this.progress(position, beat.activityId, await beat.details(), journal));
      if (!told) continue;
      position = told.after;
      yield told;
    }
  }

  private text(position: Position, activityId: string, details: unknown): Told | undefined {
    const beat = details as LiveText | undefined;
    if (typeof beat?.text !== 'string') return undefined;
    const { turn, attempt, offset } = beat;
    const had = position.text?.activityId === activityId ? position.text : { seen: 0, whole: 0 };
    const seen = offset + beat.text.length;
    if (seen <= had.seen) return undefined;

    // A heartbeat has only the end of a long text.
    const [start, from] = this.shown.attempt === attempt ? [this.shown.text, had.seen] : ['', 0];
    const text = start + (offset > from ? '…' : '') + beat.text.slice(Math.max(0, from - offset));
    const added = offset > had.whole ? '' : beat.text.slice(had.whole - offset);
    this.shown = { attempt, text };
    return {
      news: { text: { turn, attempt, text, added, done: false } },
      after: { ...position, text: { activityId, seen, whole: had.whole + added.length } },
    };
  }

  private async progress(position: Position, activityId: string, details: unknown, journal: Journal) {
    const { progress } = (details ?? {}) as { progress?: { count: number; value: unknown } };
    if (!progress || progress.count <= (position.progress?.[activityId] ?? 0)) return undefined;
    const key = `${journal.execution.runId}/${activityId}`;
    if (!this.calls.has(key)) this.calls.set(key, await callOf(journal, activityId));
    const id = this.calls.get(key);
    if (id === undefined) return undefined;
    return {
      news: { progress: { id, value: progress.value } },
      after: { ...position, progress: { ...position.progress, [activityId]: progress.count } },
    };
  }
}

async function callOf(journal: Journal, activityId: string): Promise<string | undefined> {
  const activity = await journal.last((each) => each.activityId === activityId);
  return activity?.kind === 'toolCall' ? (await activity.input()).call.id : undefined;
}

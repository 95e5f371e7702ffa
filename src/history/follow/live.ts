// A run's events, for `watch` and `steps`.
import { resumesOf, runOf, workflowIdOf } from '../../core/ids';
import type { Execution } from '../../core/run/input';
import type { LiveText } from '../../core/run/protocol';
import { isOpen, type Step } from '../../core/run/report';
import { WORKER_SIGNALS } from '../../core/run/signals';
import { kindOf } from '../journal/events';
import type { FollowOptions, Journal } from '../journal/journal';
import { closingStep } from '../run/runs';
import type { Described, Store } from '../store';
import { cursorOf, positionOf, type Position } from './cursor';
import { looks, restWatch, type Look } from './follow';
import { newsOf, triedIn, type CallTried, type News, type RunEvent, type ToolEvent } from './news';

export interface WatchOptions {
  /** The `cursor` of the last event that you had. Default: from the start. */
  cursor?: string;
  /** Also gives tool calls, their progress and their results. */
  tools?: boolean;
  signal?: AbortSignal;
}

/** Follows a run until it ends or, if it is a conversation, goes idle. */
export async function* liveEvents(
  store: Store,
  givenId: string,
  { cursor, tools, signal }: WatchOptions = {},
): AsyncGenerator<RunEvent | ToolEvent> {
  const id = runOf(givenId);
  const from = cursor === undefined ? undefined : positionOf(id, cursor);
  for await (const [news, after] of told(store, id, from, { follow: true, live: true, tools, signal }))
    if ('step' in news || 'text' in news || (tools && !('tried' in news)))
      yield { ...news, cursor: cursorOf(id, after) };
}

export async function* runSteps(store: Store, id: string, options: FollowOptions): AsyncGenerator<Step> {
  const { follow, signal } = options;
  for await (const [news] of told(store, runOf(id), undefined, { follow, signal }))
    if ('step' in news) yield news.step;
}

export type Detail = News | { tried: CallTried };

/** All that the journal tells of a run. With `follow`, its text streams too. */
export async function* runDetails(store: Store, id: string, follow?: boolean): AsyncGenerator<Detail> {
  const options = { follow, live: follow, tools: true, tries: true };
  for await (const [news] of told(store, runOf(id), undefined, options)) yield news;
}

/** The position at the start of an execution, unless `position` is already in it. */
export function within({ workflowId, runId }: Execution, position?: Position): Position {
  if (position?.runId === runId) return position;
  return { resumes: resumesOf(workflowId), runId, at: 0, open: position?.open };
}

async function* told(
  store: Store,
  id: string,
  from: Position | undefined,
  options: FollowOptions & { live?: boolean; tools?: boolean; tries?: boolean },
): AsyncGenerator<[Detail, Position]> {
  const place = from && { workflowId: workflowIdOf(id, from.resumes), runId: from.runId, at: from.at };
  const [beats, atRest] = [new Beats(options), restWatch(store, id, place)];
  const mostMs = options.live ? lookEveryMs : undefined;
  let position = from;
  for await (const look of looks(store, id, place, { ...options, mostMs })) {
    const { execution } = look.journal;
    position = within(execution, position);
    for (const event of look.events) {
      const tried = options.tries && (await triedIn(event));
      if (tried) yield [{ tried }, position];
      const { news, after } = await newsOf(execution, event, position, options);
      for (let count = position.told ?? 0; count < news.length;)
        yield [news[count++]!, count < news.length ? { ...position, told: count } : after];
      position = after;
    }
    if (options.live)
      for await (const { news, after } of beats.since(position, look)) yield [news, (position = after)];
    const report = options.follow && (await atRest(look));
    if (report && !isOpen(report)) return;
  }
  const step = position && !position.ended && (await closingStep(store, id));
  if (step) yield [{ step }, { ...position!, ended: true }];
}

// What is not in the journal yet: the text and the progress that the heartbeats of activities in flight carry.

/** The model's first text may follow any pause at once, so only a wait, which can last days, gets a long one. */
const LOOK_MS = { model: 60, working: 180, waiting: 500 };

/** The longest that a follower may leave between looks, by what is in flight. */
export function lookEveryMs(description: Described): number {
  if (description.memo.stopping) return LOOK_MS.model;
  if (description.beats().some(({ name }) => kindOf(name) === 'modelCall')) return LOOK_MS.model;
  return description.memo.status === 'waiting' ? LOOK_MS.waiting : LOOK_MS.working;
}

type Told = { news: News; after: Position };

export class Beats {
  private shown = { attempt: '', text: '' };
  private askedFor?: string;
  private readonly calls = new Map<string, string | undefined>();

  constructor(private readonly want: { tools?: boolean }) {}

  async *since(position: Position, { description, journal }: Look): AsyncGenerator<Told> {
    // The journal was read after the description, and may already tell how these activities ended.
    if (description?.status !== 'RUNNING' || position.at > description.length) return;
    for (const beat of description.beats()) {
      const kind = kindOf(beat.name);
      if (kind === 'modelCall') this.ask(journal.store, description, await beat.details());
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

  /** A worker sends text as it comes only once someone asks. A reader that may not signal gets it every few seconds. */
  private ask(store: Store, { workflowId, memo }: Described, details: unknown): void {
    const { attempt, onRequest } = (details ?? {}) as Partial<LiveText> & { onRequest?: true };
    if (!onRequest || attempt === this.askedFor || attempt === memo.watched) return;
    this.askedFor = attempt;
    store.signal(workflowId, WORKER_SIGNALS.watched, attempt).catch(() => undefined);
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

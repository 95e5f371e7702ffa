// A run's events, for `watch` and `steps`.
import { resumesOf, runOf, workflowIdOf } from '../../core/ids';
import type { Execution } from '../../core/run/input';
import { isOpen, type Step } from '../../core/run/report';
import type { FollowOptions } from '../journal/journal';
import { newsOf, triedIn, type CallTried, type News, type RunEvent, type ToolEvent } from '../run/run-events';
import { closingStep } from '../run/steps';
import type { Store } from '../store';
import { Beats, lookEveryMs } from './beats';
import { cursorOf, positionOf, type Position } from './cursor';
import { restWatch, stretches } from './follow';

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
  for await (const stretch of stretches(store, id, place, { ...options, mostMs })) {
    const { execution } = stretch.journal;
    position = within(execution, position);
    for (const event of stretch.events) {
      const tried = options.tries && (await triedIn(event));
      if (tried) yield [{ tried }, position];
      const { news, after } = await newsOf(execution, event, position, options);
      for (let count = position.told ?? 0; count < news.length;)
        yield [news[count++]!, count < news.length ? { ...position, told: count } : after];
      position = after;
    }
    if (options.live)
      for await (const { news, after } of beats.since(position, stretch)) yield [news, (position = after)];
    const report = options.follow && (await atRest(stretch));
    if (report && !isOpen(report)) return;
  }
  const step = position && !position.ended && (await closingStep(store, id));
  if (step) yield [{ step }, { ...position!, ended: true }];
}

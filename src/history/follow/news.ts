// What a follower is told of each event of a journal.
import { withoutUndefined } from '../../core/json';
import type { Execution } from '../../core/run/input';
import type { Step } from '../../core/run/report';
import type { ErrorOutcome, ResultCode } from '../../core/tools/error-classes';
import type { ToolResult } from '../../core/tools/results';
import { resultsIn } from '../../core/transcript/authors';
import { callsOf, saidIn, type Message } from '../../core/transcript/messages';
import { messagesIn, replyOf, stepsIn, type JournalEvent } from '../journal/events';
import { callKey, type Position } from './cursor';

/** What a model call has said so far. It replaces any earlier text of the same turn, such as a failed attempt's. */
export interface TurnText {
  turn: number;
  attempt: string;
  text: string;
  /** What is new. Joined, those of one attempt are its text, with no gap, even across a reconnect. */
  added: string;
  /** The reply is complete. */
  done: boolean;
}

/** A call that the model has made. It may yet be refused, or wait for a person. */
export interface CallMade {
  /** The model's id of the call. */
  id: string;
  turn: number;
  tool: string;
  input: unknown;
}

/** What a call came to, after any retries. */
export interface CallResult {
  id: string;
  status: ToolResult['status'];
  text: string;
  /** Why it did not run, if it did not. */
  code?: ResultCode;
  /** What is known of a failed call's work. */
  outcome?: ErrorOutcome;
}

/** The latest value that a running tool gave to `progress`. */
export interface CallProgress {
  id: string;
  value: unknown;
}

/** One attempt at a call that a worker has finished. It is for whoever operates the run, and never for its user. */
export interface CallTried extends CallResult {
  /** The model's arguments, unless a person changed them. */
  input: unknown;
  elapsedMs: number;
  stack?: string;
}

export type ToolNews = { call: CallMade } | { result: CallResult } | { progress: CallProgress };

export type News = { step: Step } | { text: TurnText } | ToolNews;

export type RunEvent = ({ step: Step } | { text: TurnText }) & { cursor: string };

export type ToolEvent = ToolNews & { cursor: string };

export async function triedIn(event: JournalEvent): Promise<CallTried | undefined> {
  if (event.kind !== 'finished' || event.activity.kind !== 'toolCall') return undefined;
  const [{ call }, outcome] = await Promise.all([event.activity.input(), event.activity.output()]);
  if (!outcome || outcome.crowded) return undefined;
  const { result, elapsedMs, stack } = outcome;
  return { id: call.id, input: call.input, status: result.status, text: result.text, elapsedMs, stack };
}

/** An event's news, and the position after it. The same event and position always give the same. */
export async function newsOf(
  execution: Execution,
  event: JournalEvent,
  before: Position,
  want: { tools?: boolean },
): Promise<{ news: News[]; after: Position }> {
  const after = { ...before, at: event.at, told: undefined };
  const open = new Set(before.open);
  const news: News[] = [];
  // A retry, a summary and a resume each carry a turn's results again.
  const close = (result: CallResult) => open.delete(callKey(result.id)) && news.push({ result });

  if (open.size > 0) resultsAmong(await messagesIn(event)).forEach(close);
  for (const step of await stepsIn(event)) news.push({ step });
  if (event.kind === 'modelCall') after.progress = undefined;
  const activity = event.kind === 'finished' ? event.activity : undefined;
  if (activity?.kind === 'toolCall' && want.tools) {
    const [{ call }, outcome] = await Promise.all([activity.input(), activity.output()]);
    // An error may be tried again, so it is final only once the model is sent it.
    if (outcome && !outcome.crowded && outcome.result.status !== 'error')
      close({ id: call.id, status: outcome.result.status, text: outcome.result.text });
  }
  if (activity?.kind === 'modelCall') {
    const [{ checkpoint, aside }, reply] = await Promise.all([activity.input(), replyOf(activity)]);
    after.text = undefined;
    if (reply && !reply.size) {
      const [turn, text] = [checkpoint.turns + 1, saidIn(reply)];
      const added = text.slice(before.text?.activityId === activity.activityId ? before.text.whole : 0);
      const attempt = `${execution.runId}/${activity.activityId}`;
      news.push({ text: { turn, attempt, text, added, done: true } });
      open.clear();
      const calls = reply.stopReason === 'tool_use' && !aside ? callsOf(reply.content) : [];
      for (const { id, name, input } of calls) {
        open.add(callKey(id));
        news.push({ call: { id, turn, tool: name, input } });
      }
    }
  }
  return { news, after: { ...after, open: open.size > 0 ? [...open] : undefined } };
}

const resultsAmong = (messages: Message[]): CallResult[] =>
  messages
    .flatMap(resultsIn)
    .map(({ id, status, text, code, outcome }) => withoutUndefined({ id, status, text, code, outcome }));

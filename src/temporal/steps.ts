import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Execution, LiveText } from '../core/protocol';
import { saidIn } from '../core/replies';
import { isOpen, type Report, type Step } from '../core/report';
import { unpack } from '../core/step-log';
import { genuine, lineage, newest } from './executions';
import { checkpointOf, History, type HistoryEvent } from './history';
import { readRun } from './runs';

/** What a model call has said so far. It replaces any earlier text of the same turn, such as a failed attempt's. */
export interface TurnText {
  turn: number;
  attempt: string;
  text: string;
  /** The reply is complete. */
  done: boolean;
}

export type RunEvent = { step: Step } | { text: TurnText };

export interface FollowOptions {
  /** Go on until the run ends. */
  follow?: boolean;
  signal?: AbortSignal;
}

/** The steps and replies that the histories hold, from the first that Temporal still has. */
export async function* recordedEvents(
  client: Client,
  id: string,
  options: FollowOptions,
): AsyncGenerator<RunEvent> {
  const chain = await lineage(client, (await genuine(client, await newest(client, id))).history.execution);
  let last: Step | undefined;
  for (const execution of chain) {
    const history = new History(client, execution);
    const scheduled = new Map<string, HistoryEvent>();
    for await (const event of history.events(options)) {
      const activity = history.activityOf(event);
      if (activity?.name === 'callModel') scheduled.set(String(event.eventId), event);
      for (last of (activity && (await checkpointOf(activity))?.steps.map(unpack)) ?? [])
        yield { step: last };

      const call = scheduled.get(String(event.activityTaskCompletedEventAttributes?.scheduledEventId));
      const text = call && (await textOf(history, call, event));
      if (text) yield { text };
      const runId = event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
      if (runId && execution === chain.at(-1)) chain.push({ workflowId: execution.workflowId, runId });
    }
  }
  if (last?.decision === 'stop') return;
  const { report } = await readRun(client, id, { text: false });
  if (!isOpen(report)) yield { step: closingStep(report, last) };
}

async function textOf(
  history: History,
  scheduled: HistoryEvent,
  completed: HistoryEvent,
): Promise<TurnText | undefined> {
  const activity = history.activityOf(scheduled, completed);
  if (activity?.name !== 'callModel') return undefined;
  const [{ checkpoint }, outcome] = await Promise.all([activity.input(), activity.output()]);
  if (!outcome || !('reply' in outcome) || outcome.reply.size) return undefined;
  return {
    turn: checkpoint.turns + 1,
    attempt: `${history.execution.runId}/${activity.activityId}`,
    text: saidIn(outcome.reply),
    done: true,
  };
}

/** For a run that ended without writing its own, such as by termination. */
function closingStep({ turns, toolCalls, message, spend }: Report, last?: Step): Step {
  const before = last ?? { last_tool: null, last_result_hash: null, time: new Date().toISOString() };
  return {
    ...before,
    kind: 'run',
    loop_iteration: turns,
    tool_calls_count: toolCalls,
    error_class: null,
    decision: 'stop',
    message,
    spend,
  };
}

/** The newest steps of one execution, oldest first, back to `count` model calls. */
export async function latestSteps(client: Client, execution: Execution, count: number): Promise<Step[]> {
  const steps: Step[] = [];
  for await (const activity of new History(client, execution).activitiesBackwards()) {
    steps.unshift(...((await checkpointOf(activity))?.steps.map(unpack) ?? []));
    if (steps.filter(({ kind }) => kind === 'model').length > count) break;
  }
  return steps;
}

const LOOK_EVERY_MS = 500;

/** Follows a run to its end, with the text of the call in flight, which its heartbeats carry. */
export async function* liveEvents(
  client: Client,
  id: string,
  signal?: AbortSignal,
): AsyncGenerator<RunEvent> {
  const leave = new AbortController();
  const recorded = recordedEvents(client, id, {
    follow: true,
    signal: signal ? AbortSignal.any([signal, leave.signal]) : leave.signal,
  });
  const finished = new Set<string>();
  let live: (TurnText & { length: number }) | undefined;
  let next = recorded.next();
  try {
    for (;;) {
      const read = await Promise.race([next, sleep(LOOK_EVERY_MS, undefined, { ref: false })]);
      if (read?.done) return;
      if (read) {
        if ('text' in read.value) finished.add(read.value.text.attempt);
        yield read.value;
        next = recorded.next();
        continue;
      }
      const beat = await heartbeatOf(client, id);
      if (!beat || finished.has(beat.attempt)) continue;
      const { text, length } = live?.attempt === beat.attempt ? live : { text: '', length: 0 };
      const added = (beat.offset > length ? '…' : '') + beat.text.slice(Math.max(0, length - beat.offset));
      if (added === '') continue;
      live = {
        turn: beat.turn,
        attempt: beat.attempt,
        text: text + added,
        done: false,
        length: beat.offset + beat.text.length,
      };
      yield { text: { turn: live.turn, attempt: live.attempt, text: live.text, done: false } };
    }
  } finally {
    next.catch(() => undefined);
    leave.abort();
  }
}

async function heartbeatOf(client: Client, id: string): Promise<LiveText | undefined> {
  const run = await newest(client, id);
  const pending = run.raw.pendingActivities?.find(({ activityType }) =>
    activityType?.name?.endsWith('callModel'),
  );
  return pending && new History(client, run).decodeFor(String(pending.activityId), pending.heartbeatDetails);
}

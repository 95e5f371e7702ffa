import { saidIn } from '../core/conversation/replies';
import type { Execution } from '../core/run/input';
import { isOpen, type Report, type Step } from '../core/run/report';
import { unpack } from '../core/run/step-log';
import type { FollowOptions } from './entries';
import { genuine, lineage, newest } from './executions';
import { checkpointOf, Journal, type Recorded } from './journal';
import { readRun } from './runs';
import type { Store } from './store';

/** What a model call has said so far. It replaces any earlier text of the same turn, such as a failed attempt's. */
export interface TurnText {
  turn: number;
  attempt: string;
  text: string;
  /** The reply is complete. */
  done: boolean;
}

export type RunEvent = { step: Step } | { text: TurnText };

/** The steps and replies that the journals hold, from the first that Temporal still has. */
export async function* recordedEvents(
  store: Store,
  id: string,
  options: FollowOptions,
): AsyncGenerator<RunEvent> {
  const chain = await lineage(store, (await genuine(store, await newest(store, id))).journal.execution);
  let last: Step | undefined;
  for (const execution of chain) {
    for await (const entry of new Journal(store, execution).forwards(options)) {
      if (entry.kind === 'activity') for (last of await stepsOf(entry)) yield { step: last };
      const text = entry.kind === 'finished' && (await turnTextOf(execution, entry.activity));
      if (text) yield { text };
      if (entry.kind === 'end' && entry.nextId && execution === chain.at(-1))
        chain.push({ workflowId: execution.workflowId, runId: entry.nextId });
    }
  }
  if (last?.decision === 'stop') return;
  const { report } = await readRun(store, id, { text: false });
  if (!isOpen(report)) yield { step: closingStep(report, store.clock.now(), last) };
}

const stepsOf = async (activity: Recorded) => (await checkpointOf(activity))?.steps.map(unpack) ?? [];

async function turnTextOf({ runId }: Execution, activity: Recorded): Promise<TurnText | undefined> {
  if (activity.name !== 'callModel') return undefined;
  const [{ checkpoint }, outcome] = await Promise.all([activity.input(), activity.output()]);
  if (!outcome || !('reply' in outcome) || outcome.reply.size) return undefined;
  return {
    turn: checkpoint.turns + 1,
    attempt: `${runId}/${activity.activityId}`,
    text: saidIn(outcome.reply),
    done: true,
  };
}

/** For a run that ended without writing its own, such as by termination. */
function closingStep({ turns, toolCalls, message, spend }: Report, now: number, last?: Step): Step {
  const before = last ?? { last_tool: null, last_result_hash: null, time: new Date(now).toISOString() };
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
export async function latestSteps(journal: Journal, count: number): Promise<Step[]> {
  const steps: Step[] = [];
  for await (const activity of journal.activitiesBackwards()) {
    steps.unshift(...(await stepsOf(activity)));
    if (steps.filter(({ kind }) => kind === 'model').length > count) break;
  }
  return steps;
}

// Makes a run's state whole again when its execution ended, or is read, in the middle of a turn.
import type { Client } from '@temporalio/client';
import type { Context } from '../core/context';
import { remember, withDoubt, type Effects } from '../core/effects';
import { childIdOf } from '../core/ids';
import { callsOf, type Message } from '../core/messages';
import { SIGNALS, steerOf } from '../core/operator';
import { errorResult, NOT_REACHED, resultsMessage, type ToolResult } from '../core/results';
import { toolOf, type RunState } from '../core/state';
import { described } from './executions';
import type { History } from './history';
import { readRun, type RunView } from './runs';
import { readContext } from './transcript';

const LOST = errorResult({ errorClass: 'worker_lost', message: 'The run ended during this call.' });

/** The state and the context, with exactly one result for every call that the model has made. */
export async function recover(
  client: Client,
  view: RunView,
  given: RunState,
): Promise<{ state: RunState; context: Context }> {
  const known = view.closedItself
    ? given
    : { ...given, inbox: await unreadSteers(view.history, given.inbox) };
  const context = await readContext(client, known.context);
  const calls = callsOf(context.messages.at(-1)?.content ?? []);
  const stillAtStart = known.context.runId !== view.history.execution.runId;
  if (stillAtStart || (view.closedItself && (known.pending.length > 0 || calls.length === 0)))
    return { state: known, context };

  const { attempts, handedBack, sent, results, advanced } = await scan(view.history, known);
  // The last turn's subagents may have been cut off before they could hand theirs back.
  const children = calls.flatMap(({ name }, at) =>
    toolOf(known, name)?.leavesEffects ? childIdOf(view.report.id, name, known.turns, at) : [],
  );
  const theirs = [...handedBack, ...(await Promise.all(children.map((id) => effectsOf(client, id))))];
  const effects = attempts.reduceRight(
    (effects, { deed, result }) => remember(effects, deed, result),
    Object.assign({}, known.effects, ...theirs) as Effects,
  );
  const state = { ...known, effects };
  if (sent || !advanced) return { state: { ...state, pending: sent ?? known.pending }, context };
  if (calls.length === 0) return { state: { ...state, pending: [] }, context };

  // A subagent leaves no activity behind, and may have done any part of its task.
  const untold = (tool: string) => (toolOf(known, tool)?.subagent ? withDoubt('write', LOST) : NOT_REACHED);
  const answers = calls.map(({ id, name }) => ({ id, result: results.get(id) ?? untold(name) }));
  const { message, images } = resultsMessage(answers, known.rules.context.turnResultBytes, known.size.images);
  return { state: { ...state, pending: [message], size: { ...known.size, images } }, context };
}

/** The calls that a run has made and that must not simply run again. One that never started has made none. */
export async function effectsOf(client: Client, id: string): Promise<Effects> {
  if (!(await described(client, id))) return {};
  const view = await readRun(client, id, { text: false });
  return view.state ? (await recover(client, view, view.state)).state.effects : {};
}

/** Reads every tool attempt of the execution, newest first, and what became of the last turn. */
async function scan(history: History, { context }: RunState) {
  const attempts = [];
  const handedBack: (Effects | undefined)[] = [];
  const results = new Map<string, ToolResult>();
  /** What the last model call was sent, if no reply to it was accepted. */
  let sent: Message[] | undefined;
  /** Whether a reply made the context, which leaves the messages that the execution began with behind. */
  let advanced = false;

  for await (const activity of history.activitiesBackwards()) {
    if (activity.name === 'callModel' && !advanced) {
      advanced = activity.activityId === context.activityId;
      if (!advanced)
        sent ??= await activity
          .input()
          .then(({ aside, messages }) => (aside?.purpose === 'wrap-up' ? undefined : messages));
    }
    if (activity.name === 'readEffects') handedBack.push(await activity.output());
    if (activity.name === 'runTool') {
      const { call, deed } = await activity.input();
      const result = withDoubt(deed.effect, (await activity.output())?.result ?? LOST);
      attempts.push({ deed, result });
      if (!advanced && !results.has(call.id)) results.set(call.id, result);
    }
  }
  return { attempts, handedBack, sent, results, advanced };
}

/** What people have said, before this execution or in it, that no model call was sent. */
export async function unreadSteers(history: History, carried: string[]): Promise<string[]> {
  const said: string[] = [];
  let read: number | undefined;
  for await (const event of history.eventsBackwards()) {
    const signal = event.workflowExecutionSignaledEventAttributes;
    const steer = signal?.signalName === SIGNALS.steer && steerOf(await history.decode(signal.input));
    if (steer && 'text' in steer) said.unshift(steer.text);
    const activity = history.activityOf(event);
    if (activity?.name === 'callModel') read ??= (await activity.input()).steersRead;
  }
  return [...carried, ...said].slice(read);
}

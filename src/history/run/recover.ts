// Makes a run's state whole again when its execution ended, or is read, in the middle of a turn. It applies the
// transitions that the workflow would have applied, to the facts that the journal has.
import { isDeepStrictEqual } from 'node:util';
import { stopRecovered } from '../../core/conversation/recovery';
import { rulesChanged } from '../../core/deploys/transitions';
import { childIdOf } from '../../core/ids';
import { leftUnanswered } from '../../core/model/transitions';
import { callAttempted, callsAnswered, effectsInherited } from '../../core/run/calls';
import type { Execution } from '../../core/run/input';
import type { AgentChange } from '../../core/run/protocol';
import { bookOf, toolOf, type RunState } from '../../core/run/state';
import { inboxRecovered } from '../../core/run/transitions';
import type { ToolCall } from '../../core/tools/calls';
import { withDoubt, type Effects } from '../../core/tools/effects';
import { editNote, lostCall, type ToolError, type ToolResult } from '../../core/tools/results';
import { quoting } from '../../core/transcript/authors';
import type { Context, ContextRef } from '../../core/transcript/context';
import { callsOf, type Message } from '../../core/transcript/messages';
import { unreadSteers, withMessages } from '../conversation/messages';
import { changeIn, checkpointIn, milestoneIn } from '../journal/events';
import { lineage } from '../journal/executions';
import { Journal } from '../journal/journal';
import type { Store } from '../store';
import { readContext } from '../transcript/transcript';
import { readRun, type RunView } from './runs';

/** The state and the context, with exactly one result for every call that the model has made. */
export async function recover(
  store: Store,
  { journal, closedItself, report }: RunView,
  given: RunState,
): Promise<{ state: RunState; context: Context }> {
  let state = closedItself
    ? given
    : await withMessages(journal, inboxRecovered(given, await unreadSteers(journal, given.inbox)));
  const context = await readContext(store, state.context);
  const calls = callsOf(context.messages.at(-1)?.content ?? []);
  const stillAtStart = state.context.runId !== journal.execution.runId;
  if (stillAtStart || (closedItself && (state.pending.length > 0 || calls.length === 0)))
    return { state, context };

  const lost = lostCall(bookOf(state).says.endedDuringCall);
  const { attempts, handedBack, changes, ...turn } = await scan(journal, state.context, lost);
  state = changes.reduce(rulesChanged, state);
  // The last turn's subagents may have been cut off before they could hand their effects back.
  const children = calls.flatMap(({ name }, at) =>
    toolOf(state, name)?.leavesEffects
      ? childIdOf(report.id, name, given.turns, at, bookOf(given).longestChildId)
      : [],
  );
  for (const effects of [...handedBack, ...(await Promise.all(children.map((id) => effectsOf(store, id))))])
    state = effectsInherited(state, effects);
  for (const { sideEffect, result } of attempts) state = callAttempted(state, sideEffect, result);
  // Again, now that the record has the calls that they give other fingerprints.
  state = changes.reduce(rulesChanged, state);

  state = withLastTurn(state, calls, turn, lost);
  return { state: turn.isStopped && !closedItself ? stopRecovered(state) : state, context };
}

/** Puts back what was to follow the context. */
function withLastTurn(
  state: RunState,
  calls: ToolCall[],
  { sent, advanced, results }: Pick<Awaited<ReturnType<typeof scan>>, 'sent' | 'advanced' | 'results'>,
  lost: ToolError,
): RunState {
  if (sent || !advanced) return leftUnanswered(state, sent ?? state.pending);
  if (calls.length === 0) return leftUnanswered(state, []);
  // A subagent leaves no activity behind, and may have done any part of its task. So may someone who was asked.
  const untold = (name: string) => {
    const { subagent, external } = toolOf(state, name) ?? {};
    return subagent || external ? withDoubt('write', lost) : undefined;
  };
  const answers = calls.map(({ id, name, input }) => {
    const ran = results.get(id);
    const wasEdited = ran && !isDeepStrictEqual(ran.input, input);
    return {
      id,
      result: ran?.result ?? untold(name),
      notes: wasEdited ? [editNote(bookOf(state), ran.input, quoting(state.rules))] : [],
    };
  });
  return callsAnswered(state, answers);
}

/** The calls that a run has made and that must not simply run again. One that never started has made none. */
export async function effectsOf(store: Store, id: string): Promise<Effects> {
  if (!(await store.describe(id))) return {};
  const view = await readRun(store, id, { text: false });
  return view.state ? (await recover(store, view, view.state)).state.effects : {};
}

/** The same for a run that may be a conversation, with the calls of earlier messages that it has since forgotten. */
export async function everyEffect(store: Store, view: RunView, since?: Execution): Promise<Effects> {
  if (!view.state) return {};
  const { state } = await recover(store, view, view.state);
  let all = state;
  for (const execution of state.message ? await lineage(store, view.journal.execution, since) : []) {
    const { attempts, handedBack } = await scan(new Journal(store, execution), state.context, lostCall(''));
    all = handedBack.reduce(effectsInherited, all);
    for (const { sideEffect, result } of attempts) all = callAttempted(all, sideEffect, result);
  }
  return all.effects;
}

/** Reads every tool attempt of the execution, and what became of the last turn. */
async function scan(journal: Journal, context: ContextRef, lost: ToolError) {
  const attempts = [];
  const handedBack: Effects[] = [];
  const results = new Map<string, { input: unknown; result: ToolResult }>();
  /** What the last model call was sent, if no reply to it was accepted. */
  let sent: Message[] | undefined;
  /** Whether a reply made the context, which leaves the messages that the execution began with behind. */
  let advanced = false;
  let tip = context.activityId;
  /** The changes of agent that a checkpoint has followed, oldest first. */
  const changes: AgentChange[] = [];
  let isCheckpointed = false;
  /** Whether the last checkpoint is the end of a reply that a person stopped. */
  let isStopped = false;

  for await (const activity of journal.backwards()) {
    const change = isCheckpointed ? await changeIn(activity) : undefined;
    if (change) changes.unshift(change);
    if (change?.prefix?.context.activityId === tip) {
      tip = change.from.activityId;
      // What was sent before a new try is no part of it.
      if (change.prefix.cut && !advanced) [sent, advanced] = [sent ?? change.prefix.cut.pending, true];
    }
    if (activity.kind === 'contextCopied' && activity.activityId === tip)
      tip = (await activity.input()).source.activityId;
    const past = activity.kind === 'rewound' ? await activity.output() : undefined;
    if (past) handedBack.push(past.effects);
    // What was sent before that has been replaced.
    if (past?.context.activityId === tip && isCheckpointed && !advanced)
      [sent, advanced] = [sent ?? past.pending, true];
    if (!isCheckpointed) isStopped = (await milestoneIn(activity))?.standing.reason === 'interrupted';
    isCheckpointed ||= (await checkpointIn(activity)) !== undefined;
    if (activity.kind === 'modelCall' && !advanced) {
      advanced = activity.activityId === tip;
      if (!advanced)
        sent ??= await activity
          .input()
          .then(({ aside, messages }) => (aside?.purpose === 'wrap-up' ? undefined : messages));
    }
    if (activity.kind === 'effectsHandedBack') handedBack.push((await activity.output()) ?? {});
    if (activity.kind === 'milestone')
      for (const sideEffect of (await activity.input()).sideEffects ?? [])
        attempts.push({ sideEffect, result: lost });
    if (activity.kind === 'toolCall') {
      const { call, deed: sideEffect } = await activity.input();
      const result = withDoubt(sideEffect.effect, (await activity.output())?.result ?? lost);
      attempts.push({ sideEffect, result });
      if (!advanced && !results.has(call.id)) results.set(call.id, { input: call.input, result });
    }
  }
  return { attempts: attempts.reverse(), handedBack, changes, sent, results, advanced, isStopped };
}

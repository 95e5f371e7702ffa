import { callsAnswered } from '../../src/core/run/calls';
import { reminderDue, reminderGiven } from '../../src/core/run/reminders';
import { CANCELLED, type Ending } from '../../src/core/run/report';
import { sessionKey, toolOf } from '../../src/core/run/state';
import { PREVIEW } from '../../src/core/subagents/family';
import { cut } from '../../src/core/text';
import type { ToolCall } from '../../src/core/tools/calls';
import { groups } from '../../src/core/tools/effects';
import { notReached, refusal, roomForResults, type ResultRoom } from '../../src/core/tools/results';
import { pollWait } from '../../src/core/tools/retries';
import { sharesFiles } from '../../src/core/workspace/transitions';
import { beginMessages } from '../conversation/messages';
import { approve } from '../people/approve';
import { awaitAnswers } from '../people/external';
import { followToolLists } from '../conversation/refresh';
import { pause } from '../retry';
import type { Run } from '../run';
import { delegate } from '../subagents/delegate';
import { canRemember, check, inspect, mayNeedApproval, tooMuchToRemember } from './check';
import { guard, observe, screen, shape } from './results';
import { runCall } from './run-call';
import type { TurnCall } from './turn-call';

/**
 * Takes a turn's calls through their stages: check, guard, approve, run, shape, observe. Every call gets one
 * result, whether it ran or not. With `ended`, none runs.
 */
export async function useTools(
  run: Run,
  calls: ToolCall[],
  tooDeep: string[] = [],
  ended?: Ending,
): Promise<Ending | undefined> {
  // A server's word that it has a new tool may come late, or not at all.
  const mayBeNew = calls.some(({ name }) => !toolOf(run.state, name));
  if (!ended && mayBeNew && run.state.rules.tools.some(({ mcp }) => mcp)) await followToolLists(run);
  const turn = calls.map((call) => check(run.state, call, run.runtime.now(), tooDeep.includes(call.id)));
  const { admitted, stop } = guard(run, turn);
  let ending = ended ?? stop;
  let goesOn = true;

  if (!ending) {
    // A person sees a turn's approvals together. Any other call is inspected when its time has come.
    for (const call of admitted)
      if (!run.isCurrent || mayNeedApproval(run, call.tool)) await inspect(run, call);
    for (const group of groups(admitted, run.book.tools.mostParallel, (call) => kindOf(run, call))) {
      if (!run.interruption) for (const call of group) await inspect(run, call);
      if (!canRemember(run.state, group)) {
        ending = tooMuchToRemember(run.book.tools.mostRemembered);
        break;
      }
      if (group.some(({ awaitsApproval }) => awaitsApproval)) goesOn = await approve(run, turn);
      if (goesOn && group[0]?.tool?.external) goesOn = await awaitAnswers(run, group, turn);
      else if (goesOn && group[0]?.tool?.subagent) goesOn = await runSubagents(run, group, turn);
      else if (goesOn) await runGroup(run, group, turn);
      if (!goesOn) break;
    }
    if (!goesOn) withdraw(run, admitted);
    ending = observe(run, turn) ?? ending;
  }

  if (!ending && goesOn && !run.interruption) remind(run, turn.at(-1)!);
  run.apply(
    callsAnswered,
    turn.map(({ call, result, notes }) => ({ id: call.id, result, notes })),
  );
  tellResults(run, turn);
  if (run.toolListChanged && goesOn && !ending) await followToolLists(run);
  return ending ?? (goesOn ? undefined : comeToMessages(run));
}

/** As a message of its own, it would end the model's turn, and some models then lose their thinking and its cache. */
function remind(run: Run, { notes }: TurnCall): void {
  const reminder = reminderDue(run.state);
  if (!reminder) return;
  notes.push(reminder.text);
  run.apply(reminderGiven, reminder);
}

/** A subagent cannot read its conversation's messages, so it ends, and its parent does. */
async function comeToMessages(run: Run): Promise<Ending | undefined> {
  // A stop is for this reply, and not for the one to those messages.
  if (run.state.stop) return undefined;
  return run.state.parent ? CANCELLED : beginMessages(run, Infinity);
}

/** A chat page that showed a subagent's call has to show what came of it. */
function tellResults(run: Run, turn: TurnCall[]): void {
  const results = turn.flatMap(({ askedAs: id, result }) =>
    id && result
      ? { id, status: result.status, text: cut(result.text, PREVIEW.bytes), code: result.code }
      : [],
  );
  if (run.state.message && results.length > 0) run.family.tellParent({}, results.slice(0, PREVIEW.calls));
}

/** A message that comes while the turn waits for a person may say "cancel that", so the model reads it first. */
function withdraw(run: Run, calls: TurnCall[]): void {
  for (const turnCall of calls.filter(({ result }) => !result)) {
    turnCall.result = turnCall.blocked ?? refusal(run.book.says, 'withdrawn', run.book.people.withdrawn);
    run.note({ code: 'withdrawn', tool: turnCall.call.name });
  }
}

/** Calls of one kind may run together. */
function kindOf(run: Run, { tool }: TurnCall): string | undefined {
  // `beforeTool` must be able to see what came of one such call before it is asked about the next.
  const isHeldApart = tool?.effect === 'once' && run.state.rules.hooks?.beforeTool && run.isCurrent;
  if (tool?.external) return isHeldApart ? undefined : 'external';
  if (tool?.subagent) return tool.runsAlone || sharesFiles(run.state, tool) ? undefined : 'subagent';
  return tool?.effect === 'read' ? 'read' : undefined;
}

/** False if a new message has withdrawn a call of theirs. */
async function runSubagents(run: Run, group: TurnCall[], turn: TurnCall[]): Promise<boolean> {
  const allowed = group.filter(({ blocked }) => !blocked);
  const callsOf = (some: TurnCall[]) => some.map(({ call }) => call);
  const ends = allowed.length > 0 ? await delegate(run, callsOf(allowed), callsOf(turn)) : [];
  for (const turnCall of group) {
    const { result = turnCall.blocked, isWithdrawn } = ends[allowed.indexOf(turnCall)] ?? {};
    if (isWithdrawn) turnCall.notes.push(run.book.people.withdrawnBelow);
    shape(run, turnCall, result && (await screen(run, turnCall, result, turn)));
  }
  return !ends.some(({ isWithdrawn }) => isWithdrawn);
}

async function runGroup(run: Run, group: TurnCall[], turn: TurnCall[]): Promise<void> {
  const soFar = turn.map(({ result }) => result ?? notReached(run.book.says));
  const room = roomForResults(soFar, run.state.rules.context, run.book);
  await Promise.all(group.map((call) => runAndShape(run, call, room)));
}

async function runAndShape(run: Run, turnCall: TurnCall, room: ResultRoom): Promise<void> {
  const { call, tool, guarded, recorded, blocked, notes } = turnCall;
  const waitMs = tool?.poll ? pollWait(run.state.polls, guarded.key, tool.poll, run.runtime.now()) : 0;
  if (waitMs > 0 && !run.interruption)
    await pause(run, Math.min(waitMs, run.timeLeftMs), { code: 'before-poll', tool: call.name });
  if (run.interruption) return;

  const session = () => tool?.mcp && run.state.sessions[sessionKey(tool.mcp.server)];
  const before = session();
  const result = recorded ?? blocked ?? (await runCall(run, turnCall, tool!, room));
  if (before && before !== session()) notes.push(run.book.says.sessionLost(tool!.mcp!.server));
  shape(run, turnCall, result);
}

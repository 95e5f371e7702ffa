import type { Ending } from '../../src/core/run/report';
import { sessionKey } from '../../src/core/run/state';
import { callsAnswered } from '../../src/core/run/transitions/tools';
import { batches } from '../../src/core/tools/batches';
import type { ToolCall } from '../../src/core/tools/calls';
import { pollWait } from '../../src/core/tools/polling';
import { notReached, refusal, roomForResults, type ResultRoom } from '../../src/core/tools/results';
import { beginMessages } from '../conversation';
import { pause } from '../pause';
import type { Run } from '../run';
import { approve } from './approve';
import { canRemember, check, tooMuchToRemember } from './check';
import { awaitAnswers } from './external';
import { guard, observe } from './guard';
import { inspect } from './inspect';
import { runCall } from './run-call';
import { screen } from './screen';
import { shape } from './shape';
import { delegate } from './subagents';
import type { TurnCall } from './turn-call';

/**
 * Takes a turn's calls through their stages: check, guard, approve, run, shape, observe. Every call gets one
 * result, whether it ran or not. With `ended`, none runs.
 */
export async function useTools(run: Run, calls: ToolCall[], ended?: Ending): Promise<Ending | undefined> {
  const turn = calls.map((call) => check(run.state, call, run.runtime.now()));
  const { admitted, stop } = guard(run, turn);
  let ending = ended ?? stop;
  let goesOn = true;

  if (!ending) {
    for (const call of admitted) await inspect(run, call);
    for (const batch of batches(admitted, run.book.tools.mostParallel, kindOf)) {
      if (!canRemember(run.state, batch)) {
        ending = tooMuchToRemember(run.book.tools.mostRemembered);
        break;
      }
      if (batch.some(({ awaitsApproval }) => awaitsApproval)) goesOn = await approve(run, turn);
      if (goesOn && batch[0]?.tool?.external) goesOn = await awaitAnswers(run, batch, turn);
      else if (goesOn) await runBatch(run, batch, turn);
      if (!goesOn) break;
    }
    if (!goesOn) withdraw(run, admitted);
    ending = observe(run, turn) ?? ending;
  }

  run.apply(
    callsAnswered,
    turn.map(({ call, result, notes }) => ({ id: call.id, result, notes })),
  );
  return ending ?? (goesOn ? undefined : beginMessages(run, Infinity));
}

/** A message that comes while the turn waits for a person may say "cancel that", so the model reads it first. */
function withdraw(run: Run, calls: TurnCall[]): void {
  for (const turnCall of calls.filter(({ result }) => !result)) {
    turnCall.result = turnCall.blocked ?? refusal(run.book.says, run.book.people.withdrawn);
    run.step({
      kind: 'run',
      decision: 'continue',
      message: `${turnCall.call.name} withdrawn by a new message`,
    });
  }
}

/** Calls of one kind may run together. */
function kindOf({ tool }: TurnCall): string | undefined {
  if (tool?.external) return 'external';
  if (tool?.subagent) return tool.runsAlone ? undefined : 'subagent';
  return tool?.effect === 'read' ? 'read' : undefined;
}

async function runBatch(run: Run, batch: TurnCall[], turn: TurnCall[]): Promise<void> {
  if (batch[0]?.tool?.subagent) {
    const allowed = batch.filter(({ blocked }) => !blocked);
    const callsOf = (some: TurnCall[]) => some.map(({ call }) => call);
    const results = allowed.length > 0 ? await delegate(run, callsOf(allowed), callsOf(turn)) : [];
    for (const turnCall of batch) {
      const result = turnCall.blocked ?? results[allowed.indexOf(turnCall)];
      shape(run, turnCall, result && (await screen(run, turnCall, result, turn)));
    }
    return;
  }
  const soFar = turn.map(({ result }) => result ?? notReached(run.book.says));
  const room = roomForResults(soFar, run.state.rules.context, run.book);
  await Promise.all(batch.map((call) => runAndShape(run, call, room)));
}

async function runAndShape(run: Run, turnCall: TurnCall, room: ResultRoom): Promise<void> {
  const { call, tool, guarded, blocked, notes } = turnCall;
  const waitMs = tool?.poll ? pollWait(run.state.polls, guarded.key, tool.poll, run.runtime.now()) : 0;
  if (waitMs > 0 && !run.interruption)
    await pause(run, Math.min(waitMs, run.timeLeftMs), `poll ${call.name}`);
  if (run.interruption) return;

  const session = () => tool?.mcp && run.state.sessions[sessionKey(tool.mcp.server)];
  const before = session();
  const result = blocked ?? (await runCall(run, turnCall, tool!, room));
  if (before && before !== session()) notes.push(run.book.says.sessionLost(tool!.mcp!.server));
  shape(run, turnCall, result);
}

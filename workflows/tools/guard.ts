// Shows one turn's calls and results to the loop guard, and acts on its alarms.
import { afterLostCall, gravest, judgeCalls, judgeResults, type Alarm } from '../../src/core/guard/guard';
import { footprint } from '../../src/core/guard/trail';
import { callsGuarded, resultsObserved } from '../../src/core/run/calls';
import { stopped, type Ending } from '../../src/core/run/report';
import { refusal } from '../../src/core/tools/results';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

/** Answers the calls that the guard refuses, and gives the rest. */
export function guard(run: Run, turn: TurnCall[]): { admitted: TurnCall[]; stop?: Ending } {
  const { state, book } = run;
  const { guard, alarms } = judgeCalls(
    state.guard,
    state.rules.loop,
    book,
    turn.map(({ guarded }) => guarded),
  );
  run.apply(callsGuarded, guard, run.runtime.now());
  for (const [at, turnCall] of turn.entries()) {
    const alarm = alarms[at];
    if (!alarm) continue;
    turnCall.result = refusal(book.says, 'loop', { why: `${alarm.message}.`, advice: alarm.advice });
    if (alarm.action === 'warn') run.warn(turnCall.call.name, alarm);
  }
  return { admitted: turn.filter((_, at) => !alarms[at]), stop: stopFor(alarms) };
}

/** Goes by the order of the calls, so that it does not matter which finished first. */
export function observe(run: Run, turn: TurnCall[]): Ending | undefined {
  const { state, book } = run;
  const done = turn.flatMap(({ observation: seen, result, ...call }) =>
    seen && result ? { ...call, seen, result } : [],
  );
  const before = turn
    .filter(({ lost }) => lost)
    .reduce((guard, { guarded }) => afterLostCall(guard, state.rules.loop, book, guarded), state.guard);
  const { guard, alarms, progress } = judgeResults(
    before,
    state.rules.loop,
    book,
    done.map(({ seen }) => seen),
  );
  const footprints = done.map(({ seen, result, tool }) => footprint(state.turns, seen, result, tool?.effect));
  run.apply(resultsObserved, guard, footprints, progress);
  for (const [at, { call, notes }] of done.entries()) {
    const alarm = alarms[at];
    if (alarm) notes.push(book.says.warning(alarm.message, alarm.advice));
    if (alarm?.action === 'warn') run.warn(call.name, alarm);
  }
  return stopFor(alarms);
}

function stopFor(alarms: (Alarm | undefined)[]): Ending | undefined {
  const alarm = gravest(alarms);
  return alarm?.action === 'stop'
    ? stopped('loop', { code: 'loop', rule: alarm.rule, text: alarm.message })
    : undefined;
}

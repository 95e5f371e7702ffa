import { referenceOf } from '../../src/core/files/attachments';
import { afterLostCall, gravest, judgeCalls, judgeResults, type Alarm } from '../../src/core/guard/guard';
import { footprint, observation } from '../../src/core/guard/observation';
import { callsGuarded, callWaited, pollAnswered, resultsObserved } from '../../src/core/run/calls';
import { stopped, type Ending } from '../../src/core/run/report';
import { scopeOf } from '../../src/core/run/state';
import { fits } from '../../src/core/text';
import {
  attachmentsOf,
  imagesOf,
  pageBytesFor,
  ran,
  refusal,
  type ToolResult,
} from '../../src/core/tools/results';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

/** A deferred tool runs even if no search has found it, but then the model has had to guess. */
function searchHint({ state, book: { search } }: Run, { tool }: TurnCall): string[] {
  if (!search) return [];
  if (tool) return tool.deferred ? [search.forSchema(tool.name)] : [];
  return state.rules.tools.some(({ deferred }) => deferred) ? [search.forOthers] : [];
}

/** Logs a result, and reduces it to what the guard will see. The activity has already cut it to size. */
export function shape(run: Run, turnCall: TurnCall, result: ToolResult | undefined): void {
  if (!result) return;
  const { call, tool, guarded, elapsedMs = 0 } = turnCall;
  turnCall.result = result;
  if (result.status === 'error' && result.outcome === 'invalid')
    turnCall.notes.push(...searchHint(run, turnCall));
  const images = imagesOf(result).map(({ data }) => data);
  const files = attachmentsOf(result).map((attachment) => referenceOf(attachment)?.sha256);
  const now = run.runtime.now();
  const seen = observation(run.book.guard, guarded, result.status, result.text, {
    attachment: [...images, ...files, ...(turnCall.tree ? [turnCall.tree] : [])].join(),
    elapsedMs,
    period: { from: run.state.period?.from ?? now, to: now },
  });
  const step = { kind: 'tool', last_tool: call.name, last_result_hash: seen.result } as const;
  if (result.status !== 'error')
    run.step({ ...step, decision: 'continue', fact: { code: 'result', status: result.status } });
  else
    run.step({
      ...step,
      decision: 'escalate',
      fact: { code: 'error', text: result.text },
      error_class: result.errorClass,
    });

  // What a crash makes of a call says nothing about progress, and must not move the turn at which a loop stops.
  turnCall.lost = result.status === 'error' && result.errorClass === 'worker_lost';
  if (turnCall.lost) return;
  if (seen.waited) run.apply(callWaited, call.id);
  turnCall.observation = seen;
  if (tool?.poll) run.apply(pollAnswered, seen, now);
}

/**
 * Shows `afterTool` a result that came from a subagent or a person, and stores it if it is to be paged. For any other
 * result, both happen where the tool runs.
 */
export async function screen(
  run: Run,
  { call }: TurnCall,
  result: ToolResult,
  turn: TurnCall[],
): Promise<ToolResult> {
  const { agent, rules, context } = run.state;
  const pageBytes = pageBytesFor(turn.length, rules.context, run.book);
  const onlyStore = rules.hooks?.afterTool ? undefined : true;
  if (!ran(result) || (onlyStore && fits(result.text, pageBytes ?? Infinity))) return result;
  const textBytes = rules.context.resultBytes;
  return run.runtime.runFree(
    'screenResult',
    { agent, call, scope: scopeOf(run.state), context, result, textBytes, pageBytes, onlyStore },
    `check the result of ${call.name}`,
    { evenIfCancelled: true },
  );
}

// Shows one turn's calls and results to the loop guard, and acts on its alarms.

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

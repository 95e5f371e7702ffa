// What can be told of a call before it runs.
import { guarded } from '../../src/core/guard/observation';
import { MAX_DEPTH } from '../../src/core/json';
import { failed, type Ending } from '../../src/core/run/report';
import { bookOf, toolOf, type RunState } from '../../src/core/run/state';
import type { ToolCall } from '../../src/core/tools/calls';
import { countRemembered, scoped } from '../../src/core/tools/effects';
import { withinPollWindow } from '../../src/core/tools/polling';
import { invalidCall } from '../../src/core/tools/results';
import type { TurnCall } from './turn-call';

export function check(state: RunState, call: ToolCall, now: number, isTooDeep = false): TurnCall {
  const tool = toolOf(state, call.name);
  const watched = guarded(bookOf(state).guard, call);
  const { key } = watched;
  const exempt = tool?.poll && withinPollWindow(state.polls, key, tool.poll, now);
  const known = () => state.rules.tools.flatMap(({ name, deferred }) => (deferred ? [] : name));
  const { says, people } = bookOf(state);
  const problem = tool ? isTooDeep && people.tooDeep(MAX_DEPTH) : says.noSuchTool(known());
  return {
    call,
    tool,
    guarded: { ...watched, exempt, reads: tool?.effect === 'read' },
    fingerprints: [scoped(key, tool?.oncePer, state.message?.number)],
    blocked: problem ? invalidCall(problem) : undefined,
    notes: [],
  };
}

/** Whether the record of side effects has room for these calls. Nothing is ever dropped from it. */
export function canRemember(state: RunState, calls: TurnCall[]): boolean {
  const adds = calls.some(
    ({ tool, blocked }) => !blocked && (tool?.effect === 'once' || tool?.effect === 'idempotent'),
  );
  return !adds || countRemembered(state.effects) < bookOf(state).tools.mostRemembered;
}

export const tooMuchToRemember = (most: number): Ending =>
  failed(
    'validation',
    `The run has made ${most} calls that must not be repeated, which is the most that it can keep track of. Give the rest of the work to a new run.`,
  );

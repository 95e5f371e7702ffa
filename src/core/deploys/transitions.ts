// What a run takes from an agent that has changed since it was frozen, and what it keeps.
import type { AgentChange } from '../run/protocol';
import type { Rules } from '../run/rules';
import { bookOf, type RunState } from '../run/state';
import { runnerNote } from '../transcript/authors';
import { withAliases } from './once-tools';

/** The rest is the run's own: its limits, its pool, its rulebook, and what a resume or its execution has set. */
export function agentsPart(rules: Omit<Rules, 'searchable'>) {
  const { route, fallback, effort, retries, context, loop, wrapUp, soft, typed, forRun, hooks, tools } =
    rules;
  const { outageMs, expectsOutage, beatMs, heartbeatMs, ...timeouts } = rules.timeouts;
  return {
    route,
    fallback,
    effort,
    escalate: rules.escalate,
    choice: rules.choice,
    retries,
    context,
    loop,
    wrapUp,
    soft,
    typed,
    forRun,
    hooks,
    tools,
    timeouts,
  };
}

/** For a reader too, whose checkpoint has the rest of the change. */
export function rulesChanged(state: RunState, change: AgentChange): RunState {
  const { outageMs, expectsOutage, beatMs, heartbeatMs } = state.rules.timeouts;
  const timeouts = { ...change.rules.timeouts, outageMs, expectsOutage, beatMs, heartbeatMs };
  return {
    ...state,
    rules: { ...state.rules, ...agentsPart({ ...state.rules, ...OPTIONAL, ...change.rules }), timeouts },
    edition: change.edition,
    formerTools: change.formerTools ?? state.formerTools,
    effects: withAliases(state.effects, change.aliases ?? []),
  };
}

/** JSON leaves these out where the agent no longer has them. */
const OPTIONAL = {
  fallback: undefined,
  effort: undefined,
  escalate: undefined,
  choice: undefined,
  forRun: undefined,
  hooks: undefined,
};

export const agentChecked = (state: RunState): RunState => ({ ...state, agentDue: undefined });

export function agentChanged(state: RunState, change: AgentChange): RunState {
  const { prefix, rules } = change;
  const { soft, fallback } = rules;
  const isShownAsBefore = soft === state.rules.soft && fallback?.model === state.rules.fallback?.model;
  const next: RunState = {
    ...rulesChanged(state, change),
    reported: isShownAsBefore ? state.reported : { soft, fallback },
    onFallback: change.staysOnFallback && state.onFallback,
  };
  if (!prefix) return next;
  const { context, size } = prefix;
  if (prefix.cut) return { ...next, context, size, pending: prefix.cut.pending, paused: false };
  // A turn that the model is in the middle of cannot go on under another prefix.
  const notes = [change.note, state.paused && bookOf(state).people.goOn];
  const pending = [...state.pending, ...notes.flatMap((note) => (note ? runnerNote(note) : []))];
  return { ...next, context, size, pending, paused: false };
}

// What a turn's tool calls do to a run's state.
import { lend, spent, type Amount } from '../budget/ledger';
import type { Guard } from '../guard/guard';
import { followed, type Footprint, type Observation } from '../guard/observation';
import { settleChild } from '../subagents/shares';
import { oneLine } from '../text';
import { remember, type Effects, type SideEffect } from '../tools/effects';
import { notReached, pageBytesFor, type ToolResult } from '../tools/results';
import { polled } from '../tools/retries';
import { quoting } from '../transcript/authors';
import { NO_IMAGES } from '../transcript/context';
import { resultsMessage, type AnsweredCall } from '../transcript/results-message';
import { reserved } from './money';
import type { Report } from './report';
import { bookOf, sessionKey, type RunState } from './state';

export const callsGuarded = (state: RunState, guard: Guard, now: number): RunState => ({
  ...state,
  guard,
  period: { from: state.period?.from ?? now, to: now },
});

const MOST_WAITS = 200;

export const callWaited = (state: RunState, id: string): RunState => ({
  ...state,
  waits: [...(state.waits ?? []), id].slice(-MOST_WAITS),
});

export const warned = (state: RunState, warning: string): RunState => ({
  ...state,
  lastWarning: oneLine(warning, 200),
});

export const callCounted = (state: RunState): RunState => ({ ...state, toolCalls: state.toolCalls + 1 });

export const callAttempted = (state: RunState, sideEffect: SideEffect, result: ToolResult): RunState => ({
  ...state,
  effects: remember(state.effects, sideEffect, result),
});

export const recordUsed = (state: RunState, at: number): RunState => ({
  ...state,
  forkRules: { ...state.forkRules, used: [...(state.forkRules?.used ?? []), at] },
});

export const sessionUsed = (state: RunState, server: string, session: string): RunState => ({
  ...state,
  sessions: { ...state.sessions, [sessionKey(server)]: session },
});

export const pollAnswered = (state: RunState, { key, result }: Observation, now: number): RunState => ({
  ...state,
  polls: polled(state.polls, key, result, now),
});

export const subagentStarted = (state: RunState, share: Amount): RunState =>
  callCounted(reserved({ ...state, ledger: lend(state.ledger, share.nano) }, share));

export const subagentEnded = (state: RunState, share: Amount, report: Report): RunState => ({
  ...state,
  ledger: settleChild(lend(state.ledger, -share.nano), share, report),
});

/** So that a second subagent, sent after the first was stopped, cannot repeat a `once` call. */
export const effectsInherited = (state: RunState, effects: Effects): RunState => ({
  ...state,
  effects: { ...state.effects, ...effects },
});

export function resultsObserved(
  state: RunState,
  guard: Guard,
  calls: Footprint[],
  progress: boolean,
): RunState {
  const reached = progress ? { turn: state.turns, nano: spent(state.ledger).nano } : undefined;
  return { ...state, guard, trail: followed(state.trail, calls, reached) };
}

/** Ends the turn with exactly one result for each call. A call that has none was never reached. */
export function callsAnswered(state: RunState, calls: (Partial<AnsweredCall> & { id: string })[]): RunState {
  const book = bookOf(state);
  const answers = calls.map(({ id, result = notReached(book.says), notes }) => ({ id, result, notes }));
  const caps = state.rules.context;
  const pageBytes = pageBytesFor(calls.length, caps, book);
  const { message, images } = resultsMessage(
    answers,
    caps.turnResultBytes,
    state.size.images ?? NO_IMAGES,
    book,
    {
      pageBytes,
      quote: quoting(state.rules),
    },
  );
  return { ...state, pending: [message], size: { ...state.size, images } };
}

const MOST_SUSPECTS = 100;

/** With a count of 0, the call has been seen to end, and is no longer suspected. */
export function deathsCounted(state: RunState, call: string, count: number): RunState {
  const others = Object.entries(state.deaths ?? {})
    .filter(([key]) => key !== call)
    .slice(-MOST_SUSPECTS);
  return { ...state, deaths: Object.fromEntries(count > 0 ? [...others, [call, count]] : others) };
}

// When a run begins again on another model, what it takes along, and what it leaves behind.
import { spent, type PlannedCall } from '../budget/ledger';
import { NEW_GUARD } from '../guard/guard';
import { NEW_TRAIL } from '../guard/observation';
import type { AgentChange } from '../run/protocol';
import type { Ending } from '../run/report';
import type { Entry } from '../run/rules';
import { bookOf, latestTry, type RunState } from '../run/state';
import { quoted } from '../transcript/authors';
import { contextBound } from '../transcript/context';
import { tokenBound } from '../transcript/messages';
import { setbackIn, type Setback } from './shapes';

/** The entry of `escalate` that takes over after this ending, if one does. None follows a model that a person named. */
export function nextEntry(state: RunState, { reason }: Ending): (Entry & { entry: number }) | undefined {
  const { choice, rules } = state;
  if (!setbackIn(reason) || (choice && 'model' in choice)) return undefined;
  const entry = choice ? choice.entry + 1 : 0;
  return rules.escalate?.[entry] && { ...rules.escalate[entry], entry };
}

/** Most text has fewer. */
const TOKENS_A_BYTE = 1 / 2;

/** The least that is worth beginning, as if it were one call. */
export function usefulTry(state: RunState, { route }: Entry): PlannedCall {
  const { size, pending, conversation } = state;
  const { finishing, budget } = bookOf(state);
  const { calls, newTokens } = finishing.usefulTry;
  const kept =
    (conversation ? size.tokens : size.floor) ||
    contextBound(size, TOKENS_A_BYTE) + tokenBound(pending, TOKENS_A_BYTE, route.bounds);
  // Every prompt is reserved for with room for the provider's own additions.
  const promptTokens = Math.ceil(Math.max(kept, size.promptBound) + newTokens) * calls;
  const maxTokens = Math.min(budget.usefulOutputTokens, state.rules.limits.outputTokens) * calls;
  return { price: route.price, promptTokens, maxTokens, leastTokens: maxTokens };
}

export function whyTryEnded(state: RunState, setback: Setback): string {
  const { why, newTry } = bookOf(state).finishing.says;
  const detail = setback === 'loop' ? state.lastWarning : state.unmet?.text;
  return newTry(why[setback](detail && quoted(detail)));
}

/** Comes before the change of model. Spend, limits, files and the record of effects stay. */
export function tryBegun(state: RunState, { model, rules }: AgentChange, reason?: string): RunState {
  const { escalations = 0, ended = [] } = state.tries ?? {};
  return {
    ...state,
    choice: rules.choice,
    tries: {
      escalations: escalations + 1,
      ended: [...ended, { ...latestTry(state), reason }].slice(-MOST_TRIES),
      from: { nano: spent(state.ledger).nano, turns: state.turns },
      on: { model, effort: rules.effort },
    },
    guard: NEW_GUARD,
    trail: { ...NEW_TRAIL, progress: { turn: state.turns, nano: spent(state.ledger).nano } },
    polls: {},
    strikes: 0,
    repairs: 0,
    unmet: undefined,
    lastWarning: undefined,
    outage: undefined,
    losses: undefined,
    needed: undefined,
    summaryFailed: undefined,
    reminded: undefined,
  };
}

/** They travel in every checkpoint, and a person can resume without end. */
const MOST_TRIES = 20;

export const modelTaken = (state: RunState): RunState => ({ ...state, modelDue: undefined });

import { remaining, spent } from './budget';
import { NEW_GUARD } from './guard';
import { outOfRoom, timeLeftMs, turnsLeft, type RunLimits } from './limits';
import { runnerNote } from './messages';
import type { Report } from './report';
import { carriedState, type RunState } from './state';
import { formatDuration } from './text';

/** The state that a resume starts from. The limits are new totals, and the ledger goes on. */
export function resumed(
  state: RunState,
  { status, reason }: Report,
  limits: Partial<RunLimits>,
  message?: string,
): RunState {
  const rules = { ...state.rules, limits: { ...state.rules.limits, ...limits } };
  const maxTokens = Math.min(state.maxTokens, rules.limits.outputTokens);
  const next = { ...carriedState(state), rules, maxTokens, strikes: 0 };
  // The pool has counted all of this, or will when it closes the last execution's loan.
  next.loan = { base: spent(state.ledger).nano, upTo: 0 };
  // Resuming a loop stop overrides the guard, as a person's message always does.
  if (reason === 'loop') next.guard = NEW_GUARD;
  // In the inbox, a message comes after older ones, and a compaction cannot summarise it away unread.
  if (message !== undefined) next.inbox = [...state.inbox, message];
  else if (!state.paused) {
    const ended = status === 'failed' ? 'failed' : `was ${status}`;
    const note = runnerNote(`The run ${ended}, and a person has resumed it. Go on with the task.`);
    next.pending = [...state.pending, note];
  }
  return next;
}

/** Why a resume would only stop again, with the sum. */
export function wouldStopAgain(state: RunState): string | undefined {
  const { ledger, rules, turns, workingMs, needed = { nano: 0, tokens: 1 } } = state;
  const { limits, wrapUp } = rules;
  const room = remaining(ledger, limits);
  if (room.nano < needed.nano || room.tokens < needed.tokens) {
    const limit = room.nano < needed.nano ? 'budget' : 'tokens';
    return `${outOfRoom(ledger, limits, { limit, needed }).message} Raise ${limit === 'budget' ? '--max-usd' : '--max-tokens'}, which is the new total.`;
  }
  if (turnsLeft(state, wrapUp) <= 0)
    return `${turns} of ${limits.turns} turns are used. Raise --max-turns, which is the new total.`;
  if (timeLeftMs(state, wrapUp) <= 0) {
    return `${formatDuration(workingMs)} of ${formatDuration(limits.timeMs)} are used. Raise --max-time, which is the new total.`;
  }
  return undefined;
}

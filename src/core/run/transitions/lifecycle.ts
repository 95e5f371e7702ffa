// How a run's state begins, is read back, and goes on after it has ended.
import { EMPTY_LEDGER, spent } from '../../budget/ledger';
import type { ContextRef } from '../../conversation/context';
import { runnerNote, userMessage } from '../../conversation/messages';
import { NEW_GUARD } from '../../guard/guard';
import { NEW_TRAIL } from '../../guard/trail';
import { hash } from '../../hash';
import { rulebook } from '../../rulebook';
import { isDelegated, resumedOutageMs, type RunInput } from '../input';
import type { Frozen } from '../protocol';
import type { Report } from '../report';
import { completeRules, type RunLimits } from '../rules';
import { carriedState, progressOf, type Progress, type RunState } from '../state';

export function started(input: RunInput, frozen: Frozen): RunState {
  const parent = isDelegated(input) ? input.parent : undefined;
  const own = completeRules(frozen.rules);
  const rules = {
    ...own,
    timeouts: {
      ...own.timeouts,
      outageMs: resumedOutageMs(input) ?? own.timeouts.outageMs ?? parent?.outageMs,
    },
  };
  return {
    agent: input.agent,
    taskHash: hash(input.task),
    rules,
    ledger: EMPTY_LEDGER,
    turns: 0,
    toolCalls: 0,
    workingMs: 0,
    context: frozen.context,
    size: frozen.size,
    pending: [userMessage(input.task)],
    inbox: [],
    guard: NEW_GUARD,
    trail: NEW_TRAIL,
    polls: {},
    parent: parent?.id,
    effects: parent?.effects ?? {},
    sessions: {},
    loan: { base: 0, upTo: 0 },
    repairs: 0,
    maxTokens: Math.min(rulebook(rules.version).budget.firstMaxTokens, rules.limits.outputTokens),
    strikes: 0,
    paused: false,
    text: '',
  };
}

/** Every state that comes out of a history passes through here, whichever release wrote it. */
export const restored = (stored: RunState): RunState => ({ ...stored, rules: completeRules(stored.rules) });

/** For a reader: the state as far as the last checkpoint tells, with the last thing that the model said. */
export const caughtUp = (state: RunState, checkpoint: Progress | undefined, text = state.text): RunState => ({
  ...state,
  ...(checkpoint && progressOf(checkpoint)),
  text,
});

export const contextCopied = (state: RunState, context: ContextRef): RunState => ({ ...state, context });

export const worked = (state: RunState, ms: number): RunState => ({
  ...state,
  workingMs: state.workingMs + ms,
});

export const steered = (state: RunState, text: string): RunState => ({
  ...state,
  inbox: [...state.inbox, text],
});

/** For a reader: what people have said that no request carried. */
export const inboxRecovered = (state: RunState, inbox: string[]): RunState => ({ ...state, inbox });

/** A person's message joins the next request, and overrides the guard. */
export const inboxRead = (state: RunState): RunState => ({
  ...state,
  pending: [...state.pending, ...state.inbox.map(userMessage)],
  inbox: [],
  guard: NEW_GUARD,
});

/** The state that a resume starts from. The limits are new totals, and the ledger goes on. */
export function resumed(
  state: RunState,
  { status, reason }: Report,
  limits: Partial<RunLimits>,
  message?: string,
): RunState {
  const rules = { ...state.rules, limits: { ...state.rules.limits, ...limits } };
  const maxTokens = Math.min(state.maxTokens, rules.limits.outputTokens);
  const next = { ...carriedState(state), rules, maxTokens, strikes: 0, outage: undefined, deaths: undefined };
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

/** For a resume, which is the one way to change this rule of a frozen run. */
export const outageSet = (state: RunState, outageMs: number): RunState => ({
  ...state,
  rules: { ...state.rules, timeouts: { ...state.rules.timeouts, outageMs } },
});

import { likelyCost } from '../budget/cost';
import { roomFor, worstAmount, type Reservation, type Shortfall } from '../budget/ledger';
import { INTERRUPTED } from '../conversation/stop';
import type { Fact } from '../run/facts';
import { ownRoom } from '../run/limits';
import { failed, stopped, type Ending } from '../run/report';
import { bookOf, foundTokens, routeOf, type RunState } from '../run/state';
import type { ToolCall } from '../tools/calls';
import { runnerNote } from '../transcript/authors';
import { callsOf, textOf, tokenBound, type Message, type Reply } from '../transcript/messages';

/** What the loop does about a reply. */
export type Move =
  | { kind: 'answer' }
  | { kind: 'tools'; calls: ToolCall[] }
  | { kind: 'go-on' }
  | { kind: 'interrupted' }
  | { kind: 'compact' }
  | { kind: 'refused' }
  | { kind: 'ask-again'; why: Fact; note?: Message; maxTokens?: number }
  | { kind: 'short'; shortfall: Shortfall }
  | { kind: 'end'; ending: Ending };

/** Only these replies join the transcript. Any other is paid for and dropped. */
export const isKept = ({ kind }: Move): boolean => ['answer', 'tools', 'go-on', 'interrupted'].includes(kind);

export function nextMove(state: RunState, reply: Reply, reservation: Reservation): Move {
  const {
    says,
    replies: { strikes },
  } = bookOf(state);
  const lastTry = state.strikes + 1 >= strikes;
  const again = (ending: Ending, why: Fact, note?: string): Move =>
    lastTry ? { kind: 'end', ending } : { kind: 'ask-again', why, note: note ? runnerNote(note) : undefined };
  const empty = again(
    stopped('empty', { code: 'empty-replies', times: strikes }),
    { code: 'empty-reply' },
    says.emptyReply,
  );

  switch (reply.stopReason) {
    case 'tool_use': {
      const calls = callsOf(reply.content);
      return calls.length > 0 ? { kind: 'tools', calls } : empty;
    }
    case 'end_turn':
    case 'stop_sequence':
      return textOf(reply.content) === '' ? empty : { kind: 'answer' };
    case 'written_call':
      return again(
        stopped('empty', { code: 'written-calls', times: strikes }),
        { code: 'written-call' },
        bookOf(state).writtenCall,
      );
    case 'pause_turn':
    case 'compaction':
      return reply.content.length > 0 ? { kind: 'go-on' } : empty;
    case INTERRUPTED:
      return { kind: 'interrupted' };
    case 'max_tokens':
      return afterCutOff(state, reservation, lastTry);
    case 'model_context_window_exceeded':
      return { kind: 'compact' };
    case 'refusal':
      return { kind: 'refused' };
    case 'schema_enforcement_failed':
      return again(stopped('output', { code: 'unfit-replies', times: strikes }), { code: 'unfit-reply' });
    case 'server_timeout':
      return again(failed('transient', { code: 'provider-timeouts', times: strikes }), {
        code: 'provider-timeout',
      });
    case 'oversized':
      return again(
        stopped('truncated', { code: 'oversized-replies', times: strikes }),
        { code: 'oversized-reply' },
        says.oversizedReply,
      );
    default:
      return {
        kind: 'end',
        ending: failed('unknown', { code: 'unknown-stop-reason', stopReason: reply.stopReason }),
      };
  }
}

function afterCutOff(state: RunState, reservation: Reservation, lastTry: boolean): Move {
  const { limits, format } = state.rules;
  // Each try is paid for, so a reply that is cut off twice gets a longer stride. See `afterStride`.
  const stride = format && state.strikes > 0 ? 4 : 2;
  const most = withinModel(state, limits.outputTokens);
  const maxTokens = Math.min(state.maxTokens * stride, most);
  const why = { code: 'cut-off-reply', tokens: reservation.maxTokens } as const;
  if (reservation.isCautious) return { kind: 'ask-again', why };
  if (reservation.loweredBy) {
    const promptTokens = reservation.tokens - reservation.maxTokens;
    const needed = worstAmount({ price: routeOf(state).price, promptTokens, maxTokens: withinModel(state) });
    return { kind: 'short', shortfall: { limit: reservation.loweredBy, needed, byLoan: reservation.byLoan } };
  }
  if (lastTry && state.maxTokens >= most) {
    const fact = { code: 'cut-off-replies', times: state.strikes + 1, tokens: maxTokens } as const;
    return { kind: 'end', ending: stopped('truncated', fact) };
  }
  const note = runnerNote(bookOf(state).says.cutOff(reservation.maxTokens));
  return { kind: 'ask-again', why, note, maxTokens };
}

/** The model that now serves the run refuses a `max_tokens` above its own cap. */
export const withinModel = (state: RunState, maxTokens = state.maxTokens): number =>
  Math.min(maxTokens, routeOf(state).outputTokens ?? Infinity);

/** Gives back the half of a long stride that the reply did not need, since a lost call is charged for all of it. */
export function afterStride(state: RunState, outputTokens = Infinity): number {
  const half = Math.ceil(state.maxTokens / 2);
  const overshot = state.rules.format && state.strikes > 1 && outputTokens <= half;
  return overshot && half > 2 * bookOf(state).budget.firstMaxTokens ? half : state.maxTokens;
}

// Every call is reserved for as if the cache would miss, so a long prompt can stop a run that has a third of its
// budget left. A summary needs such a reservation too, and so must be asked for a turn before it is too late.

const SUMMARY_TOKENS = 2048;
/** Less than this is not worth what a summary forgets. */
const LEAST_SAVED_TOKENS = 4000;
/** Bytes a token, on the careful side. */
const DENSITY = 3;

/** How many turns the context took to grow. A fork's grew in its source too. */
export const turnsOfContext = ({ turns, forked }: RunState): number =>
  Math.max(1, turns + (forked ? forked.of.turn - 1 : 0));

/** Whether this is the last turn at which a summary is sure to be affordable, and one would let the run go on. */
export function compactToFitDue(state: RunState, savingForWrapUp: boolean, turns: number): boolean {
  const { size, pending, rules, ledger } = state;
  if (!rules.context.compactToFitBudget || state.summaryFailed || size.tokens === 0) return false;
  const { price, bounds } = routeOf(state);
  const unsent = Math.ceil((tokenBound(pending, 1, bounds) + foundTokens(state, pending)) / DENSITY);
  const prompt = size.tokens + unsent;
  if (prompt - size.floor < Math.max(LEAST_SAVED_TOKENS, size.floor / 4)) return false;

  const { usefulOutputTokens: leastTokens, wrapUp } = bookOf(state).budget;
  const thenWrapUp = savingForWrapUp ? wrapUp : undefined;
  const reservation = (promptTokens: number, maxTokens: number) =>
    roomFor({ price, promptTokens, maxTokens, leastTokens, thenWrapUp }).nano;
  // What the next call is likely to cost, with as much read from the cache as the run has managed so far.
  const cached = ledger.billed.cacheRead > 0 ? size.tokens : 0;
  const likely = (output: number) => likelyCost(price, { cached, fresh: prompt - cached, output });

  const reply = Math.ceil((2 * ledger.billed.output) / turns);
  const growth = reply + Math.max(unsent, Math.ceil((size.tokens - size.floor) / turns));
  const room = ownRoom(state).nano;
  const canWait = room - likely(reply) >= reservation(prompt + growth, Math.max(SUMMARY_TOKENS, reply));
  const helps =
    room - likely(SUMMARY_TOKENS / 4) >= reservation(size.floor + SUMMARY_TOKENS / 4, leastTokens);
  return !canWait && helps;
}

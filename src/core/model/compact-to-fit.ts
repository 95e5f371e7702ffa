// Every call is reserved for as if the cache would miss, so a long prompt can stop a run that has a third of its
// budget left. A summary needs such a reservation too, and so must be asked for a turn before it is too late.
import { likelyCost } from '../budget/cost';
import { roomFor } from '../budget/ledger';
import { ownRoom } from '../run/limits';
import { bookOf, foundTokens, routeOf, type RunState } from '../run/state';
import { tokenBound } from '../transcript/messages';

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

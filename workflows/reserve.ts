import {
  quote,
  roomFor,
  USEFUL_OUTPUT_TOKENS,
  type PlannedCall,
  type Reservation,
  type Shortfall,
} from '../src/core/budget';
import { runnerNote, tokenBound } from '../src/core/messages';
import type { ModelRequest } from '../src/core/protocol';
import { chore } from './activities';
import type { Run } from './run';

/** `count_tokens` is officially an estimate. */
const withMargin = (counted: number) => Math.ceil(counted * 1.03) + 64;

/** Quotes the attempts at one request. The prompt is counted only when its loose bound gets in the way. */
export function reserver(
  run: Run,
  request: ModelRequest,
): (atLeast: number) => Promise<Reservation | Shortfall> {
  const { size, maxTokens } = run.state;
  const { messages, aside, route } = request;
  let promptTokens = aside?.excerptBytes
    ? size.promptBound + aside.excerptBytes
    : size.bound + tokenBound(messages);
  if (aside) promptTokens += tokenBound([runnerNote(aside.instruction)]);
  let counted = false;

  return async (atLeast) => {
    const call = () => ({
      price: route.price,
      promptTokens: Math.max(promptTokens, atLeast),
      maxTokens,
      thenWrapUp: run.savingForWrapUp,
    });
    const loose = await funded(run, call());
    if (counted || !('limit' in loose || loose.loweredBy)) return loose;
    counted = true;
    const tokens = await chore('countTokens', request, 'count the prompt');
    if (tokens) promptTokens = Math.min(promptTokens, withMargin(tokens));
    return funded(run, call());
  };
}

/** Quotes a call within the run's own limits, and then within what its pool will lend. */
async function funded(run: Run, call: PlannedCall): Promise<Reservation | Shortfall> {
  const own = quote(run.ownRoom, call);
  if (!run.loan || 'limit' in own) return own;
  const costAt = (maxTokens: number) => roomFor({ ...call, maxTokens }).nano;
  await run.loan.borrow(costAt(own.maxTokens), costAt(Math.min(own.maxTokens, USEFUL_OUTPUT_TOKENS)));
  return quote(run.room, call);
}

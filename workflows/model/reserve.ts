import {
  quote,
  roomFor,
  type PlannedCall,
  type Reservation,
  type Shortfall,
} from '../../src/core/budget/ledger';
import { runnerNote, tokenBound } from '../../src/core/conversation/messages';
import type { ModelFault } from '../../src/core/conversation/model-faults';
import { isRecord } from '../../src/core/json';
import { outOfRoom, ownRoom, roomOf } from '../../src/core/run/limits';
import type { ModelRequest } from '../../src/core/run/protocol';
import { stopped, type Ending } from '../../src/core/run/report';
import { fellShort } from '../../src/core/run/transitions/money';
import { borrow, poolRefusal } from '../pool/borrow';
import type { Run } from '../run';

/** Quotes the attempts at one request. The prompt is counted only when its loose bound gets in the way. */
export function reserver(
  run: Run,
  request: ModelRequest,
): (atLeast: number) => Promise<Reservation | Shortfall | { fault: ModelFault }> {
  const { size, maxTokens } = run.state;
  const { messages, aside: side, route } = request;
  const { usefulOutputTokens, wrapUp, countMargin } = run.book.budget;
  let promptTokens = side?.excerptBytes
    ? size.promptBound + side.excerptBytes
    : size.bound + tokenBound(messages);
  if (side) promptTokens += tokenBound([runnerNote(side.instruction)]);
  let counted = false;

  return async (atLeast) => {
    const call = () => ({
      price: route.price,
      promptTokens: Math.max(promptTokens, atLeast),
      maxTokens,
      leastTokens: usefulOutputTokens,
      thenWrapUp: run.savingForWrapUp ? wrapUp : undefined,
    });
    const loose = await funded(run, call());
    if (counted || !('limit' in loose || loose.loweredBy)) return loose;
    const tokens = await run.runtime.runFree('countTokens', request, 'count the prompt');
    if (isRecord(tokens)) {
      // A prompt that cannot be counted in an outage may well fit once it can.
      return 'limit' in loose && run.state.rules.timeouts.outageMs !== undefined ? tokens : loose;
    }
    counted = true;
    if (tokens)
      promptTokens = Math.min(promptTokens, Math.ceil(tokens * countMargin.factor) + countMargin.tokens);
    return funded(run, call());
  };
}

/** Quotes a call within the run's own limits, and then within what its pool will lend. */
async function funded(run: Run, call: PlannedCall): Promise<Reservation | Shortfall> {
  const own = quote(ownRoom(run.state), call);
  if (run.state.rules.pool === undefined || 'limit' in own) return own;
  const costAt = (maxTokens: number) => roomFor({ ...call, maxTokens }).nano;
  await borrow(run, {
    want: costAt(own.maxTokens),
    atLeast: costAt(Math.min(own.maxTokens, call.leastTokens)),
  });
  return quote(roomOf(run.state), call);
}

/** Stops on dollars or tokens, and keeps the sum for a resume to check. */
export function stopShort(run: Run, shortfall: Shortfall): Ending {
  const { ledger, rules } = run.state;
  const { limit, needed } = shortfall;
  if (run.savingForWrapUp || !rules.wrapUp) run.apply(fellShort, needed);
  const poolIsShort =
    rules.pool !== undefined && limit === 'budget' && needed.nano <= ownRoom(run.state).nano;
  return poolIsShort
    ? stopped('budget', poolRefusal(run, needed.nano))
    : outOfRoom(ledger, rules.limits, shortfall);
}

import { hold, quote, settle, writeOff, type Reservation, type Shortfall } from '../src/core/budget';
import { NO_CHARGE } from '../src/core/cost';
import { outOfRoom } from '../src/core/limits';
import { runnerNote, tokenBound } from '../src/core/messages';
import { formatNano } from '../src/core/money';
import type { Aside, ModelFault, ModelReply, ModelRequest } from '../src/core/protocol';
import { failed, stopped, type Ending } from '../src/core/report';
import { nextRetry, type Retries } from '../src/core/retries';
import { formatDuration } from '../src/core/text';
import { attempt, chore } from './activities';
import type { Run } from './run';

export interface Answer {
  reply: ModelReply;
  reservation: Reservation;
}

/** `count_tokens` is officially an estimate. */
const withMargin = (counted: number) => Math.ceil(counted * 1.03) + 64;

/** Gets one reply from the model, reserving before every attempt and settling after it. */
export async function askModel(
  run: Run,
  aside?: Aside,
  messages = run.state.pending,
): Promise<Answer | { ending: Ending } | { tooLong: true }> {
  const { state } = run;
  const { route, effort, timeouts, limits, retries } = state.rules;
  const request = { messages, route, effort, aside };
  const turn = state.turns + (aside ? 0 : 1);
  const reserve = reserver(run, { ...request, context: state.context });
  let used: Retries = {};
  let seenTokens = 0;

  for (let tries = 1; ; tries++) {
    const reservation = await reserve(seenTokens);
    if (run.interruption) return { ending: run.interruption };
    if ('limit' in reservation) return { ending: outOfRoom(state.ledger, limits, reservation) };

    state.ledger = hold(state.ledger, reservation);
    const deadlineMs = Math.min(timeouts.callMs, run.timeLeftMs);
    const outcome = await attempt(
      'callModel',
      {
        checkpoint: run.checkpoint(),
        ...request,
        maxTokens: reservation.maxTokens,
        deadlineMs,
        idleMs: timeouts.idleMs,
      },
      `${aside?.purpose ?? `turn ${turn}`}${tries > 1 ? `, try ${tries}` : ''}, reserved ${formatNano(reservation.nano)}`,
      deadlineMs,
    );
    run.worked(outcome.elapsedMs);
    if ('reply' in outcome) {
      if (outcome.reply.charge) state.ledger = settle(state.ledger, reservation, outcome.reply.charge);
      return { reply: outcome.reply, reservation };
    }

    const fault: ModelFault = 'lost' in outcome ? outcome.lost : outcome.fault;
    seenTokens = fault.promptTokens ?? seenTokens;
    state.ledger = fault.unbilled
      ? settle(state.ledger, reservation, NO_CHARGE)
      : writeOff(state.ledger, reservation, route.price, seenTokens);
    if (run.interruption) return { ending: run.interruption };
    const retry = nextRetry(retries, used, fault, Math.random());
    const decision = retry || fault.tooLong ? 'retry' : 'escalate';
    run.step({
      kind: 'model',
      decision,
      message: fault.message,
      error_class: fault.errorClass,
      loop_iteration: turn,
    });
    if (fault.tooLong) return { tooLong: true };
    if (!retry)
      return { ending: failed(fault.errorClass, `The model call failed on try ${tries}: ${fault.message}`) };
    if (retry.waitMs >= run.timeLeftMs) {
      const wait = `a wait of ${formatDuration(retry.waitMs)} (${fault.errorClass})`;
      return {
        ending: stopped(
          'time',
          `The next try needs ${wait}, and ${formatDuration(run.timeLeftMs)} of working time is left.`,
        ),
      };
    }
    used = retry.used;
    await run.backOff(retry);
  }
}

/** Quotes the attempts at one request. The prompt is counted only when its loose bound gets in the way. */
function reserver(run: Run, request: ModelRequest): (atLeast: number) => Promise<Reservation | Shortfall> {
  const { size, maxTokens } = run.state;
  const { messages, aside, route } = request;
  let promptTokens = aside?.excerptBytes
    ? size.promptBound + aside.excerptBytes
    : size.bound + tokenBound(messages);
  if (aside) promptTokens += tokenBound([runnerNote(aside.instruction)]);
  let counted = false;

  return async (atLeast) => {
    const current = () =>
      quote(run.room, {
        price: route.price,
        promptTokens: Math.max(promptTokens, atLeast),
        maxTokens,
        thenWrapUp: run.savingForWrapUp,
      });
    const loose = current();
    if (counted || !('limit' in loose || loose.loweredBy)) return loose;
    counted = true;
    const count = await chore('countTokens', request, 'count the prompt');
    if (count) promptTokens = Math.min(promptTokens, withMargin(count));
    return current();
  };
}

/** A reply that cost more than its worst case means that the next reservation cannot be trusted either. */
export function overrun(run: Run, { reply, reservation }: Answer): Ending | undefined {
  if (!reply.charge || reply.charge.nano <= reservation.nano) return undefined;
  run.overbilled = true;
  return stopped(
    'budget',
    `A call was billed ${formatNano(reply.charge.nano)}, above the ${formatNano(reservation.nano)} reserved for it. ` +
      'Check the prices, and any gateway that changes requests.',
  );
}

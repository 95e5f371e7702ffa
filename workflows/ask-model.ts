import { hold, settle, spent, writeOff, type Reservation } from '../src/core/budget';
import { NO_CHARGE } from '../src/core/cost';
import { formatNano } from '../src/core/money';
import type { Aside, ModelFault, ModelReply } from '../src/core/protocol';
import { failed, stopped, type Ending } from '../src/core/report';
import { nextRetry, type Retries, type Retry } from '../src/core/retries';
import { routeOf } from '../src/core/state';
import { formatDuration } from '../src/core/text';
import { attempt } from './activities';
import { count } from './display';
import { reserver } from './reserve';
import type { Run } from './run';

export interface Answer {
  reply: ModelReply;
  reservation: Reservation;
}

/** Gets one reply from the model, reserving before every attempt and settling after it. */
export async function askModel(
  run: Run,
  aside?: Aside,
  messages = run.state.pending,
): Promise<Answer | { ending: Ending } | { tooLong: true }> {
  const { state } = run;
  const { timeouts, retries } = state.rules;
  const route = routeOf(state);
  // The fallback may not take the same levels of effort.
  const effort = state.onFallback ? undefined : state.rules.effort;
  const request = { messages, route, effort, aside };
  const turn = state.turns + (aside ? 0 : 1);
  const reserve = reserver(run, { ...request, context: state.context });
  let used: Retries = {};
  let seenTokens = 0;

  for (let tries = 1; ; tries++) {
    const reservation = await reserve(seenTokens);
    if (run.interruption) return { ending: run.interruption };
    if ('limit' in reservation) return { ending: run.stopShort(reservation) };

    run.showProgress();
    const before = spent(state.ledger).nano;
    state.ledger = hold(state.ledger, reservation);
    const deadlineMs = Math.min(timeouts.callMs, run.timeLeftMs);
    const outcome = await attempt(
      'callModel',
      {
        checkpoint: run.checkpoint(),
        ...request,
        steersRead: run.steersRead,
        maxTokens: reservation.maxTokens,
        deadlineMs,
        idleMs: timeouts.idleMs,
      },
      `${aside?.purpose ?? `turn ${turn}`}${tries > 1 ? `, try ${tries}` : ''}, reserved ${formatNano(reservation.nano)}`,
      deadlineMs,
    );
    run.worked(outcome.elapsedMs);
    const result: { reply: ModelReply } | { fault: ModelFault } =
      'lost' in outcome ? { fault: outcome.lost } : outcome;
    if ('fault' in result) seenTokens = result.fault.promptTokens ?? seenTokens;
    const charge = 'reply' in result ? result.reply.charge : result.fault.unbilled && NO_CHARGE;
    state.ledger = charge
      ? settle(state.ledger, reservation, charge)
      : writeOff(state.ledger, reservation, route.price, seenTokens);
    count('spend_nanodollars', spent(state.ledger).nano - before, { agent: state.agent, model: route.model });
    if ('reply' in result) return { reply: result.reply, reservation };
    if (run.interruption) return { ending: run.interruption };

    const { fault } = result;
    const step = { kind: 'model', loop_iteration: turn } as const;
    const retry = nextRetry(retries, used, fault, Math.random());
    if (!retry || fault.tooLong || retry.waitMs >= run.timeLeftMs) {
      run.step({
        ...step,
        decision: fault.tooLong ? 'retry' : 'escalate',
        message: fault.message,
        error_class: fault.errorClass,
      });
      if (fault.overloaded && fallBack(run, 'overload')) return askModel(run, aside, messages);
      return fault.tooLong ? { tooLong: true } : { ending: giveUp(run, fault, tries, retry) };
    }
    used = retry.used;
    await run.backOff(retry, fault, step);
  }
}

function giveUp(run: Run, { errorClass, message }: ModelFault, tries: number, retry?: Retry): Ending {
  if (!retry) return failed(errorClass, `The model call failed on try ${tries}: ${message}`);
  const [wait, left] = [formatDuration(retry.waitMs), formatDuration(run.timeLeftMs)];
  return stopped(
    'time',
    `The next try needs a wait of ${wait} (${errorClass}), and ${left} of working time is left.`,
  );
}

/** Hands the run to its fallback model, if it has one that has not taken over yet. */
export function fallBack(run: Run, after: string): boolean {
  const { state } = run;
  if (!state.rules.fallback || state.onFallback) return false;
  state.onFallback = true;
  // Token counts do not carry over between models.
  state.size = { ...state.size, bound: state.size.bound + state.size.bytes };
  run.step({
    kind: 'run',
    decision: 'retry',
    message: `${state.rules.fallback.model} takes over after ${after}`,
  });
  return true;
}

/** A reply that cost more than its worst case means that the next reservation cannot be trusted either. */
export function overrun(run: Run, { reply, reservation }: Answer): Ending | undefined {
  if (run.state.rules.soft || !reply.charge || reply.charge.nano <= reservation.nano) return undefined;
  run.overbilled = true;
  return stopped(
    'budget',
    `A call was billed ${formatNano(reply.charge.nano)}, above the ${formatNano(reservation.nano)} reserved for it. ` +
      'Check the prices, and any gateway that changes requests.',
  );
}

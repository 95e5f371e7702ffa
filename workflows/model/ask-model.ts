import { NO_CHARGE, type Charge } from '../../src/core/budget/cost';
import { spent, type Reservation } from '../../src/core/budget/ledger';
import { formatNano } from '../../src/core/budget/money';
import type { SideRequest } from '../../src/core/conversation/context';
import type { ModelFault } from '../../src/core/conversation/model-faults';
import type { ModelReply, ModelRequest } from '../../src/core/run/protocol';
import { failed, stopped, type Ending } from '../../src/core/run/report';
import { routeOf } from '../../src/core/run/state';
import { reserved, settled, writtenOff } from '../../src/core/run/transitions/money';
import { fellBack } from '../../src/core/run/transitions/replies';
import { formatDuration } from '../../src/core/text';
import { nextRetry, type Retries, type Retry } from '../../src/core/tools/retries';
import { backOff } from '../pause';
import type { Run } from '../run';
import { reserver, stopShort } from './reserve';

export interface Answer {
  reply: ModelReply;
  reservation: Reservation;
}

type Request = Omit<ModelRequest, 'context'>;

/** Gets one reply from the model, reserving before every attempt and settling after it. */
export async function askModel(
  run: Run,
  side?: SideRequest,
  messages = run.state.pending,
): Promise<Answer | { ending: Ending } | { tooLong: true }> {
  const { rules, onFallback, context, turns } = run.state;
  // The fallback may not take the same levels of effort.
  const request = {
    messages,
    route: routeOf(run.state),
    effort: onFallback ? undefined : rules.effort,
    aside: side,
  };
  const step = { kind: 'model', loop_iteration: side ? turns : turns + 1 } as const;
  const name = side?.purpose ?? `turn ${turns + 1}`;
  const reserve = reserver(run, { ...request, context });
  let used: Retries = {};
  let seenTokens = 0;

  for (let tries = 1; ; tries++) {
    const reservation = await reserve(seenTokens);
    if (run.interruption) return { ending: run.interruption };
    if ('limit' in reservation) return { ending: stopShort(run, reservation) };

    const outcome = await attempt(run, request, reservation, tries > 1 ? `${name}, try ${tries}` : name);
    if ('fault' in outcome) seenTokens = outcome.fault.promptTokens ?? seenTokens;
    charge(
      run,
      reservation,
      'reply' in outcome ? outcome.reply.charge : outcome.fault.unbilled ? NO_CHARGE : undefined,
      seenTokens,
    );
    if ('reply' in outcome) return { reply: outcome.reply, reservation };
    if (run.interruption) return { ending: run.interruption };

    const { fault } = outcome;
    const retry = nextRetry(rules.retries, used, fault, run.runtime.random());
    if (!retry || fault.tooLong || retry.waitMs >= run.timeLeftMs) {
      const decision = fault.tooLong ? 'retry' : 'escalate';
      run.step({ ...step, decision, message: fault.message, error_class: fault.errorClass });
      if (fault.overloaded && fallBack(run, 'overload')) return askModel(run, side, messages);
      return fault.tooLong ? { tooLong: true } : { ending: giveUp(run, fault, tries, retry) };
    }
    used = retry.used;
    await backOff(run, retry, fault, step);
  }
}

async function attempt(
  run: Run,
  request: Request,
  reservation: Reservation,
  name: string,
): Promise<{ reply: ModelReply } | { fault: ModelFault }> {
  const { callMs, idleMs } = run.state.rules.timeouts;
  const { maxTokens, nano } = reservation;
  run.showProgress();
  run.apply(reserved, reservation);
  const deadlineMs = Math.min(callMs, run.timeLeftMs);
  const outcome = await run.runtime.runAtMostOnce(
    'callModel',
    { checkpoint: run.checkpoint(), ...request, steersRead: run.steersRead, maxTokens, deadlineMs, idleMs },
    `${name}, reserved ${formatNano(nano)}`,
    deadlineMs,
  );
  run.countWork(outcome.elapsedMs);
  if (!('lost' in outcome)) return outcome;
  return { fault: { errorClass: 'worker_lost', message: run.book.says.workerLost(outcome.lost) } };
}

/** Swaps a reservation for its charge or, where the bill is unknown, keeps it as spent. */
function charge(run: Run, reservation: Reservation, billed: Charge | undefined, promptTokens: number): void {
  const before = spent(run.state.ledger).nano - reservation.nano;
  if (billed) run.apply(settled, reservation, billed);
  else run.apply(writtenOff, reservation, promptTokens);
  const tags = { agent: run.state.agent, model: routeOf(run.state).model };
  run.runtime.count('spend_nanodollars', spent(run.state.ledger).nano - before, tags);
}

function giveUp(run: Run, { errorClass, message }: ModelFault, tries: number, retry?: Retry): Ending {
  if (!retry) return failed(errorClass, `The model call failed on try ${tries}: ${message}`);
  const [wait, left] = [formatDuration(retry.waitMs), formatDuration(run.timeLeftMs)];
  return stopped(
    'time',
    `Trying again needs a wait of ${wait} (${errorClass}), but only ${left} of the time limit is left.`,
  );
}

/** Hands the run to its fallback model, if it has one that has not taken over yet. */
export function fallBack(run: Run, after: string): boolean {
  const { rules, onFallback } = run.state;
  if (!rules.fallback || onFallback) return false;
  run.apply(fellBack);
  run.step({ kind: 'run', decision: 'retry', message: `${rules.fallback.model} takes over after ${after}` });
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

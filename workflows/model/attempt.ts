import { NO_CHARGE } from '../../src/core/budget/cost';
import { spent, type Reservation } from '../../src/core/budget/ledger';
import { formatNano } from '../../src/core/budget/money';
import type { ModelFault } from '../../src/core/model/faults';
import { mayRisk } from '../../src/core/model/outage';
import { FORMAT } from '../../src/core/run/format';
import { overbilled } from '../../src/core/run/limits';
import { capped, lostToOutage, reserved, settled, writtenOff } from '../../src/core/run/money';
import type { ModelAttempt, ModelOutcome, ModelReply, ModelRequest } from '../../src/core/run/protocol';
import type { Ending } from '../../src/core/run/report';
import { routeOf } from '../../src/core/run/state';
import type { SideRequest } from '../../src/core/transcript/context';
import { factsOf, withoutFacts, type Message } from '../../src/core/transcript/messages';
import { recall } from '../retry';
import type { Run } from '../run';
import { SEND_BATCH_MS, waitForBatch } from './batch';
import { ticketFor, tooCostly, waitForTurn } from './gate';
import { reserver, stopShort } from './reserve';

export interface Answer {
  reply: ModelReply;
  reservation: Reservation;
}

type Failure = { fault: ModelFault; certain?: boolean };

export type Attempted = Answer | Failure | { ending: Ending } | { later: true };

/** Gives a function that makes one attempt at a request: it reserves before the call, and settles after it. */
export function attempter(
  run: Run,
  messages: Message[],
  side?: SideRequest,
): (name: string) => Promise<Attempted> {
  const { rules, onFallback, context } = run.state;
  // The fallback may not take the same levels of effort.
  const request = {
    messages: withoutFacts(messages),
    route: routeOf(run.state),
    effort: onFallback ? undefined : rules.effort,
    aside: side,
  };
  const reserve = reserver(run, { ...request, context });
  const ticket = ticketFor(run);
  let seenTokens = 0;

  return async (name) => {
    for (;;) {
      const reservation = await reserve(seenTokens);
      if (run.interruption) return { ending: run.interruption };
      if ('fault' in reservation) return reservation;
      if ('limit' in reservation) return { ending: stopShort(run, reservation) };
      const { losses, rules } = run.state;
      if (losses && !mayRisk(losses, reservation.nano, rules.retries.transient))
        return { ending: tooCostly(run, losses) };

      const outcome = await call(run, { ...request, facts: factsOf(messages), ticket }, reservation, name);
      if ('fault' in outcome) seenTokens = outcome.fault.promptTokens ?? seenTokens;
      charge(run, reservation, outcome, seenTokens);
      if ('reply' in outcome) return { reply: outcome.reply, reservation };
      if (!outcome.fault.held) return outcome;
      if (run.state.outage) return { later: true };
      const fault = await waitForTurn(run, ticket);
      if (fault) return { fault };
    }
  };
}

async function call(
  run: Run,
  request: Omit<ModelRequest, 'context'> & Pick<ModelAttempt, 'facts' | 'ticket'>,
  reservation: Reservation,
  name: string,
): Promise<{ reply: ModelReply } | Failure> {
  const { timeouts, soft } = run.state.rules;
  const { maxTokens, nano } = reservation;
  run.showProgress();
  run.apply(reserved, reservation);
  const deadlineMs = request.route.batch ? SEND_BATCH_MS : Math.min(timeouts.callMs, run.timeLeftMs);
  const { steersRead } = run;
  let outcome = await run.runtime.runAtMostOnce(
    'callModel',
    {
      checkpoint: run.checkpoint(),
      ...request,
      steersRead,
      messagesRead: run.state.conversation?.read,
      maxTokens,
      deadlineMs,
      idleMs: timeouts.idleMs,
      soft: soft || undefined,
      format: run.isCurrent ? FORMAT : undefined,
    },
    `${name}, reserved ${formatNano(nano)}`,
    deadlineMs,
  );
  if ('lost' in outcome) outcome = await recall<'callModel'>(run, outcome);
  if ('batch' in outcome) outcome = await waitForBatch(run, outcome);
  if (run.state.outage && 'fault' in outcome && (outcome.fault.outage || outcome.fault.held)) run.skipTime();
  else run.countWork(outcome.elapsedMs);
  if (!('lost' in outcome)) return outcome;
  const { atMost } = (outcome.details ?? {}) as Pick<ModelFault, 'atMost'>;
  const message = run.book.says.workerLost(outcome.lost);
  return { fault: { errorClass: 'worker_lost', message, atMost }, certain: outcome.certain };
}

/** Swaps a reservation for its charge or, where the bill is unknown, for the most that it can be. */
function charge(run: Run, reservation: Reservation, outcome: ModelOutcome, promptTokens: number): void {
  const before = spent(run.state.ledger).nano - reservation.nano;
  const billed = 'reply' in outcome ? outcome.reply.charge : outcome.fault.unbilled && NO_CHARGE;
  const atMost = 'fault' in outcome && outcome.fault.atMost;
  if (billed) run.apply(settled, reservation, billed);
  else if (atMost) run.apply(capped, reservation, atMost);
  else run.apply(writtenOff, reservation, promptTokens);
  const cost = spent(run.state.ledger).nano - before;
  const { agent, rules } = run.state;
  run.runtime.count('spend_nanodollars', cost, { agent, model: routeOf(run.state).model });
  if ('reply' in outcome || cost === 0 || !run.isCurrent) return;
  if (outcome.fault.outage && rules.timeouts.outageMs) run.apply(lostToOutage, cost);
  if (cost > reservation.nano && !rules.soft) run.family.brake(overbilled(cost, reservation.nano));
}
